// Each state has its own outline and word, so that none is told by colour alone.

import { h } from "./dom.js";
import { capitalized } from "./format.js";

/** @typedef {Api.Health | "idle" | "note"} Tone */

const CIRCLE = "M8 .5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 0 0 0-15z";

/** The outline of each icon, and the sign on it. @type {Record<Tone, [string, string]>} */
const ICONS = {
  healthy: [CIRCLE, "M4.8 8.3l2.2 2.2 4.2-4.7"],
  slow: ["M8 1l7.5 13.5H.5z", "M8 6.2v3.2M8 12v.1"],
  failing: ["M8 0l8 8-8 8-8-8z", "M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2"],
  stalled: ["M4.9.5h6.2l4.4 4.4v6.2l-4.4 4.4H4.9L.5 11.1V4.9z", "M4.5 8h7"],
  idle: [CIRCLE, "M6.3 5.5v5M9.7 5.5v5"],
  note: [CIRCLE, "M8 7.5v4M8 4.7v.1"],
};

/**
 * @param {Tone} tone
 * @param {import("./dom.js").Props} [place] Where it is, inside a drawing.
 */
export function icon(tone, place) {
  const [outline, sign] = ICONS[tone];
  return h("svg", { class: `icon ${tone}`, viewBox: "0 0 16 16", "aria-hidden": true, ...place },
    h("path", { class: "outline", d: outline }),
    h("path", { class: "sign", d: sign }));
}

/**
 * @param {Tone} tone
 * @param {string} [label]
 */
export function badge(tone, label = capitalized(tone)) {
  return h("span", { class: `badge ${tone}` }, icon(tone), label);
}

/**
 * How a component is, in a word or two.
 * @param {Api.Component} component
 * @param {Api.Status} status
 * @returns {{tone: Api.Health, label: string}}
 */
export function condition({ name, health }, status) {
  // That what is stalled holds the others back goes without saying.
  if (name !== status.bottleneck || health === "stalled") return { tone: health, label: capitalized(health) };
  return health === "failing" ? { tone: health, label: "Failing, bottleneck" } : { tone: "slow", label: "Bottleneck" };
}
