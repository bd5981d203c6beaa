import type { Summary, WorkSheet } from "../api/types.ts";

const COUNTED = [
  "speeding",
  "harsh_acceleration",
  "harsh_braking",
  "harsh_cornering",
  "idling",
  "over_rev",
  "danger_zone",
  "alarms",
] as const;

/** Of all kinds. A work sheet does not count those of driving time. */
export function countViolations(counts: Summary | WorkSheet): number {
  return COUNTED.reduce((sum, kind) => sum + counts[kind], "driving_time" in counts ? counts.driving_time : 0);
}
