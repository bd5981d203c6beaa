// One topology of a cluster: where its tasks are, and what its workers have written.

import { api } from "./api.js";
import { consoleLink, statusBadge, taskCount, toneOf } from "./cluster-status.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { capitalized, count } from "./format.js";
import { table } from "./table.js";
import { card, loaded, note, pauseButton, problem, prose, tiles } from "./widgets.js";

const LOG_INTERVAL_MS = 2000;
const LOG_LINES = 200;
const SHOWN_OF_CODE = 12;

/** @param {Api.Topology} topology */
function heading(topology) {
  const { name, trouble, workers, is_transactional, round, code } = topology;
  return h("section", { class: `card subject ${toneOf(topology)}`, "aria-label": "Topology" },
    h("div", { class: "subject-head" }, h("h2", { class: "name" }, name), statusBadge(topology), consoleLink(topology)),
    trouble && h("p", { class: "note-line problem trouble" }, prose(capitalized(trouble))),
    tiles([
      ["Workers", count(workers.length)],
      ["Tasks", count(taskCount(topology))],
      ["Exactly once", is_transactional ? "Yes" : "No"],
      ["Round", String(round)],
      ["Code", h("code", { title: code }, code.slice(0, SHOWN_OF_CODE))],
    ]));
}

/** Rising numbers, with each run as a range. @param {number[]} indices */
function ranges(indices) {
  const starts = indices.filter((index, at) => indices[at - 1] !== index - 1);
  const ends = indices.filter((index, at) => indices[at + 1] !== index + 1);
  return starts.map((start, at) => (start === ends[at] ? start : `${start}–${ends[at]}`)).join(", ");
}

/** @param {Api.Worker} worker */
function taskList({ tasks }) {
  return h("ul", { class: "chips" }, Object.entries(tasks).map(([component, indices]) => indices.length > 0
    && h("li", { key: component }, h("span", { class: "name" }, component), " ", h("span", { class: "aside" }, ranges(indices)))));
}

/** @param {Api.Topology} topology */
function placement({ workers }) {
  if (workers.length === 0) return note("It has no workers.");
  return table({
    label: "Workers",
    rows: workers.map((worker, index) => ({ ...worker, index })),
    key: ({ index }) => index,
    stacks: true,
    columns: [
      { title: "Worker", kind: "short", cell: ({ index }) => `Worker ${index}` },
      { title: "Node", kind: "short", cell: ({ node }) => node && h("span", { class: "name", title: node }, node) },
      { title: "Process", cell: ({ pid }) => pid?.toString() },
      { title: "Tasks", kind: "text", hint: "Each component, with the indices of its tasks here", cell: taskList },
    ],
  });
}

/** @param {Api.Logs} all */
function logList({ logs, missing }) {
  const written = logs.filter(({ text }) => text !== "");
  return [
    Object.entries(missing).map(([node, cause]) => problem(`The logs on ${node} are left out: ${cause}`)),
    written.length === 0 && note("Nothing has been written."),
    written.map(({ node, worker, text }) => {
      const label = `Worker ${worker} on ${node}`;
      return h("div", { key: label, class: "answer" },
        h("p", { class: "legend" }, label),
        h("pre", { class: "log", tabindex: 0, role: "group", "aria-label": label }, h("span", {}, text)));
    }),
  ];
}

/** @type {import("./mount.js").Page<Api.Cluster>} */
export function placementPage(signal, name = "") {
  const logs = new Feed(() => api.logs(name, LOG_LINES), LOG_INTERVAL_MS, signal);
  return ({ topologies }) => {
    const topology = topologies.find((each) => each.name === name);
    if (!topology) return card("No such topology", null, note("The cluster has none that is named ", h("code", {}, name), "."));
    return [
      heading(topology),
      card("Placement", null, placement(topology)),
      card("Logs", pauseButton(logs), loaded(logs, logList)),
    ];
  };
}
