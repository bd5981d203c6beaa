// A cluster's topologies, nodes and groups.

import { consoleLink, statusBadge, summary, taskCount, toneOf } from "./cluster-status.js";
import { h } from "./dom.js";
import { capitalized, count } from "./format.js";
import { groupCards } from "./group-cards.js";
import { badge, icon } from "./health.js";
import { href } from "./routes.js";
import { table } from "./table.js";
import { card, note, prose, tiles } from "./widgets.js";

/** @param {string} name */
const topologyLink = (name) => h("a", { class: "name", href: href("topologies", name) }, name);

/** @param {Api.Cluster} cluster */
function verdict(cluster) {
  const { tone, word, detail } = summary(cluster);
  const { nodes, topologies } = cluster;
  return h("section", { class: `card verdict ${tone}`, "aria-label": "Verdict" },
    h("div", { class: "verdict-words" }, icon(tone), h("div", {}, h("h2", {}, word), h("p", {}, detail))),
    tiles([
      ["Nodes", count(nodes.length)],
      ["Cores", count(nodes.reduce((sum, { cores }) => sum + cores, 0))],
      ["Topologies", count(topologies.length)],
      ["Workers", count(nodes.reduce((sum, { workers }) => sum + workers, 0))],
    ]));
}

/** @param {Api.Topology[]} rows */
function topologyTable(rows) {
  if (rows.length === 0) return note("There are none. The command ", h("code", {}, "submit"), " adds one.");
  return table({
    label: "Topologies",
    rows,
    key: ({ name }) => name,
    tone: toneOf,
    stacks: true,
    columns: [
      { title: "Topology", kind: "short", cell: ({ name }) => topologyLink(name) },
      { title: "Status", kind: "short", cell: statusBadge },
      { title: "Workers", cell: ({ workers }) => count(workers.length) },
      { title: "Tasks", cell: (topology) => count(taskCount(topology)) },
      { title: "Figures", kind: "short", cell: consoleLink },
      { title: "Trouble", kind: "text", cell: ({ trouble }) => prose(capitalized(trouble?.split("\n")[0] ?? "")) },
    ],
  });
}

/** @param {Api.Cluster} cluster */
function nodeTable({ nodes, leader, topologies }) {
  /** @param {Api.Node} node */
  const runs = (node) => topologies
    .filter(({ workers }) => workers.some((worker) => worker.node === node.name))
    .map(({ name }, index) => [index > 0 && ", ", topologyLink(name)]);
  /** @param {Api.Node} node */
  const role = ({ name, is_drained }) => [
    name === leader ? badge("note", "Leader") : h("span", { class: "faint" }, "Member"),
    is_drained && [" ", badge("idle", "Drained")],
  ];
  return table({
    label: "Nodes",
    rows: nodes,
    key: ({ name }) => name,
    stacks: true,
    columns: [
      { title: "Node", kind: "short", cell: ({ name }) => h("span", { class: "name", title: name }, name) },
      { title: "Role", kind: "short", cell: role },
      { title: "Cores", cell: ({ cores }) => count(cores) },
      { title: "Workers", cell: ({ workers }) => count(workers) },
      { title: "Address", kind: "short", cell: ({ url }) => h("span", { class: "aside" }, url) },
      { title: "Runs", kind: "text", cell: runs },
    ],
  });
}

/** @type {import("./mount.js").Page<Api.Cluster>} */
export const clusterPage = () => (cluster) => [
  verdict(cluster),
  card("Topologies", null, topologyTable(cluster.topologies)),
  card("Nodes", null, nodeTable(cluster)),
  groupCards(cluster),
];
