// Sorts a directed graph into layers, and places each layer's nodes across the flow (Sugiyama's method).

/**
 * A component, or the lane in which an edge passes a layer.
 * @typedef {object} Vertex
 * @property {number} layer
 * @property {number} size Across the flow, with its share of the gaps.
 * @property {number} across The place of its middle.
 * @property {Vertex[]} before Its neighbours in the layer before.
 * @property {Vertex[]} after
 */

/**
 * @typedef {object} Layering
 * @property {Vertex[][]} layers
 * @property {Vertex[]} nodes
 * @property {Vertex[][]} routes For each link its vertices, in the order of the layers.
 * @property {number} breadth Across the flow.
 */

/** @typedef {[from: number, to: number]} Link */

const SWEEPS = 8;
/** Sweeps times vertices, which bounds the time that a large graph takes. */
const UNTANGLING_EFFORT = 20_000;

/**
 * @param {number} count Of nodes.
 * @param {Link[]} links
 * @param {{node: number, lane: number, perLayer: number}} room
 * @returns {Layering}
 */
export function layer(count, links, room) {
  const order = flowOrder(count, links);
  // A link that closes a cycle is laid out as if it went forward.
  const forward = links.map(([a, b]) => /** @type {Link} */ (order.indexOf(a) <= order.indexOf(b) ? [a, b] : [b, a]));
  const depths = assignDepths(order, forward.filter(([a, b]) => a !== b), room.perLayer);

  /** @type {Vertex[][]} */
  const layers = Array.from({ length: Math.max(0, ...depths) + 1 }, () => []);
  /** @type {(layer: number, size: number) => Vertex} */
  const add = (layer, size) => {
    const vertex = { layer, size, across: 0, before: [], after: [] };
    layers[layer].push(vertex);
    return vertex;
  };
  const nodes = depths.map((depth) => add(depth, room.node));
  const routes = forward.map(([from, to]) => {
    const route = [nodes[from]];
    for (let depth = depths[from] + 1; depth <= depths[to]; depth++) {
      const [last, next] = [route[route.length - 1], depth === depths[to] ? nodes[to] : add(depth, room.lane)];
      last.after.push(next);
      next.before.push(last);
      route.push(next);
    }
    return route;
  });

  const breadth = Math.max(...layers.map(breadthOf));
  untangle(layers);
  straighten(layers, breadth);
  return { layers, nodes, routes, breadth };
}

/** @param {Vertex[]} vertices */
const breadthOf = (vertices) => vertices.reduce((sum, { size }) => sum + size, 0);

/**
 * The nodes with senders before readers, as far as cycles allow, and otherwise as they were added.
 * @param {number} count
 * @param {Link[]} links
 */
function flowOrder(count, links) {
  /** @type {number[]} */
  const order = [];
  const seen = new Set();
  /** @param {number} node */
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    links.filter(([from]) => from === node).reverse().forEach(([, to]) => visit(to));
    order.unshift(node);
  };
  const all = [...Array(count).keys()];
  all.filter((node) => !links.some(([, to]) => to === node)).reverse().forEach(visit);
  all.forEach(visit);
  return order;
}

/**
 * Puts each node in the first layer after its senders that has room.
 * @param {number[]} order
 * @param {Link[]} links
 * @param {number} perLayer
 */
function assignDepths(order, links, perLayer) {
  const depths = order.map(() => -1);
  /** @param {number} depth */
  const isFull = (depth) => depths.filter((other) => other === depth).length >= perLayer;
  for (const node of order) {
    let depth = Math.max(-1, ...links.filter(([, to]) => to === node).map(([from]) => depths[from])) + 1;
    while (isFull(depth)) depth++;
    depths[node] = depth;
  }
  // A source that is read late moves up to its reader, which saves a long edge.
  for (const node of order.filter((node) => !links.some(([, to]) => to === node))) {
    const readers = links.filter(([from]) => from === node).map(([, to]) => depths[to]);
    let depth = readers.length > 0 ? Math.min(...readers) - 1 : 0;
    while (depth > depths[node] && isFull(depth)) depth--;
    depths[node] = Math.max(depth, depths[node]);
  }
  return depths;
}

/**
 * @param {Vertex} vertex
 * @param {Vertex[]} neighbours
 */
function middleOf(vertex, neighbours) {
  return neighbours.length > 0 ? neighbours.reduce((sum, { across }) => sum + across, 0) / neighbours.length : vertex.across;
}

/**
 * Orders each layer by where its neighbours are, and keeps the order with the fewest crossings.
 * @param {Vertex[][]} layers
 */
function untangle(layers) {
  /** @param {Vertex[]} vertices */
  const number = (vertices) => vertices.forEach((vertex, index) => (vertex.across = (index + 0.5) / vertices.length));
  // The same numbers each time, so that a topology always looks the same.
  let seed = 1;
  const random = () => (seed = (seed * 16807) % 2147483647);
  const sweeps = Math.max(SWEEPS, Math.min(50 * SWEEPS, UNTANGLING_EFFORT / layers.flat().length));
  let best = { crossings: Infinity, layers };
  layers.forEach(number);
  for (let sweep = 0; sweep < sweeps && best.crossings > 0; sweep++) {
    if (sweep > 0 && sweep % SWEEPS === 0) {
      // Sweeps settle in an order that need not be the best, so they start again from another.
      layers.flat().forEach((vertex) => (vertex.across = random()));
      layers.forEach((vertices) => number(vertices.sort((a, b) => a.across - b.across)));
    }
    const side = sweep % 2 === 0 ? "before" : "after";
    for (const vertices of side === "before" ? layers : layers.toReversed()) {
      number(vertices.sort((a, b) => middleOf(a, a[side]) - middleOf(b, b[side])));
    }
    const crossings = layers.reduce((sum, vertices) => sum + crossingsAfter(vertices), 0);
    if (crossings < best.crossings) best = { crossings, layers: layers.map((vertices) => [...vertices]) };
  }
  best.layers.forEach((vertices, depth) => (layers[depth] = vertices));
}

/** @param {Vertex[]} vertices */
function crossingsAfter(vertices) {
  const ends = vertices.flatMap(({ after }) => after.map(({ across }) => across).sort((a, b) => a - b));
  return ends.reduce((sum, end, index) => sum + ends.slice(index).filter((later) => later < end).length, 0);
}

/**
 * Draws each vertex towards its neighbours.
 * @param {Vertex[][]} layers
 * @param {number} breadth
 */
function straighten(layers, breadth) {
  for (const vertices of layers) place(vertices, () => breadth / 2, breadth);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const side = sweep % 2 === 0 ? "before" : "after";
    for (const vertices of side === "before" ? layers : layers.toReversed()) {
      place(vertices, (vertex) => middleOf(vertex, vertex[side]), breadth);
    }
  }
}

/**
 * Puts vertices as near to their wishes as their order allows: those that would overlap move as one block.
 * @param {Vertex[]} vertices
 * @param {(vertex: Vertex) => number} wishOf
 * @param {number} breadth
 */
function place(vertices, wishOf, breadth) {
  /** A block's shift is from where it would be if the layer were packed at 0. */
  const blocks = /** @type {{shift: number, members: Vertex[]}[]} */ ([]);
  let packed = 0;
  for (const vertex of vertices) {
    let block = { shift: wishOf(vertex) - packed - vertex.size / 2, members: [vertex] };
    vertex.across = packed + vertex.size / 2;
    packed += vertex.size;
    for (let last = blocks.at(-1); last && last.shift > block.shift; last = blocks.at(-1)) {
      const members = [...last.members, ...block.members];
      const shift = (last.shift * last.members.length + block.shift * block.members.length) / members.length;
      block = { shift, members };
      blocks.pop();
    }
    blocks.push(block);
  }
  for (const { shift, members } of blocks) {
    for (const vertex of members) vertex.across += Math.max(0, Math.min(shift, breadth - packed));
  }
}
