// A vehicle's day. The API has a work sheet for each of its drivers; here they are one.

import { api, data } from "../api/client.ts";
import type { WorkSheet } from "../api/types.ts";
import { here } from "../app/session.ts";
import { spanOf } from "./track.ts";

export type Trip = WorkSheet["trips"][number] & { driver: WorkSheet["driver"] };
export type Stop = WorkSheet["stops"][number] & { number: number };
export type Day = Awaited<ReturnType<typeof loadDay>>;

/** By time, and each once: what spans a change of drivers is on both sheets. */
function inOrder<Item extends { start_time: string }>(items: Item[]): Item[] {
  return [...new Map(items.map((item) => [Date.parse(item.start_time), item]))].sort(([a], [b]) => a - b).map(([, item]) => item);
}

function addBands(histograms: number[][]): number[] {
  const length = Math.max(0, ...histograms.map((bands) => bands.length));
  return Array.from({ length }, (_, index) => histograms.reduce((sum, bands) => sum + (bands[index] ?? 0), 0));
}

export async function loadDay(vehicle: number, date: string) {
  const params = { path: { ...here(), vehicle, date } };
  const [day, track] = await Promise.all([
    data(api.GET("/api/companies/{company}/vehicles/{vehicle}/days/{date}", { params })),
    data(api.GET("/api/companies/{company}/vehicles/{vehicle}/days/{date}/track", { params })),
  ]);
  const { sheets } = day;
  return {
    span: spanOf(day),
    track,
    sheets,
    violations: day.violations.toSorted((a, b) => Date.parse(a.start_time) - Date.parse(b.start_time)),
    visits: day.visits,
    trips: inOrder<Trip>(sheets.flatMap(({ trips, driver }) => trips.map((trip) => ({ ...trip, driver })))),
    stops: inOrder(sheets.flatMap(({ stops }) => stops)).map((stop, index): Stop => ({ ...stop, number: index + 1 })),
    intervals: inOrder(sheets.flatMap(({ time_chart }) => time_chart)),
    speedHistogram: addBands(sheets.map((sheet) => sheet.speed_histogram)),
    rpmHistogram: addBands(sheets.map((sheet) => sheet.rpm_histogram)),
  };
}
