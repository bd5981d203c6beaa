// Figures as text, with three significant digits.

const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });
const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units Each `base` times the one before.
 */
function scaled(value, base, units) {
  let index = 0;
  for (; Math.abs(value) >= 999.5 && index < units.length - 1; index++) value /= base;
  return significant.format(value) + units[index];
}

/** @param {number} value */
export const count = (value) => scaled(value, 1000, ["", "k", "M", "G", "T"]);

/** @param {number} value */
export const exact = (value) => grouped.format(value);

/** @param {number} value */
export function rate(value) {
  if (value > 0 && value < 0.01) return "<0.01/s";
  return `${count(value < 1 ? Number(value.toFixed(2)) : value)}/s`;
}

/** @param {number} value */
export const bytes = (value) => scaled(value, 1000, [" B", " kB", " MB", " GB", " TB"]);

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds === 0) return "0 s";
  return seconds < 120 ? scaled(seconds * 1e9, 1000, [" ns", " µs", " ms", " s"]) : period(seconds);
}

/** A long duration, in its two largest units. @param {number} seconds */
export function period(seconds) {
  const whole = Math.floor(seconds);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days > 0) return `${days} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {Api.Lag} lag */
export const lag = ({ amount, unit }) => (unit === "bytes" ? bytes(amount) : plural(amount, "record"));

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number[]} parts */
const padded = (...parts) => parts.map((part) => String(part).padStart(2, "0"));

/** The local time of day. @param {number} time */
export function clock(time) {
  const date = new Date(time);
  return padded(date.getHours(), date.getMinutes(), date.getSeconds()).join(":");
}

/** The local time, with its date unless that is today. @param {number} time */
export function moment(time) {
  const date = new Date(time);
  // A watermark starts before all times, and ends after them.
  if (Number.isNaN(date.getTime())) return time > 0 ? "end of input" : "not yet";
  if (date.toDateString() === new Date().toDateString()) return clock(time);
  return `${padded(date.getFullYear(), date.getMonth() + 1, date.getDate()).join("-")} ${clock(time)}`;
}
