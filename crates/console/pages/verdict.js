// Whether the topology is well, and if not, who is at fault and why.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { badge, icon } from "./health.js";
import { componentLink, prose } from "./widgets.js";

/** What is said of a topology that has no fault. @type {Record<Api.Phase, [word: string, meaning: string]>} */
const PHASES = {
  starting: ["Starting", "It is recovering its state and its sinks."],
  active: ["Healthy", "Nothing is slow, failing or stalled."],
  inactive: ["Deactivated", "Its spouts are not asked for tuples until it is activated."],
  answering: ["Answering", "Its input has ended, and its functions still answer."],
  stopping: ["Stopping", "It is finishing what is under way."],
  finished: ["Finished", "Every task has closed."],
};

/**
 * @param {Api.Status} status
 * @returns {{tone: import("./health.js").Tone, word: string}}
 */
export function summary({ health, phase }) {
  if (health !== "healthy") return { tone: health, word: capitalized(health) };
  return { tone: phase === "active" || phase === "answering" ? "healthy" : "idle", word: PHASES[phase][0] };
}

/**
 * @param {Api.Finding[]} findings
 * @param {Api.Status} status
 */
export function findingList(findings, status) {
  // A message has figures that change, so it is no key.
  return findings.length > 0 && h("ul", { class: "findings" }, findings.map(({ health, component, message }) =>
    h("li", { key: `${health} ${component}` },
      health === "healthy" ? badge("note") : badge(health),
      h("span", {}, prose(capitalized(message), status)))));
}

/**
 * @param {Api.Status} status
 * @param {import("./dom.js").Content} figures
 */
export function verdict(status, figures) {
  const { tone, word } = summary(status);
  const isWell = status.health === "healthy";
  const culprit = isWell ? null : status.findings[0]?.component;
  const isComponent = status.components.some(({ name }) => name === culprit);
  return h("section", { class: `card verdict ${tone}`, "aria-label": "Verdict", tabindex: -1 },
    h("div", { class: "verdict-words" },
      icon(tone),
      h("div", {},
        h("div", { role: "status" },
          h("h2", { key: `${word} ${culprit}` }, word, culprit && isComponent && [" at ", componentLink(culprit)])),
        (isWell || status.phase !== "active") && h("p", {}, PHASES[status.phase][1]))),
    figures,
    findingList(status.findings, status));
}
