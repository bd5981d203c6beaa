import { api } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { FIGURES } from "./figures.js";
import * as format from "./format.js";
import { badge, condition } from "./health.js";
import { createHistory } from "./history.js";
import { DEAD_LETTERS, ERRORS, createRecent } from "./mishaps.js";
import { href } from "./routes.js";
import { createSample } from "./sample.js";
import { createStateLookUp } from "./state-look-up.js";
import { columnsInUse, table } from "./table.js";
import { findingList } from "./verdict.js";
import { card, componentLink, loaded, meter, note, tiles } from "./widgets.js";

/**
 * @param {Api.Component} component
 * @param {Api.Status} status
 */
function heading(component, status) {
  const { name, kind, tasks, figures: { trouble } } = component;
  const { tone, label } = condition(component, status);
  const findings = status.findings.filter((finding) => finding.component === name);
  if (trouble && !findings.some(({ message }) => message.includes(trouble))) {
    findings.push({ health: "failing", component: name, message: `It is trying again: ${trouble}` });
  }
  return h("section", { class: `card subject ${tone}`, "aria-label": "Figures", tabindex: -1 },
    h("div", { class: "subject-head" },
      h("h2", { class: "name" }, name),
      badge(tone, label),
      h("span", { class: "aside" }, `${format.capitalized(kind)} with ${format.plural(tasks, "task")}`)),
    findingList(findings, status),
    tiles(columnsInUse(FIGURES, [component]).map(({ title, cell }) => [title, cell(component)])));
}

/** @param {Api.Figures[]} tasks */
function taskTable(tasks) {
  /** @type {import("./table.js").Column<{index: number, figures: Api.Figures}>[]} */
  const columns = [
    { title: "Task", kind: "short", cell: ({ index }) => String(index) },
    ...FIGURES,
    { title: "Trouble", kind: "text", has: ({ figures }) => figures.trouble, cell: ({ figures }) => figures.trouble },
  ];
  return table({
    label: "Figures of the tasks",
    columns,
    rows: tasks.map((figures, index) => ({ index, figures })),
    key: ({ index }) => index,
    tone: ({ figures }) => (figures.trouble ? "failing" : undefined),
  });
}

/**
 * @param {string} name
 * @param {Api.Edge[]} edges
 */
function edgeCard(name, edges) {
  /** @param {string} end */
  const other = (end) => (end === name ? h("span", { class: "name aside" }, end) : componentLink(end));
  const rows = [...edges.filter(({ to }) => to === name), ...edges.filter(({ from, to }) => from === name && to !== name)];
  return rows.length > 0 && card("Inputs and outputs", null, table({
    label: "Edges",
    rows,
    key: ({ from, to, stream }) => JSON.stringify([from, to, stream]),
    columns: [
      { title: "From", kind: "short", cell: ({ from }) => other(from) },
      { title: "To", kind: "short", cell: ({ to }) => other(to) },
      { title: "Stream", kind: "short", has: ({ stream }) => stream !== "default", cell: ({ stream }) => stream },
      { title: "Grouping", kind: "short", cell: ({ grouping }) => grouping },
      { title: "Rate", cell: ({ rate }) => format.rate(rate) },
    ],
  }));
}

/** @param {Api.HotKey[]} rows */
function hotKeyCard(rows) {
  return rows.length > 0 && card("Hottest keys", h("span", { class: "legend" }, "From a sample of the last half minute"), table({
    label: "Keys",
    rows,
    key: ({ key }) => key,
    columns: [
      { title: "Key", kind: "data", cell: ({ key }) => key },
      { title: "Share of inputs", cell: ({ share }) => meter(share) },
      { title: "Task", cell: ({ task }) => String(task) },
    ],
  }));
}

/** @param {Api.ComponentDetail["metrics"]} metrics */
function metricCard(metrics) {
  const rows = Object.entries(metrics);
  return rows.length > 0 && card("Own metrics", null, table({
    label: "Metrics",
    rows,
    key: ([name]) => name,
    columns: [
      { title: "Metric", kind: "data", cell: ([name]) => name },
      { title: "Value", cell: ([, value]) => (value === null ? null : format.exact(value)) },
    ],
  }));
}

/** @type {import("./routes.js").Page} */
export function componentPage(signal, name = "") {
  const detail = new Feed(() => api.component(name), 1000, signal);
  const history = createHistory(signal, name);
  const errors = createRecent(ERRORS, signal, name);
  const deadLetters = createRecent(DEAD_LETTERS, signal, name);
  const sample = createSample(signal, name);
  const stateLookUp = createStateLookUp(name);

  return (status) => {
    const component = status.components.find((component) => component.name === name);
    if (!component) {
      return card("No such component", null,
        note("This topology has no ", h("code", {}, name), ". ", h("a", { href: href("") }, "See those that it has.")));
    }
    return [
      heading(component, status),
      errors(status),
      deadLetters(status),
      card("Tasks", null, loaded(detail, ({ tasks }) => taskTable(tasks))),
      history([component]),
      h("div", { class: "columns" },
        h("div", {},
          sample(component, detail.value?.streams ?? [], status.edges),
          component.is_queryable && stateLookUp()),
        h("div", {},
          edgeCard(name, status.edges),
          detail.value && [hotKeyCard(detail.value.hot_keys), metricCard(detail.value.metrics)])),
    ];
  };
}
