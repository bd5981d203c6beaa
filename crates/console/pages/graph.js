// The topology as a drawing. It is laid out only when its shape or the width changes.

import { h } from "./dom.js";
import * as format from "./format.js";
import { condition, icon } from "./health.js";
import { LEAST_SCALE, layOut } from "./layout.js";
import { redraw } from "./redraw.js";
import { href } from "./routes.js";
import { shortened, textWidth } from "./text-width.js";
import { card } from "./widgets.js";
import { wire } from "./wires.js";

const NAME_FONT = "600 13.5px";
const PADDING = 12;
const NODE_HEIGHT = 60;
/** Of the card around the drawing. */
const FRAME = 26;
const MOST_NODES_WITHOUT_SKIP = 8;

/**
 * @param {Api.Status} status
 * @param {number} width
 */
function plan({ components, edges }, width) {
  const names = components.map(({ name }) => name);
  const links = edges.map(({ from, to }) =>
    /** @type {import("./layers.js").Link} */ ([names.indexOf(from), names.indexOf(to)]));
  // One long name does not widen every node.
  const widths = names.map((name) => Math.ceil(textWidth(name, NAME_FONT)) + 2 * PADDING).sort((a, b) => a - b);
  const usual = widths[Math.ceil(widths.length * 0.9) - 1] ?? 0;
  const isCrowded = names.length > 12 || width < 640;
  const node = { width: isCrowded ? 148 : Math.max(164, Math.min(usual, 220)), height: NODE_HEIGHT };
  const layout = layOut(names.length, links, node, width);
  const scale = Math.max(LEAST_SCALE, Math.min(1, width / layout.width));
  const labels = names.map((name) => shortened(name, NAME_FONT, node.width - 2 * PADDING));
  return { layout, scale, labels, wires: wire(layout, links) };
}

/**
 * @param {Api.Edge} edge
 * @param {import("./wires.js").Wire} wire
 * @param {boolean} isLit
 */
function edgeLine({ from, to, stream, grouping, rate }, { path, arrow }, isLit) {
  const kinds = [grouping === "query" && "query", rate === 0 && "still", isLit && "lit"].filter(Boolean);
  const way = grouping === "query" ? "state queries" : `stream ${stream}, ${grouping} grouping`;
  return h("g", { class: ["edge", ...kinds].join(" ") },
    h("title", {}, `${from} → ${to}: ${format.rate(rate)} (${way})`),
    h("path", { d: path }),
    h("polygon", { points: arrow }));
}

/**
 * @param {Api.Component} component
 * @param {ReturnType<typeof condition>} condition
 * @param {string} shortName
 * @param {import("./layout.js").Size} size
 */
function nodeFace({ name, kind, tasks, figures: { busy } }, { tone, label }, shortName, { width, height }) {
  const inner = width - 2 * PADDING;
  const busyText = tone === "healthy" ? `${format.percent(busy)} busy` : label.length <= 10 && format.percent(busy);
  return [
    h("title", {}, name),
    h("rect", { class: "box", width, height, rx: 9 }),
    h("text", { class: "node-name", x: PADDING, y: 22 }, shortName),
    tone === "healthy"
      ? h("text", { x: PADDING, y: 40 }, tasks > 1 ? `${kind} ×${tasks}` : kind)
      : [icon(tone, { x: PADDING, y: 29.5, width: 13, height: 13 }), h("text", { class: "flag", x: PADDING + 17, y: 40 }, label)],
    h("text", { x: width - PADDING, y: 40, "text-anchor": "end" }, busyText),
    h("rect", { class: "track", x: PADDING, y: 48, width: inner, height: 3, rx: 1.5 }),
    h("rect", { class: "level", x: PADDING, y: 48, width: Math.round(inner * Math.min(busy, 1)), height: 3, rx: 1.5 }),
  ];
}

/** @param {MouseEvent & {target: HTMLElement}} event */
function skipCard({ target }) {
  /** @type {HTMLElement | null | undefined} */ (target.closest("section")?.nextElementSibling)?.focus();
}

/** @returns {import("./routes.js").View} */
export function createGraph() {
  /** @type {{shape: string} & ReturnType<typeof plan> | undefined} */
  let planned;
  /** The component whose edges stand out. @type {string | undefined} */
  let lit;
  /** @param {string} [name] */
  const light = (name) => () => {
    lit = name;
    redraw();
  };

  return (status, width) => {
    const { components, edges } = status;
    const shape = JSON.stringify([width, components.map(({ name }) => name), edges.map(({ from, to }) => [from, to])]);
    if (planned?.shape !== shape) planned = { shape, ...plan(status, width - FRAME) };
    const { layout, scale, labels, wires } = planned;

    const nodes = components.map((component, index) => {
      const { name, kind, figures } = component;
      const state = condition(component, status);
      const { x, y } = layout.middle(layout.layering.nodes[index]);
      return h("a", {
        key: name,
        class: `node ${state.tone}`,
        href: href("components", name),
        "aria-label": `${name}, ${kind}, ${state.label.toLowerCase()}`,
        "aria-description": `${format.rate(figures.throughput)}, ${format.percent(figures.busy)} busy`,
        transform: `translate(${Math.round(x - layout.node.width / 2)} ${Math.round(y - layout.node.height / 2)})`,
        onpointerenter: light(name),
        onpointerleave: light(),
        onfocus: light(name),
        onblur: light(),
      }, nodeFace(component, state, labels[index], layout.node));
    });
    /** @param {Api.Edge} edge */
    const isLit = ({ from, to }) => from === lit || to === lit;
    const rates = wires.map(({ label }, index) =>
      label && h("text", { class: isLit(edges[index]) ? "rate lit" : "rate", ...label }, format.rate(edges[index].rate)));

    const tools = [
      components.length > MOST_NODES_WITHOUT_SKIP && h("button", { class: "skip", onclick: skipCard }, "Skip the graph"),
      h("span", { class: "legend" },
        edges.some(({ grouping }) => grouping === "query") ? "Tuples a second; dashed edges query state" : "Tuples a second"),
    ];
    return card("Topology", tools, h("div", { class: "scroller graph" },
      h("svg", {
        viewBox: `0 0 ${layout.width} ${layout.height}`,
        width: Math.floor(layout.width * scale),
        height: Math.ceil(layout.height * scale),
        role: "group",
        "aria-label": "Graph",
      }, edges.map((edge, index) => edgeLine(edge, wires[index], isLit(edge))), rates, nodes)));
  };
}
