// One line chart. Its places are percentages, so it fits any width without being measured.

import { h } from "./dom.js";
import { clock } from "./format.js";

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {{label?: string, of: (point: Api.Point) => number | null}[]} lines
 * @property {(value: number) => string} format
 * @property {number} [least] The least that the axis reaches to.
 * @property {boolean} [isAlarming]
 */

/**
 * @typedef {object} Timeline
 * @property {Api.Point[]} points At least one.
 * @property {number} start
 * @property {number} end
 * @property {number | undefined} picked The index of the point that is read out, if not the latest.
 * @property {(index?: number) => void} pick
 */

const TICK_SECONDS = [5, 10, 20, 30, 60, 120, 300, 600, 900, 1200];
/** @type {Record<string, number | undefined>} */
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };

/** The next number from `value` up whose half is round too. @param {number} value */
function roundCeiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 3, 4, 6, 8].find((factor) => factor * power >= value) ?? 10) * power;
}

/**
 * The index of the point that is nearest to a time.
 * @param {Api.Point[]} points
 * @param {number} time
 */
export function nearest(points, time) {
  return points.reduce((best, point, index) =>
    (Math.abs(point.time - time) < Math.abs(points[best].time - time) ? index : best), 0);
}

/** @param {Timeline} timeline */
function timeTicks({ start, end }) {
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds * 3500 >= end - start) ?? 1800);
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    ticks.push({ time, label: step < 60_000 ? clock(time) : clock(time).slice(0, 5) });
  }
  return ticks;
}

/**
 * @param {number} x
 * @param {string} text
 * @param {string} [style]
 */
const timeLabel = (x, text, style) => h("text", { class: style, x: `${x}%`, y: "100%", dy: 17, "text-anchor": "middle" }, text);

/**
 * The stretches that have values, as paths.
 * @param {([x: number, y: number] | null)[]} places
 */
function stretches(places) {
  /** @type {[number, number][][]} */
  const runs = [[]];
  for (const place of places) {
    if (place) runs[runs.length - 1].push(place);
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0).map((run) => {
    const line = `M${run.map(([x, y]) => `${x.toFixed(2)},${y.toFixed(1)}`).join(" ")}h0`;
    return { line, area: `${line}V100H${run[0][0].toFixed(2)}z` };
  });
}

/**
 * Lets the pointer and the arrow keys pick a point.
 * @param {Timeline} timeline
 * @returns {import("./dom.js").Props}
 */
function picking({ points, start, end, picked, pick }) {
  const last = points.length - 1;
  /** @param {PointerEvent & {currentTarget: Element}} event */
  const follow = ({ clientX, currentTarget }) => {
    const { left, width } = /** @type {Element} */ (currentTarget.firstElementChild).getBoundingClientRect();
    pick(nearest(points, start + ((clientX - left) / width) * (end - start)));
  };
  return {
    tabindex: 0,
    role: "slider",
    "aria-valuemin": 0,
    "aria-valuemax": last,
    "aria-valuenow": picked ?? last,
    onpointerdown: follow,
    onpointermove: follow,
    onpointerleave: (event) => event.pointerType === "mouse" && pick(),
    onfocus: (event) => event.target.matches(":focus-visible") && pick(last),
    onblur: () => pick(),
    onkeydown(event) {
      const step = KEY_STEPS[event.key];
      if (step === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      pick(Math.max(0, Math.min((picked ?? last) + step, last)));
    },
  };
}

/**
 * @param {Measure} measure
 * @param {Timeline} timeline
 */
export function chart({ title, lines, format, least = 0, isAlarming }, timeline) {
  const { points, start, end, picked } = timeline;
  const top = roundCeiling(Math.max(least, ...lines.flatMap(({ of }) => points.map((point) => of(point) ?? 0))) || 1);
  /** @param {number} time */
  const x = (time) => (100 * (time - start)) / (end - start);
  /** @param {number} value */
  const y = (value) => 100 - (100 * value) / top;

  const point = points[picked ?? points.length - 1];
  const readings = lines.map(({ label, of }) => {
    const value = of(point);
    return { label, value, text: value === null ? "–" : format(value) };
  });
  const plots = lines.map(({ of }, index) => {
    const paths = stretches(points.map((point) => {
      const value = of(point);
      return value === null ? null : [x(point.time), y(value)];
    }));
    return h("g", { class: `series-${index}` },
      index === 0 && h("path", { class: "area", d: paths.map(({ area }) => area).join("") }),
      h("path", { class: "line", d: paths.map(({ line }) => line).join("") }));
  });
  const at = `${x(point.time)}%`;
  const spoken = `${readings.map(({ label = "", text }) => `${label} ${text}`.trim()).join(", ")} at ${clock(point.time)}`;

  return h("figure", { key: title, class: isAlarming ? "chart failing" : "chart" },
    h("figcaption", {},
      h("span", {}, title),
      h("span", { class: "readings" }, readings.map(({ label, text }, index) =>
        h("span", { class: `series-${index}` }, label && h("span", { class: "swatch" }, `${label} `), text)))),
    h("div", { class: "plot", "aria-label": title, "aria-valuetext": spoken, ...picking(timeline) },
      h("svg", { "aria-hidden": true },
        [0, top / 2, top].map((value) => [
          h("line", { class: "grid", x2: "100%", y1: `${y(value)}%`, y2: `${y(value)}%` }),
          h("text", { x: -8, y: `${y(value)}%`, dy: 4, "text-anchor": "end" }, value === 0 ? "0" : format(value)),
        ]),
        picked === undefined
          ? timeTicks(timeline).filter(({ time }) => x(time) < 92).map(({ time, label }) => timeLabel(x(time), label))
          : timeLabel(Math.min(x(point.time), 92), clock(point.time), "picked"),
        h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, plots),
        picked !== undefined && [
          h("line", { class: "cursor", x1: at, x2: at, y2: "100%" }),
          readings.map(({ value }, index) =>
            value !== null && h("circle", { class: `series-${index}`, cx: at, cy: `${y(value)}%`, r: 3.5 })),
        ])));
}
