import type { Schemas } from "../api/types.ts";

export type Track = Schemas["Track"];
export type Span = { from: number; to: number };

/** Between fixes that are further apart, nothing is known. The records go by the same time. */
export const GAP_MS = 10 * 60_000;

export const spanOf = ({ start_time, end_time }: { start_time: string; end_time: string }): Span => ({
  from: Date.parse(start_time),
  to: Date.parse(end_time),
});

/** The last fix at or before a time, or else the first. */
export function indexAt(times: readonly number[], time: number): number {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((times[middle] as number) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The time of the next fix, if `time` is in a gap. */
export function gapEnd(times: readonly number[], time: number): number | undefined {
  const index = indexAt(times, time);
  const [before = time, after = time] = times.slice(index, index + 2);
  return time > before && after - before > GAP_MS ? after : undefined;
}

/** A column of the track as a chart takes it, with a null in each gap. */
export function withGaps(times: readonly number[], values: readonly (number | null)[]): [number[], (number | null)[]] {
  const [xs, ys]: [number[], (number | null)[]] = [[], []];
  for (const [index, time] of times.entries()) {
    const last = xs.at(-1);
    if (last !== undefined && time - last > GAP_MS) {
      xs.push(last + 1);
      ys.push(null);
    }
    xs.push(time);
    ys.push(values[index] ?? null);
  }
  return [xs, ys];
}
