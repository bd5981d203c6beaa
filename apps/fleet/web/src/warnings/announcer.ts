import type { Violation } from "../api/types.ts";
import { companyLink } from "../app/session.ts";
import { isUrgent, kindName, violationDetail } from "../i18n/terms.ts";
import { throttle } from "../ui/throttle.ts";
import { dismissToast, toast } from "../ui/toast.tsx";
import { words } from "./words.ts";

const PAUSE_MS = 2000;
/** After a toast for so many, the lesser warnings are left to the bell and the panel for a minute. */
const FLOOD = 4;
const FLOOD_PAUSE_MS = 60_000;

type Lane = { key: string; waiting: Violation[]; shown: Violation[]; show: () => void };

/** Shows at most two toasts: one for the urgent warnings, so that the others cannot hide them, and one for the others. */
export class Announcer {
  readonly #isOpen: (id: string) => boolean;
  readonly #urgent = this.#lane("bad");
  readonly #lesser = this.#lane("warn");
  #isStopped = false;

  constructor(isOpen: (id: string) => boolean) {
    this.#isOpen = isOpen;
  }

  add(violation: Violation) {
    const lane = isUrgent(violation.kind) ? this.#urgent : this.#lesser;
    lane.waiting.push(violation);
    lane.show();
  }

  /** Takes away the toasts whose warnings have all been acknowledged or withdrawn. */
  dropSettled() {
    for (const lane of [this.#urgent, this.#lesser]) {
      if (lane.shown.length === 0 || lane.shown.some(({ id }) => this.#isOpen(id) && !this.#isStopped)) continue;
      lane.shown = [];
      dismissToast(lane.key);
    }
  }

  stop() {
    this.#isStopped = true;
    this.dropSettled();
  }

  #lane(tone: "bad" | "warn"): Lane {
    const show = throttle(PAUSE_MS, () => {
      const open = lane.waiting.splice(0).filter(({ id }) => this.#isOpen(id));
      const newest = open.at(-1);
      if (!newest || this.#isStopped) return undefined;
      lane.shown = open;
      const detail = [violationDetail(newest), open.length > 1 && words.andMore(open.length - 1)].filter(Boolean).join(" · ");
      const href = companyLink("/live", { tab: "warnings", warning: newest.id });
      toast(`${kindName(newest.kind)} · ${newest.vehicle}`, { key: lane.key, tone, detail, href });
      return tone === "warn" && open.length >= FLOOD ? FLOOD_PAUSE_MS : undefined;
    });
    const lane: Lane = { key: `warning-${tone}`, waiting: [], shown: [], show };
    return lane;
  }
}
