// The heading, the banners and the foot of every page.

import { TOO_MANY_REQUESTS } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { badge, icon } from "./health.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {{failure?: import("./api.js").Failure, time: number}} Connection */
/** @typedef {{tone: import("./health.js").Tone, word: string, advice?: string}} Standing */

/**
 * @param {import("./api.js").Failure} failure
 * @param {Standing} otherwise
 * @returns {Standing}
 */
export function unanswered(failure, otherwise) {
  if (failure.status !== TOO_MANY_REQUESTS) return otherwise;
  return { tone: "slow", word: "Not up to date", advice: "The console has had too many requests." };
}

/**
 * @param {object} parts
 * @param {string} parts.name
 * @param {Standing} parts.standing
 * @param {Connection} parts.connection
 * @param {Content} parts.navigation
 * @param {Content} [parts.controls]
 * @param {Content} [parts.banner]
 * @param {string[]} parts.facts
 * @param {Content} [parts.links]
 * @param {Content} content
 */
export function frame({ name, standing: { tone, word, advice }, connection, navigation, controls, banner, facts, links }, content) {
  return [
    h("button", { class: "skip", onclick: () => document.querySelector("main")?.focus() }, "Skip to the content"),
    h("header", {}, h("div", { class: "bar" },
      h("div", { class: "identity" },
        h("img", { src: "pages/icon.svg", alt: "Rainband", width: 28, height: 28 }),
        h("h1", { class: "name" }, name),
        badge(tone, word)),
      h("nav", { "aria-label": "Pages" }, navigation),
      controls)),
    h("div", { class: "banners" },
      advice && h("div", { class: `banner ${tone}`, role: "alert" }, icon(tone),
        h("span", {}, h("strong", {}, advice), ` This is how it was at ${moment(connection.time)}. Trying again…`)),
      banner),
    h("main", { tabindex: -1, class: connection.failure && "stale" }, content),
    h("footer", {}, h("span", {}, facts.join(" · ")), h("span", {}, links)),
  ];
}
