// Arithmetic on the company's working days, which are written as 2027-03-01.

import { company } from "../app/session.ts";

export type Period = { from: string; to: string };

const DAY_MS = 86_400_000;

export function isDate(text: string | null | undefined): text is string {
  return /^[2-9]\d{3}-\d\d-\d\d$/.test(text ?? "") && new Date(text ?? "").toJSON()?.slice(0, 10) === text;
}

export const addDays = (date: string, days: number) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export const daysIn = ({ from, to }: Period) => (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;

/** The whole month of `date`, or the one that is `later` months after it. */
export function monthOf(date: string, later = 0): Period {
  const day = new Date(date);
  const first = (months: number) =>
    new Date(Date.UTC(day.getUTCFullYear(), day.getUTCMonth() + months)).toISOString().slice(0, 10);
  return { from: first(later), to: addDays(first(later + 1), -1) };
}

export const lastDays = (days: number): Period => ({ from: addDays(today(), 1 - days), to: today() });

const clocks = new Map<string, Intl.DateTimeFormat>();

/** What the company's clock shows at a time, as a `datetime-local` input has it: 2027-03-01T08:00 */
export function localTime(time: string | number): string {
  const timeZone = company().time_zone;
  // Swedish writes dates as ISO 8601 does.
  const clock = clocks.get(timeZone) ?? new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  clocks.set(timeZone, clock);
  return clock.format(new Date(time)).replace(" ", "T");
}

export function workingDay(time: string | number): string {
  const [date = "", clock = ""] = localTime(time).split("T");
  return clock < company().day_start.slice(0, 5) ? addDays(date, -1) : date;
}

/** It goes by the clock, as a page may stay open for days. */
export const today = () => workingDay(Date.now());

/** The period of a page's `?from=…&to=…`, if that is one. */
export function periodIn(query: URLSearchParams): Period | undefined {
  const [from, to] = [query.get("from"), query.get("to")];
  return isDate(from) && isDate(to) && from <= to ? { from, to } : undefined;
}
