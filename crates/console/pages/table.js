import { h } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("./dom.js").Content} cell
 * @property {"number" | "short" | "text" | "data"} [kind] How it is set; a number by default.
 * @property {string} [hint] What the title means.
 * @property {(row: Row) => unknown} [has] The column is left out unless this holds for some row.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export const columnsInUse = (columns, rows) => columns.filter(({ has }) => !has || rows.some(has));

/**
 * A table whose first column names its rows. It scrolls within its box, by keyboard too.
 * @template Row
 * @param {object} parts
 * @param {string} parts.label
 * @param {Column<Row>[]} parts.columns
 * @param {Row[]} parts.rows
 * @param {(row: Row) => string | number} parts.key
 * @param {(row: Row) => string | undefined} [parts.tone]
 * @param {boolean} [parts.stacks] Whether a row becomes a paragraph on a phone.
 */
export function table({ label, columns, rows, key, tone, stacks }) {
  const shown = columnsInUse(columns, rows);
  /** @param {Row} row */
  const cells = (row) => shown.map(({ title, cell, kind = "number" }, index) =>
    h(index === 0 ? "th" : "td", { key: title, class: kind, scope: index === 0 && "row", "data-title": title },
      cell(row) ?? h("span", { class: "faint" }, "–")));
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label },
    h("table", { class: stacks && "stacks" },
      h("thead", {}, h("tr", {}, shown.map(({ title, hint, kind = "number" }) =>
        h("th", { key: title, class: kind, scope: "col", title: hint }, title)))),
      h("tbody", {}, rows.map((row) => h("tr", { key: key(row), class: tone?.(row) }, cells(row))))));
}
