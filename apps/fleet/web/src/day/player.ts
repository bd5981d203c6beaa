import { batch, computed, signal } from "@preact/signals";
import type { Day } from "./day.ts";
import { gapEnd, type Span, spanOf } from "./track.ts";

const SHORTEST_ZOOM_MS = 60_000;
const AROUND_MS = 5 * 60_000;

/** The moment and the part of a day that the map, the scrubber and the charts all show. */
export class Player {
  readonly isPlaying = signal(false);
  /** How many times faster than life. */
  readonly speed = signal(60);
  /** The time under the pointer in a chart. It is shown without being chosen. */
  readonly hovered = signal<number | null>(null);
  /** What the map was last asked to show. */
  readonly focus = signal<Span | null>(null);
  readonly #chosen = signal(0);
  readonly #zoom = signal<Span | null>(null);
  #times: readonly number[] = [];
  #request = 0;

  /** The part of the day in which anything happened. */
  readonly whole = signal<Span>({ from: 0, to: SHORTEST_ZOOM_MS });
  readonly view = computed(() => this.#zoom.value ?? this.whole.value);
  readonly isZoomed = computed(() => this.#zoom.value !== null);
  readonly time = computed(() => {
    const { from, to } = this.whole.value;
    const time = (this.isPlaying.value ? null : this.hovered.value) ?? this.#chosen.value;
    return Math.min(to, Math.max(from, time));
  });

  /** Many devices report all night. Those hours are left out, as they would squeeze the rest. */
  load({ track, intervals, violations }: Day) {
    this.#times = track.time;
    const [first = 0, last = 0] = [track.time[0], track.time.at(-1)];
    const events = [...intervals, ...violations].map(spanOf);
    const from = events.length ? Math.max(first, Math.min(...events.map((span) => span.from)) - AROUND_MS) : first;
    const to = events.length ? Math.min(last, Math.max(...events.map((span) => span.to)) + AROUND_MS) : last;
    this.whole.value = { from, to: Math.max(to, from + SHORTEST_ZOOM_MS) };
  }

  /** The charts move along if the time is outside them. */
  seek(time: number) {
    const { from, to } = this.view.value;
    batch(() => {
      this.#chosen.value = time;
      if (time < from || time > to) this.zoomTo({ from: time - (to - from) * 0.1, to: time + (to - from) * 0.9 });
    });
  }

  zoomTo(span: Span | null) {
    const { from: first, to: last } = this.whole.value;
    const length = span ? Math.max(SHORTEST_ZOOM_MS, span.to - span.from) : Number.POSITIVE_INFINITY;
    const from = Math.max(first, Math.min(span?.from ?? 0, last - length));
    this.#zoom.value = length >= last - first ? null : { from, to: from + length };
  }

  /** Around the time that is shown. A factor under 1 zooms in. */
  zoomBy(factor: number) {
    const { from, to } = this.view.value;
    const centre = Math.min(to, Math.max(from, this.time.value));
    this.zoomTo({ from: centre - (centre - from) * factor, to: centre + (to - centre) * factor });
  }

  /** Goes to a trip, a stop or a violation, on the map and in the charts. */
  show(span: Span) {
    batch(() => {
      this.focus.value = { ...span };
      this.zoomTo({ from: span.from - AROUND_MS, to: span.to + AROUND_MS });
      this.#chosen.value = span.from;
    });
  }

  play() {
    if (this.time.value >= this.whole.value.to) this.seek(this.whole.value.from);
    this.isPlaying.value = true;
    let last = performance.now();
    const step = () => {
      // A hidden tab has no frames, and goes on from where it was.
      const now = performance.now();
      const time = this.time.value + Math.min(now - last, 250) * this.speed.value;
      last = now;
      this.seek(gapEnd(this.#times, time) ?? time);
      if (time >= this.whole.value.to) this.pause();
      else this.#request = requestAnimationFrame(step);
    };
    this.#request = requestAnimationFrame(step);
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.isPlaying.value = false;
  }
}
