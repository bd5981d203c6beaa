// What is around every page of a topology.

import { CLUSTER_PATH } from "./api.js";
import { controlRefusal, controls, wasStopped } from "./controls.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { frame, unanswered } from "./frame.js";
import { href } from "./routes.js";
import { summary } from "./verdict.js";

/** @typedef {import("./frame.js").Connection} Connection */

/**
 * @param {Api.Status} status
 * @param {Connection} connection
 * @returns {import("./frame.js").Standing}
 */
export function standing(status, { failure }) {
  if (!failure) return summary(status);
  return unanswered(failure, wasStopped(status)
    ? { tone: "idle", word: "Stopped", advice: "The topology has stopped." }
    : { tone: "stalled", word: "No answer", advice: "The topology does not answer: it has ended, or cannot be reached." });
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
  return [
    tabs.map((tab) => tab && h("a", { href: href(tab[0]), "aria-current": tab[0] === current && "page" }, tab[1])),
    CLUSTER_PATH && h("a", { class: "upward", href: CLUSTER_PATH }, "Cluster"),
  ];
}

/**
 * @param {Api.Status} status
 * @param {Connection} connection
 * @param {string} page
 * @param {import("./dom.js").Content} content
 */
export function shell(status, connection, page, content) {
  return frame({
    name: status.name,
    standing: standing(status, connection),
    connection,
    navigation: navigation(status, page),
    controls: controls(status, !connection.failure),
    banner: controlRefusal(),
    facts: [`Rainband ${status.version}`, status.guarantee, plural(status.threads, "thread"), `started ${moment(status.started)}`],
    links: [
      CLUSTER_PATH && [h("a", { href: CLUSTER_PATH }, "Cluster"), " · "],
      h("a", { href: "api/openapi.json" }, "API"), " · ", h("a", { href: "metrics" }, "Prometheus metrics"),
    ],
  }, content);
}
