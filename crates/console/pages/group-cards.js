// The groups that applications' own processes have joined, with what each member publishes.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { badge } from "./health.js";
import { table } from "./table.js";
import { card } from "./widgets.js";

/** @param {Api.Member} member */
function health({ status }) {
  if (status === null) return badge("note", "Present");
  return badge(status.trouble === null ? "healthy" : "failing");
}

/**
 * @param {string} title
 * @returns {import("./table.js").Column<Api.Member>}
 */
const factColumn = (title) => ({
  title: capitalized(title),
  cell: ({ status }) => status?.facts.find(([own]) => own === title)?.[1],
});

/**
 * @param {string} group
 * @param {Api.Member[]} rows
 */
function groupCard(group, rows) {
  const label = `Group ${group}`;
  const titles = new Set(rows.flatMap(({ status }) => status?.facts.map(([title]) => title) ?? []));
  return card(label, null, table({
    label,
    rows,
    key: ({ name }) => name,
    stacks: true,
    columns: [
      { title: "Member", kind: "short", cell: ({ name }) => h("span", { class: "name", title: name }, name) },
      { title: "Health", kind: "short", cell: health },
      ...[...titles].map(factColumn),
      { title: "Trouble", kind: "text", cell: ({ status }) => capitalized(status?.trouble ?? ""), has: ({ status }) => status?.trouble },
    ],
  }));
}

/** @param {Api.Cluster} cluster */
export const groupCards = ({ members }) => [...new Set(members.map(({ group }) => group))]
  .map((group) => groupCard(group, members.filter((member) => member.group === group)));
