import { h } from "./dom.js";
import { MAIN_FIGURES } from "./figures.js";
import * as format from "./format.js";
import { createGraph } from "./graph.js";
import { badge, condition } from "./health.js";
import { createHistory } from "./history.js";
import { table } from "./table.js";
import { verdict } from "./verdict.js";
import { card, componentLink, tiles } from "./widgets.js";

/** @param {Api.Status} status */
function keyFigures({ components, transactions, uptime }) {
  /** @param {(component: Api.Component) => number} of */
  const sum = (of) => components.reduce((total, component) => total + of(component), 0);
  const units = new Set(components.flatMap(({ kind, lag }) => (kind === "spout" && lag ? lag.unit : [])));
  const lags = [...units].map((unit) =>
    format.lag({ unit, amount: sum(({ kind, lag }) => (kind === "spout" && lag?.unit === unit ? lag.amount : 0)) }));
  return tiles([
    ["Input", format.rate(sum(({ kind, figures }) => (kind === "spout" ? figures.throughput : 0)))],
    ["Failures", format.rate(sum(({ figures: { rates } }) => rates.failed + rates.retried + rates.rejected + rates.panics))],
    lags.length > 0 && ["Lag", h("span", { class: "wide" }, lags.join(", "))],
    transactions && ["Transactions", format.rate(transactions.rate)],
    ["Uptime", format.period(uptime)],
  ]);
}

/** @param {Api.Status} status */
function componentTable(status) {
  /** @type {import("./table.js").Column<Api.Component>[]} */
  const columns = [
    { title: "Component", kind: "short", cell: ({ name }) => componentLink(name) },
    {
      title: "Health",
      kind: "short",
      cell(component) {
        const { tone, label } = condition(component, status);
        return badge(tone, label);
      },
    },
    ...MAIN_FIGURES,
    { title: "Tasks", cell: ({ tasks }) => String(tasks) },
  ];
  return table({
    label: "Figures of the components",
    columns,
    rows: status.components,
    key: ({ name }) => name,
    tone: (component) => condition(component, status).tone,
  });
}

/** @type {import("./routes.js").Page} */
export function overviewPage(signal) {
  const graph = createGraph();
  const history = createHistory(signal);
  return (status, width) => [
    verdict(status, keyFigures(status)),
    graph(status, width),
    card("Components", null, componentTable(status)),
    history(status.components),
  ];
}
