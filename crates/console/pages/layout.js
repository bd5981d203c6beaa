// Fits a topology's layers to the width that there is: left to right, folded into rows, or top to bottom.

import { layer } from "./layers.js";

/** @typedef {import("./layers.js").Vertex} Vertex */
/** @typedef {import("./layers.js").Link} Link */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{width: number, height: number}} Size */

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {Size} node
 * @property {import("./layers.js").Layering} layering
 * @property {(vertex: Vertex) => Point} middle
 * @property {(vertex: Vertex) => Point} heading The direction of the flow there, of length 1.
 */

const MARGIN = 6;
/** Shrunk any further, the text is hard to read; so the drawing scrolls instead. */
export const LEAST_SCALE = 0.85;
const LEAST_WIDTH_FOR_ROWS = 640;
/** Between layers from left to right, with room for a rate. */
const GAP = { least: 78, most: 150 };
const GAP_DOWNWARD = { least: 48, most: 110 };
/** The room beside folded rows, in which edges turn. */
export const TURN = 60;
const MOST_EDGES_IN_A_TURN = 3;

/**
 * @param {number} count Of nodes.
 * @param {Link[]} links
 * @param {Size} node
 * @param {number} width
 * @returns {Layout}
 */
export function layOut(count, links, node, width) {
  const rows = width >= LEAST_WIDTH_FOR_ROWS ? inRows(count, links, node, width) : null;
  const column = inColumn(count, links, node, width);
  // Left to right is how a pipeline is read, so it may be somewhat taller.
  return rows && rows.height <= Math.max(column.height * 1.2, 600) ? rows : column;
}

/**
 * Every other row runs backwards, so that a long chain winds down the page.
 * @param {number} count
 * @param {Link[]} links
 * @param {Size} node
 * @param {number} width
 * @returns {Layout | null} Nothing if too many edges would have to turn.
 */
function inRows(count, links, node, width) {
  const layering = layer(count, links, { node: node.height + 20, lane: 24, perLayer: Infinity });
  const { layers } = layering;
  /** @param {number} room */
  const layersIn = (room) => Math.floor((room + GAP.least) / (node.width + GAP.least));
  const isFolded = layersIn(width / LEAST_SCALE - 2 * MARGIN) < layers.length;
  const side = isFolded ? TURN : MARGIN;
  const rowCount = isFolded ? Math.ceil(layers.length / layersIn(width - 2 * side)) : 1;
  const perRow = Math.ceil(layers.length / rowCount);
  const evenGap = (width - 2 * side - perRow * node.width) / Math.max(perRow - 1, 1);
  const step = node.width + Math.max(GAP.least, Math.min(evenGap, GAP.most));

  /** @type {{top: number, start: number, end: number}[]} */
  const rows = [];
  let height = MARGIN;
  for (let first = 0; first < layers.length; first += perRow) {
    if (layers[first].flatMap(({ before }) => before).length > MOST_EDGES_IN_A_TURN) return null;
    const vertices = layers.slice(first, first + perRow).flat();
    const start = Math.min(...vertices.map(({ across, size }) => across - size / 2));
    const end = Math.max(...vertices.map(({ across, size }) => across + size / 2));
    rows.push({ top: height, start, end });
    height += end - start + 2 * MARGIN;
  }

  /** @param {Vertex} vertex */
  const rowOf = (vertex) => Math.floor(vertex.layer / perRow);
  return {
    width: 2 * side + (perRow - 1) * step + node.width,
    height: height - MARGIN,
    node,
    layering,
    heading: (vertex) => ({ x: rowOf(vertex) % 2 === 0 ? 1 : -1, y: 0 }),
    middle(vertex) {
      const { top, start, end } = rows[rowOf(vertex)];
      const index = vertex.layer % perRow;
      // A backward row is upside down too, so that edges do not cross as they turn.
      const [column, down] = rowOf(vertex) % 2 === 0 ? [index, vertex.across - start] : [perRow - 1 - index, end - vertex.across];
      return { x: side + node.width / 2 + column * step, y: top + down };
    },
  };
}

/**
 * A fan-out that is too wide is spread over several layers.
 * @param {number} count
 * @param {Link[]} links
 * @param {Size} node
 * @param {number} width
 * @returns {Layout}
 */
function inColumn(count, links, node, width) {
  const room = { node: node.width + 14, lane: width < LEAST_WIDTH_FOR_ROWS ? 8 : 14, perLayer: 1 };
  const limit = width / LEAST_SCALE;
  room.perLayer = Math.max(1, Math.floor(limit / room.node));
  let layering = layer(count, links, room);
  while (layering.breadth > limit && room.perLayer > 1) {
    room.perLayer--;
    layering = layer(count, links, room);
  }
  let bottom = MARGIN;
  const middles = layering.layers.map((vertices, depth) => {
    // Edges that go far sideways get a deeper gap, or they would run together.
    const sideways = Math.max(0, ...vertices.flatMap(({ across, before }) => before.map((other) => Math.abs(other.across - across))));
    bottom += node.height + (depth === 0 ? 0 : Math.min(GAP_DOWNWARD.least + sideways / 8, GAP_DOWNWARD.most));
    return bottom - node.height / 2;
  });
  return {
    width: layering.breadth,
    height: bottom + MARGIN,
    node,
    layering,
    heading: () => ({ x: 0, y: 1 }),
    middle: (vertex) => ({ x: vertex.across, y: middles[vertex.layer] }),
  };
}
