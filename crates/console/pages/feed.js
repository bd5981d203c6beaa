import { TOO_MANY_REQUESTS, asFailure } from "./api.js";
import { redraw } from "./redraw.js";

const BACK_OFF_MS = 3000;

/**
 * The latest answer of a route that is polled while the tab is visible.
 * @template T
 */
export class Feed {
  /** It outlasts failures. @type {T | undefined} */
  value;
  /** Of the latest request. @type {import("./api.js").Failure | undefined} */
  failure;
  /** When `value` came. */
  time = 0;
  /** While it is set, `value` stays as it is. */
  isPaused = false;

  #load;
  #interval;
  #signal;
  #timer = 0;
  #round = 0;

  /**
   * @param {(previous: T | undefined) => Promise<T>} load
   * @param {number} interval The milliseconds between an answer and the next request.
   * @param {AbortSignal} [signal] Ends the polling.
   */
  constructor(load, interval, signal) {
    this.#load = load;
    this.#interval = interval;
    this.#signal = signal;
    document.addEventListener("visibilitychange", () => this.refresh(), { signal });
    this.refresh();
  }

  /** Asks now, and ignores any answer that is still on its way. */
  async refresh() {
    clearTimeout(this.#timer);
    const round = ++this.#round;
    if (this.isPaused || document.hidden || this.#signal?.aborted) return;
    const outcome = await this.#load(this.value).then(
      (value) => ({ value, failure: undefined, time: Date.now() }),
      (error) => ({ failure: asFailure(error) }),
    );
    if (round !== this.#round || this.#signal?.aborted) return;
    Object.assign(this, outcome);
    const wait = this.failure?.status === TOO_MANY_REQUESTS ? BACK_OFF_MS : this.#interval;
    this.#timer = setTimeout(() => this.refresh(), wait);
    redraw();
  }
}
