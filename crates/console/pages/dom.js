// Pages describe themselves anew at every update, and `patch` changes only what differs. So focus,
// selection, scroll positions and typed text survive, and a string can only ever become text.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */
/** @typedef {{tag: string, props: Props, children: Content[]}} Shape */
/** @typedef {Shape | string | false | null | undefined | ContentList} Content */
/** @typedef {Content[]} ContentList */

const SVG = "http://www.w3.org/2000/svg";

/** What identifies each node among its siblings. @type {WeakMap<Node, string>} */
const slots = new WeakMap();
/** @type {WeakMap<Element, Props>} */
const appliedProps = new WeakMap();

/**
 * Describes an element. Props are attributes, but for `on…` handlers and `key`, which identifies
 * an element whose place among its siblings may change.
 * @param {string} tag
 * @param {Props} [props]
 * @param {Content[]} children
 * @returns {Shape}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children };
}

/**
 * Makes the children of `parent` match `content`.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function patch(parent, content) {
  const selection = getSelection();
  const ends = selection && !selection.isCollapsed ? [selection.anchorNode, selection.focusNode] : [];
  patchChildren(parent, content, (node) => ends.some((end) => node.contains(end)));
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 * @param {(node: Node) => boolean} isSelected
 */
function patchChildren(parent, content, isSelected) {
  const unused = new Map([...parent.childNodes].map((node) => [slots.get(node), node]));
  const wanted = [];
  for (const [slot, shape] of flatten(content, "", new Map())) {
    const node = unused.get(slot) ?? create(shape, parent);
    unused.delete(slot);
    slots.set(node, slot);
    wanted.push(node);
    if (typeof shape !== "string") {
      patchProps(/** @type {Element} */ (node), shape.props);
      patchChildren(/** @type {Element} */ (node), shape.children, isSelected);
    } else if (node.nodeValue !== shape && !isSelected(node)) {
      node.nodeValue = shape;
    }
  }
  for (const node of unused.values()) {
    const isRowBeingCopied = ["TR", "LI"].includes(node.nodeName) && isSelected(node);
    if (!isRowBeingCopied) remove(node, parent);
  }
  arrange(parent, wanted, isSelected);
}

/**
 * Gives each shape a slot. Absent content keeps its index, so its siblings keep their slots.
 * @param {Content[]} content
 * @param {string} path
 * @param {Map<string, Shape | string>} shapes
 */
function flatten(content, path, shapes) {
  content.forEach((shape, index) => {
    if (Array.isArray(shape)) {
      flatten(shape, `${path}${index}.`, shapes);
    } else if (shape && typeof shape === "string") {
      shapes.set(`${path}${index}`, shape);
    } else if (shape && typeof shape === "object") {
      let slot = `${path}${shape.tag}:${shape.props.key ?? index}`;
      while (shapes.has(slot)) slot += "+";
      shapes.set(slot, shape);
    }
  });
  return shapes;
}

/**
 * @param {Shape | string} shape
 * @param {Element} parent
 * @returns {ChildNode}
 */
function create(shape, parent) {
  if (typeof shape === "string") return document.createTextNode(shape);
  return document.createElementNS(shape.tag === "svg" ? SVG : parent.namespaceURI, shape.tag);
}

/**
 * @param {Element} element
 * @param {Props} props
 */
function patchProps(element, props) {
  const old = appliedProps.get(element) ?? {};
  for (const name in { ...old, ...props }) {
    const value = props[name];
    if (name === "key" || value === old[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, typeof value === "function" ? withoutResult(value) : null);
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  appliedProps.set(element, props);
}

/**
 * A handler that happened to return false would cancel its event.
 * @param {(event: Event) => unknown} handler
 */
const withoutResult = (handler) => (/** @type {Event} */ event) => void handler(event);

/**
 * @param {ChildNode} node
 * @param {Element} parent
 */
function remove(node, parent) {
  if (node.contains(document.activeElement)) {
    // Or the keyboard would be back at the top of the page.
    /** @type {HTMLElement | null} */ (parent.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
  node.remove();
}

/**
 * Puts nodes in order. Moving a node drops its focus and selection, so the others move around it.
 * @param {Element} parent
 * @param {ChildNode[]} wanted
 * @param {(node: Node) => boolean} isSelected
 */
function arrange(parent, wanted, isSelected) {
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next || node.contains(document.activeElement) || isSelected(node)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
