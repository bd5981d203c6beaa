// The tab's one event stream, and what it has told so far.

import { signal } from "@preact/signals";
import { api, apiUrl } from "../api/client.ts";
import type { Position } from "../api/types.ts";
import { Warnings } from "../warnings/store.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;
/** The server says something every 15 s. A connection that has died may give no error. */
const LONGEST_SILENCE_MS = 40_000;

export class Feed {
  readonly positions = new Map<number, Position>();
  readonly listeners = new Set<(changed: Position[]) => void>();
  readonly warnings: Warnings;
  readonly isLost = signal(false);
  readonly companyId: number;

  constructor(companyId: number) {
    this.companyId = companyId;
    this.warnings = new Warnings(companyId);
  }

  /** Keeps the stream open until the result is called. */
  listen(): () => void {
    let source: EventSource;
    let timer: number | undefined;
    let watchdog: number | undefined;
    let pause = FIRST_PAUSE_MS;
    const stopWarnings = this.warnings.start();

    // EventSource gives up for good after an HTTP error, such as a proxy's while the server restarts.
    const retry = (failed: EventSource) => {
      if (failed !== source || timer !== undefined) return;
      source.close();
      this.isLost.value = true;
      // A stream does not tell why it failed. If the session has ended, this call leads to the log-in.
      api.GET("/api/me").catch(() => {});
      timer = setTimeout(connect, pause * (0.5 + Math.random()));
      pause = Math.min(LONGEST_PAUSE_MS, pause * 2);
    };

    const connect = () => {
      timer = undefined;
      const opened = new EventSource(apiUrl(`/api/companies/${this.companyId}/events`));
      source = opened;
      opened.onerror = () => retry(opened);
      const expectMore = () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(retry, LONGEST_SILENCE_MS, opened);
      };
      expectMore();
      for (const name of ["positions", "violation", "acknowledged", "ping"]) opened.addEventListener(name, expectMore);
      opened.onopen = () =>
        this.warnings.load().then(
          () => {
            if (opened.readyState !== EventSource.OPEN) return;
            pause = FIRST_PAUSE_MS;
            this.isLost.value = false;
          },
          () => opened.readyState === EventSource.OPEN && retry(opened),
        );
      opened.addEventListener("positions", (event) => this.#move(JSON.parse(event.data)));
      opened.addEventListener("violation", (event) => this.warnings.apply(JSON.parse(event.data).violation));
      opened.addEventListener("acknowledged", (event) => this.warnings.apply(JSON.parse(event.data)));
    };

    connect();
    return () => {
      source.close();
      clearTimeout(timer);
      clearTimeout(watchdog);
      stopWarnings();
    };
  }

  #move(changed: Position[]) {
    for (const position of changed) this.positions.set(position.vehicle_id, position);
    for (const listener of this.listeners) listener(changed);
  }
}

let current: Feed | undefined;

export function feedOf(companyId: number): Feed {
  if (current?.companyId !== companyId) current = new Feed(companyId);
  return current;
}
