import { computed, signal } from "@preact/signals";
import { api, data } from "../api/client.ts";
import type { Violation } from "../api/types.ts";
import { isUrgent } from "../i18n/terms.ts";
import { throttle } from "../ui/throttle.ts";
import { Announcer } from "./announcer.ts";

const DAY_MS = 86_400_000;
/** Older ones stay on the server, and follow as these are acknowledged. */
const MOST_KEPT = 5000;

type Entry = { violation: Violation; startMs: number; endMs: number; urgency: number };

/** The violations of the last 24 hours that are neither acknowledged nor withdrawn. */
export class Warnings {
  /** The urgent ones first, and then the newest. Null until they are loaded. */
  readonly list = signal<Violation[] | null>(null);
  readonly hasMore = signal(false);
  readonly urgentVehicles = computed(
    () => new Set(this.list.value?.filter(({ kind }) => isUrgent(kind)).map(({ vehicle_id }) => vehicle_id)),
  );

  readonly #company: number;
  #entries = new Map<string, Entry>();
  #announcer: Announcer | undefined;
  /** For each load under way, the events that its answer may not know of. */
  readonly #missed = new Set<Violation[]>();

  constructor(company: number) {
    this.#company = company;
  }

  /** Announces new warnings and lets old ones expire, until the result is called. */
  start(): () => void {
    const announcer = new Announcer((id) => this.#entries.has(id));
    this.#announcer = announcer;
    const timer = setInterval(this.#publish, 60_000);
    return () => {
      clearInterval(timer);
      announcer.stop();
    };
  }

  async load() {
    const missed: Violation[] = [];
    this.#missed.add(missed);
    const params = { path: { company: this.#company }, query: { limit: MOST_KEPT } };
    const page = await data(api.GET("/api/companies/{company}/warnings", { params })).finally(() => this.#missed.delete(missed));

    const known = this.#entries;
    const latestKnown = this.list.value && Math.max(0, ...known.values().map(({ startMs }) => startMs));
    this.#entries = new Map();
    for (const violation of [...page.items, ...missed]) this.#keep(violation);
    // Those that were raised while the stream was down.
    for (const { violation, startMs } of this.#entries.values()) {
      if (latestKnown !== null && startMs > latestKnown && !this.hasMore.value) this.#announcer?.add(violation);
    }
    this.hasMore.value = page.next != null;
    this.list.value ??= [];
    this.#publishNow();
  }

  apply(violation: Violation) {
    for (const missed of this.#missed) missed.push(violation);
    const wasKnown = this.#entries.has(violation.id);
    const isKept = this.#keep(violation);
    if (isKept && !wasKnown) this.#announcer?.add(violation);
    if (isKept || wasKnown) this.#publish();
  }

  async acknowledge(violations: Violation[], note: string) {
    const body = { violation_ids: violations.map(({ id }) => id), note: note.trim() || undefined };
    await api.POST("/api/companies/{company}/acknowledgements", { params: { path: { company: this.#company } }, body });
    for (const id of body.violation_ids) this.#entries.delete(id);
    this.#publishNow();
  }

  #keep(violation: Violation): boolean {
    const { id, kind, start_time, end_time, is_withdrawn, acknowledgement } = violation;
    const endMs = Date.parse(end_time);
    const isWarning = !is_withdrawn && !acknowledgement && endMs > Date.now() - DAY_MS;
    if (isWarning) this.#entries.set(id, { violation, startMs: Date.parse(start_time), endMs, urgency: Number(isUrgent(kind)) });
    else this.#entries.delete(id);
    return isWarning;
  }

  readonly #publish = throttle(200, () => this.#publishNow());
  // If it fails, the next change tries again.
  readonly #refill = throttle(2000, () => this.load().catch(() => {}));

  #publishNow() {
    const oldest = Date.now() - DAY_MS;
    const sorted = [...this.#entries.values()]
      .filter(({ endMs, violation }) => endMs > oldest || violation.is_ongoing)
      .sort((a, b) => b.urgency - a.urgency || b.startMs - a.startMs);
    if (sorted.length > MOST_KEPT) this.hasMore.value = true;
    const kept = sorted.slice(0, MOST_KEPT);
    if (kept.length < this.#entries.size) this.#entries = new Map(kept.map((entry) => [entry.violation.id, entry]));
    if (this.list.value) this.list.value = kept.map(({ violation }) => violation);
    this.#announcer?.dropSettled();
    if (this.hasMore.value && kept.length < MOST_KEPT / 2) this.#refill();
  }
}
