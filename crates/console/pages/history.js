// The charts of a component or of the whole topology, with one range and one cursor.

import { api } from "./api.js";
import { chart, nearest } from "./chart.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { redraw } from "./redraw.js";
import { card, loaded, note } from "./widgets.js";

const RANGES = /** @type {const} */ ([[60, "1 min"], [300, "5 min"], [900, "15 min"], [3600, "1 hour"]]);
const SHORTEST_AXIS_MS = 10_000;

/** It is kept from page to page. */
let range = 300;

/**
 * @param {Api.Component[]} components
 * @param {Api.Point[]} points
 * @returns {import("./chart.js").Measure[]}
 */
function measures(components, points) {
  const lagUnits = [...new Set(components.flatMap(({ lag }) => lag?.unit ?? []))].join(" and ");
  const isWhole = components.length > 1;
  /** @type {(import("./chart.js").Measure | false)[]} */
  const all = [
    { title: isWhole ? "Input" : "Throughput", lines: [{ of: (point) => point.throughput }], format: format.rate, least: 1 },
    points.some(({ failures }) => failures > 0)
      && { title: "Failures", lines: [{ of: (point) => point.failures }], format: format.rate, least: 1, isAlarming: true },
    {
      title: "Latency",
      lines: [{ label: "p50", of: (point) => point.p50 }, { label: "p99", of: (point) => point.p99 }],
      format: format.duration,
    },
    { title: isWhole ? "Busiest component" : "Busy", lines: [{ of: (point) => point.busy }], format: format.percent, least: 1 },
    { title: "Queued", lines: [{ of: (point) => point.queued }], format: format.count, least: 2 },
    {
      title: lagUnits ? `Lag in ${lagUnits}` : "Lag",
      lines: [{ of: (point) => point.lag }],
      format: lagUnits === "bytes" ? format.bytes : format.count,
      least: 2,
    },
    { title: "State", lines: [{ of: (point) => point.state_bytes }], format: format.bytes, least: 2 },
  ];
  return all.filter((measure) => measure !== false)
    .filter(({ lines }) => points.some((point) => lines[0].of(point) !== null));
}

/**
 * @param {AbortSignal} signal
 * @param {string} [component]
 */
export function createHistory(signal, component) {
  const feed = new Feed(() => api.history(range, component), 2000, signal);
  /** A time and not an index, since the points move on. @type {number | undefined} */
  let cursor;

  /** @param {number} seconds */
  const choose = (seconds) => () => {
    range = seconds;
    feed.refresh();
    redraw();
  };

  /**
   * @param {Api.Point[]} points
   * @param {Api.Component[]} components
   */
  function charts(points, components) {
    if (points.length < 2) return note("The charts begin in a moment.");
    const end = points[points.length - 1].time;
    /** @type {import("./chart.js").Timeline} */
    const timeline = {
      points,
      start: Math.min(points[0].time, end - SHORTEST_AXIS_MS),
      end,
      picked: cursor === undefined ? undefined : nearest(points, cursor),
      pick(index) {
        const time = index === undefined ? undefined : points[index].time;
        if (time !== cursor) redraw();
        cursor = time;
      },
    };
    const shown = measures(components, points);
    return h("div", { class: `charts of-${shown.length}` }, shown.map((measure) => chart(measure, timeline)));
  }

  /** @param {Api.Component[]} components Those that the history is of. */
  return (components) => card("History",
    h("div", { class: "segments", role: "group", "aria-label": "Range" }, RANGES.map(([seconds, label]) =>
      h("button", { "aria-pressed": String(seconds === range), onclick: choose(seconds) }, label))),
    loaded(feed, ({ points }) => charts(points, components)));
}
