// The figures of components and tasks, as columns. A component's page shows them as tiles too.

import { h } from "./dom.js";
import * as format from "./format.js";
import { meter } from "./widgets.js";

/** @typedef {{figures: Api.Figures, skew?: number | null, lag?: Api.Lag | null}} Measured */
/** @typedef {import("./table.js").Column<Measured>} Column */

/** @param {string} text */
const aside = (text) => h("span", { class: "aside" }, ` ${text}`);

/**
 * @param {string} title
 * @param {keyof Api.Tuples} field
 * @param {string} hint
 * @returns {Column}
 */
function total(title, field, hint) {
  return {
    title,
    hint: `${hint}, since the start`,
    has: ({ figures }) => figures.totals[field] > 0,
    cell: ({ figures }) => (figures.totals[field] > 0 ? format.count(figures.totals[field]) : null),
  };
}

/**
 * A total of mishaps, with their rate while they go on.
 * @param {string} title
 * @param {keyof Api.Tuples} field
 * @param {string} hint
 * @returns {Column}
 */
function mishaps(title, field, hint) {
  return {
    ...total(title, field, hint),
    cell: ({ figures: { totals, rates } }) => (rates[field] > 0
      ? h("span", { class: "alarming" }, format.count(totals[field]), aside(`+${format.rate(rates[field])}`))
      : h("span", { class: totals[field] === 0 && "faint" }, format.count(totals[field]))),
  };
}

/**
 * @param {string} title
 * @param {keyof Api.Latency} field
 * @returns {Column}
 */
function latency(title, field) {
  return {
    title,
    hint: "A spout's from emit to ack, and a bolt's per input",
    has: ({ figures }) => figures.latency,
    cell: ({ figures }) => figures.latency && format.duration(figures.latency[field]),
  };
}

/** @type {Column[]} */
export const FIGURES = [
  {
    title: "Throughput",
    hint: "A spout's emits, or a bolt's inputs",
    cell: ({ figures }) => format.rate(figures.throughput),
  },
  { title: "Busy", hint: "The share of the time that is spent in its code", cell: ({ figures }) => meter(figures.busy) },
  {
    title: "Queue",
    hint: "The inputs that wait, and how full its fullest queue has been",
    cell: ({ figures: { queued, queue_fill: fill } }) =>
      [format.count(queued), fill >= 0.5 && aside(fill >= 0.995 ? "(full)" : `(${format.percent(fill)} full)`)],
  },
  latency("Latency p50", "p50"),
  latency("Latency p99", "p99"),
  latency("Latency max", "max"),
  total("Executed", "executed", "Inputs that it has dealt with"),
  total("Emitted", "emitted", "Tuples emitted, replays included"),
  total("Acked", "acked", "A spout's completed trees, or a bolt's acked inputs"),
  mishaps("Failed", "failed", "A spout's failed trees, or a bolt's failed inputs"),
  mishaps("Timed out", "timed_out", "Trees that ran out of time"),
  mishaps("Replayed", "replayed", "Tuples that were emitted again"),
  mishaps("Retried", "retried", "Calls that were tried again in place"),
  mishaps("Rejected", "rejected", "Records that went to the dead letters"),
  mishaps("Panics", "panics", "Panics that were caught"),
  {
    title: "Skew",
    hint: "The busiest task's throughput over the mean",
    has: ({ skew }) => skew != null,
    cell: ({ skew }) => (skew == null ? null : `${skew.toFixed(1)}×`),
  },
  {
    title: "State",
    hint: "Its size in memory, roughly",
    has: ({ figures }) => figures.state,
    cell: ({ figures: { state } }) => state && [format.bytes(state.bytes), aside(format.plural(state.keys, "key"))],
  },
  {
    title: "Lag",
    hint: "Input that is there and not read yet",
    has: ({ lag }) => lag,
    cell: ({ lag }) => lag && format.lag(lag),
  },
  {
    title: "Watermark",
    hint: "How far event time has come, in local time",
    has: ({ figures }) => figures.watermark != null,
    cell: ({ figures: { watermark } }) => (watermark == null ? null : format.moment(watermark)),
  },
];

/** Those that the table of all components has room for. */
export const MAIN_FIGURES = FIGURES.filter(({ title }) => !["Latency max", "Executed", "Emitted", "Replayed"].includes(title));
