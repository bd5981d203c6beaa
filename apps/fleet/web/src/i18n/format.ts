// Times are shown by the company's clock, and everything in the user's language.

import { currentCompany } from "../app/session.ts";
import { defineWords, locale } from "./language.ts";

/** RFC 3339, or milliseconds since 1970. */
type Time = string | number;
type Maybe<T> = T | null | undefined;

export const UNKNOWN = "–";

// Making a format takes a hundred times as long as using one.
const formats = new Map<string, unknown>();

function cached<Options, Format>(Kind: new (locale: string, options: Options) => Format, options: Options): Format {
  const key = `${Kind.name} ${locale.value} ${JSON.stringify(options)}`;
  if (!formats.has(key)) formats.set(key, new Kind(locale.value, options));
  return formats.get(key) as Format;
}

function byClock(time: Maybe<Time>, options: Intl.DateTimeFormatOptions): string {
  if (time == null) return UNKNOWN;
  const timeZone = currentCompany.value?.time_zone;
  return cached(Intl.DateTimeFormat, { timeZone, hourCycle: "h23", ...options }).format(new Date(time));
}

function byCalendar(date: string, options: Intl.DateTimeFormatOptions): string {
  return cached(Intl.DateTimeFormat, { timeZone: "UTC", ...options }).format(new Date(date));
}

const MINUTES = { hour: "2-digit", minute: "2-digit" } as const;
const DAY = { month: "short", day: "numeric" } as const;

/** 14:05 */
export const formatTime = (time: Maybe<Time>) => byClock(time, MINUTES);
/** 14:05:09 */
export const formatSeconds = (time: Maybe<Time>) => byClock(time, { ...MINUTES, second: "2-digit" });
/** 1 Mar, 14:05 */
export const formatDayTime = (time: Maybe<Time>) => byClock(time, { ...DAY, ...MINUTES });
/** 1 Mar 2027, 14:05 */
export const formatDateTime = (time: Maybe<Time>) => byClock(time, { year: "numeric", ...DAY, ...MINUTES });
/** A working day: Mon, 1 Mar 2027 */
export const formatDate = (date: string) => byCalendar(date, { weekday: "short", year: "numeric", ...DAY });
/** A working day: 1 Mar */
export const formatDay = (date: string) => byCalendar(date, DAY);
/** The month of a working day: March 2027 */
export const formatMonth = (date: string) => byCalendar(date, { year: "numeric", month: "long" });

export function formatNumber(value: Maybe<number>, decimals = 0): string {
  if (value == null) return UNKNOWN;
  const options = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" } as const;
  return cached(Intl.NumberFormat, options).format(value);
}

const withUnit = (unit: string, decimals: number) => (value: Maybe<number>) =>
  value == null ? UNKNOWN : `${formatNumber(value, decimals)} ${unit}`;

export const formatDistance = withUnit("km", 1);
export const formatSpeed = withUnit("km/h", 0);
export const formatFuel = withUnit("L", 1);

const units = defineWords({
  seconds: (s: number) => [`${s} s`, `${s}秒`, `${s}秒`],
  minutes: (m: number) => [`${m} min`, `${m}分`, `${m}分钟`],
  hours: (h: string) => [`${h} h`, `${h}時間`, `${h}小时`],
  hoursMinutes: (h: string, m: number) => [`${h} h ${m} min`, `${h}時間${m}分`, `${h}小时${m}分`],
  justNow: ["just now", "たった今", "刚刚"],
});

/** 45 s, 12 min, or 3 h 20 min */
export function formatDuration(seconds: Maybe<number>): string {
  if (seconds == null) return UNKNOWN;
  if (seconds > 0 && seconds < 59.5) return units.seconds(Math.round(seconds));
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return units.minutes(minutes);
  const hours = formatNumber(Math.floor(minutes / 60));
  return minutes % 60 ? units.hoursMinutes(hours, minutes % 60) : units.hours(hours);
}

/** 5 min ago */
export function formatAgo(time: Maybe<Time>, now = Date.now()): string {
  if (time == null) return UNKNOWN;
  const minutes = Math.floor((now - new Date(time).getTime()) / 60_000);
  if (minutes < 1) return units.justNow;
  const format = cached(Intl.RelativeTimeFormat, { style: "short" });
  if (minutes < 60) return format.format(-minutes, "minute");
  return minutes < 48 * 60 ? format.format(-Math.floor(minutes / 60), "hour") : format.format(-Math.floor(minutes / 1440), "day");
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Puts truck-2 before truck-10. */
export const compareNames = collator.compare;

/** What a search compares: case and the width of characters do not matter. */
export const searchable = (text: string) => text.normalize("NFKC").toLowerCase().trim();
