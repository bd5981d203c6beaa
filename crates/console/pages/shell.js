// What is around every page.

import { TOO_MANY_REQUESTS } from "./api.js";
import { controlRefusal, controls, wasStopped } from "./controls.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { badge, icon } from "./health.js";
import { href } from "./routes.js";
import { summary } from "./verdict.js";

/** @typedef {{failure?: import("./api.js").Failure, time: number}} Connection */

/**
 * @param {Api.Status} status
 * @param {Connection} connection
 * @returns {{tone: import("./health.js").Tone, word: string, advice?: string}}
 */
export function standing(status, { failure }) {
  if (!failure) return summary(status);
  if (failure.status === TOO_MANY_REQUESTS) {
    return { tone: "slow", word: "Not up to date", advice: "The console has had too many requests." };
  }
  if (wasStopped(status)) return { tone: "idle", word: "Stopped", advice: "The topology has stopped." };
  return { tone: "stalled", word: "No answer", advice: "The topology does not answer: it has ended, or cannot be reached." };
}

/**
 * @param {Api.Status} status
 * @param {string} current
 */
function navigation({ transactions, functions }, current) {
  const tabs = [
    ["", "Overview"],
    transactions && ["transactions", "Transactions"],
    ["errors", "Errors"],
    ["dead-letters", "Dead letters"],
    functions.length > 0 && ["functions", "Functions"],
  ];
  return h("nav", { "aria-label": "Pages" }, tabs.map((tab) =>
    tab && h("a", { href: href(tab[0]), "aria-current": tab[0] === current && "page" }, tab[1])));
}

/**
 * @param {Api.Status} status
 * @param {Connection} connection
 * @param {string} page
 * @param {import("./dom.js").Content} content
 */
export function shell(status, connection, page, content) {
  const { tone, word, advice } = standing(status, connection);
  const facts = [`Rainband ${status.version}`, status.guarantee, plural(status.threads, "thread"), `started ${moment(status.started)}`];
  return [
    h("button", { class: "skip", onclick: () => document.querySelector("main")?.focus() }, "Skip to the content"),
    h("header", {}, h("div", { class: "bar" },
      h("div", { class: "identity" },
        h("img", { src: "pages/icon.svg", alt: "Rainband", width: 28, height: 28 }),
        h("h1", { class: "name" }, status.name),
        badge(tone, word)),
      navigation(status, page),
      controls(status, !connection.failure))),
    h("div", { class: "banners" },
      advice && h("div", { class: `banner ${tone}`, role: "alert" }, icon(tone),
        h("span", {}, h("strong", {}, advice), ` This is how it was at ${moment(connection.time)}. Trying again…`)),
      controlRefusal()),
    h("main", { tabindex: -1, class: connection.failure && "stale" }, content),
    h("footer", {},
      h("span", {}, facts.join(" · ")),
      h("span", {}, h("a", { href: "api/openapi.json" }, "API"), " · ", h("a", { href: "metrics" }, "Prometheus metrics"))),
  ];
}
