// The course of each edge through a layout, and a free place on it for its rate.

import { TURN } from "./layout.js";

/** @typedef {import("./layout.js").Layout} Layout */
/** @typedef {import("./layout.js").Point} Point */
/** @typedef {import("./layers.js").Vertex} Vertex */
/** A cubic Bézier curve. @typedef {Point[]} Curve */
/** @typedef {{path: string, arrow: string, label: Point | undefined}} Wire */

const LABEL = { width: 50, height: 16 };
const ARROW = 7;

/**
 * @param {Layout} layout
 * @param {import("./layers.js").Link[]} links
 * @returns {Wire[]}
 */
export function wire(layout, links) {
  const { nodes, routes } = layout.layering;
  // A rate must not hide an arrowhead.
  const withArrows = { width: layout.node.width + 2 * ARROW, height: layout.node.height + 2 * ARROW };
  const taken = nodes.map((node) => ({ ...layout.middle(node), ...withArrows }));
  /** @type {Wire[]} */
  const wires = [];
  // A short edge has the fewest places for its rate, so it chooses first.
  for (const [index, route] of [...routes.entries()].sort(([, a], [, b]) => a.length - b.length)) {
    let curves = route.length === 1 ? [loop(layout, route[0])] : course(layout, route);
    const isFanOut = route[0].after.length > route[route.length - 1].before.length;
    const isFanIn = route[0].after.length < route[route.length - 1].before.length;
    // Where edges fan out or in, a rate is put at the end that is the edge's own.
    const places = (isFanOut ? curves.toReversed() : curves).flatMap((curve) =>
      [isFanOut ? 0.68 : isFanIn ? 0.32 : 0.5, 0.5, 0.7, 0.3, 0.8, 0.2].map((share) => pointOn(curve, share)));
    const label = places.find(({ x, y }) => x >= LABEL.width / 2 && x <= layout.width - LABEL.width / 2
      && taken.every((box) => Math.abs(box.x - x) * 2 >= box.width + LABEL.width
        || Math.abs(box.y - y) * 2 >= box.height + LABEL.height));
    if (label) taken.push({ ...label, ...LABEL });
    if (route[0] !== nodes[links[index][0]]) curves = curves.map((curve) => curve.toReversed()).reverse();
    wires[index] = { ...strokes(curves), label };
  }
  return wires;
}

/** @type {(point: Point, direction: Point, distance: number) => Point} */
const moved = (point, direction, distance) => ({ x: point.x + direction.x * distance, y: point.y + direction.y * distance });

/**
 * A point on the side by which the flow leaves a vertex (1) or enters it (-1).
 * @param {Layout} layout
 * @param {Vertex} vertex
 * @param {1 | -1} side
 * @param {number} offset Across the flow.
 */
function port(layout, vertex, side, offset) {
  const heading = layout.heading(vertex);
  const depth = heading.x === 0 ? layout.node.height : layout.node.width;
  return moved(moved(layout.middle(vertex), heading, (side * depth) / 2), { x: heading.y, y: heading.x }, offset);
}

/**
 * Spreads the edges on one side of a node in the order of where they go, which keeps parallel edges apart.
 * @param {Layout} layout
 * @param {Vertex[]} route
 * @param {1 | -1} side
 */
function offsetAtNode(layout, route, side) {
  const [end, neighbour] = side === 1 ? [0, 1] : [-1, -2];
  const siblings = layout.layering.routes
    .filter((other) => other.length > 1 && other.at(end) === route.at(end))
    .sort((a, b) => (a.at(neighbour)?.across ?? 0) - (b.at(neighbour)?.across ?? 0));
  const [room, most] = layout.heading(route[0]).x === 0 ? [layout.node.width - 40, 56] : [layout.node.height - 18, 20];
  return (siblings.indexOf(route) - (siblings.length - 1) / 2) * Math.min(most, room / Math.max(siblings.length - 1, 1));
}

/**
 * One curve for each gap between layers.
 * @param {Layout} layout
 * @param {Vertex[]} route
 * @returns {Curve[]}
 */
function course(layout, route) {
  return route.slice(1).map((to, index) => {
    const from = route[index];
    const start = port(layout, from, 1, index === 0 ? offsetAtNode(layout, route, 1) : 0);
    const end = port(layout, to, -1, index === route.length - 2 ? offsetAtNode(layout, route, -1) : 0);
    const [out, onward] = [layout.heading(from), layout.heading(to)];
    const reach = out.x === onward.x ? Math.abs(out.x === 0 ? end.y - start.y : end.x - start.x) / 2 : TURN * 0.75;
    return [start, moved(start, out, reach), moved(end, onward, -reach), end];
  });
}

/**
 * For a bolt that reads itself.
 * @param {Layout} layout
 * @param {Vertex} vertex
 * @returns {Curve}
 */
function loop(layout, vertex) {
  const heading = layout.heading(vertex);
  const corner = (heading.x === 0 ? layout.node.width : layout.node.height) / 2 - 6;
  const [start, end] = [port(layout, vertex, 1, corner - 14), port(layout, vertex, 1, corner)];
  return [start, moved(start, heading, 32), moved(end, heading, 32), end];
}

/**
 * @param {Curve} curve
 * @param {number} t From 0 to 1.
 */
function pointOn(curve, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  return curve.reduce((sum, point, index) => moved(sum, point, weights[index]), { x: 0, y: 0 });
}

/** @param {Point[]} points */
const listed = (points) => points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

/** @param {Curve[]} curves */
function strokes(curves) {
  const [from, pull, control, tip] = curves[curves.length - 1];
  const heading = { x: Math.sign(tip.x - control.x), y: Math.sign(tip.y - control.y) };
  const base = moved(tip, heading, -ARROW);
  const across = { x: heading.y, y: heading.x };
  const path = [...curves.slice(0, -1), [from, pull, moved(control, heading, -ARROW), base]]
    .map(([start, ...rest], index) => `${index === 0 ? "M" : "L"}${listed([start])}C${listed(rest)}`)
    .join("");
  return { path, arrow: listed([tip, moved(base, across, ARROW * 0.55), moved(base, across, -ARROW * 0.55)]) };
}
