// Errors and dead letters: each as a page, and in short on a component's page.

import { api } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { count, moment } from "./format.js";
import { href } from "./routes.js";
import { table } from "./table.js";
import { card, choice, linkIfComponent, loaded, note, pauseButton } from "./widgets.js";

/** @typedef {{time: number, component: string, task: number}} Mishap */

/**
 * @template {Mishap} Row
 * @typedef {object} Listing
 * @property {string} title
 * @property {string} page
 * @property {string} none
 * @property {(component?: string) => Promise<Row[]>} load
 * @property {(row: Row) => string} key
 * @property {import("./table.js").Column<Row>[]} columns
 */

const INTERVAL_MS = 2000;
const MOST_RECENT = 5;

/** @type {Listing<Api.Incident>} */
export const ERRORS = {
  title: "Errors",
  page: "errors",
  none: "There has been no error in this run.",
  load: api.errors,
  key: ({ component, task, message }) => JSON.stringify([component, task, message]),
  columns: [
    { title: "Times", hint: "How often in a row", cell: ({ times }) => count(times) },
    { title: "Error", kind: "text", cell: ({ message }) => message },
  ],
};

/** @type {Listing<Api.DeadLetter>} */
export const DEAD_LETTERS = {
  title: "Dead letters",
  page: "dead-letters",
  none: "No record has been rejected in this run.",
  load: api.deadLetters,
  key: ({ time, component, content }) => JSON.stringify([time, component, content]),
  columns: [
    { title: "Cause", kind: "text", cell: ({ cause }) => cause },
    { title: "Record", kind: "data", cell: ({ content }) => content },
  ],
};

/**
 * @template {Mishap} Row
 * @param {Listing<Row>} listing
 * @param {Row[]} rows
 * @param {Api.Status} status
 * @param {boolean} namesComponent
 */
function mishapTable({ title, key, columns }, rows, status, namesComponent) {
  /** @type {import("./table.js").Column<Row>[]} */
  const origin = [
    { title: "Time", kind: "short", cell: ({ time }) => moment(time) },
    { title: "Component", kind: "short", has: () => namesComponent, cell: ({ component }) => linkIfComponent(component, status) },
    { title: "Task", cell: ({ task }) => String(task) },
  ];
  return table({ label: `${title}, the newest first`, columns: [...origin, ...columns], rows, key, stacks: true });
}

/**
 * The latest few of one component, or nothing if it has none.
 * @template {Mishap} Row
 * @param {Listing<Row>} listing
 * @param {AbortSignal} signal
 * @param {string} component
 */
export function createRecent(listing, signal, component) {
  const feed = new Feed(() => listing.load(component), INTERVAL_MS, signal);
  /** @param {Api.Status} status */
  return (status) => feed.value && feed.value.length > 0 && card(listing.title,
    feed.value.length > MOST_RECENT && h("a", { href: href(listing.page, component) }, `See the latest ${feed.value.length}`),
    loaded(feed, (rows) => mishapTable(listing, rows.slice(0, MOST_RECENT), status, false)));
}

/**
 * @template {Mishap} Row
 * @param {Listing<Row>} listing
 * @returns {import("./routes.js").Page}
 */
export function mishapPage(listing) {
  return (signal, component) => {
    const feed = new Feed(() => listing.load(component), INTERVAL_MS, signal);
    /** @param {string} name */
    const narrow = (name) => {
      component = name || undefined;
      feed.isPaused = false;
      history.replaceState(history.state, "", href(listing.page, component));
      feed.refresh();
    };
    return (status) => {
      /** @type {[string, string][]} */
      const names = status.components.map(({ name }) => [name, name]);
      return card(listing.title,
        h("div", { class: "tools" },
          choice("Component", [["", "All"], ...names], component ?? "", narrow),
          pauseButton(feed)),
        loaded(feed, (rows) => (rows.length > 0
          ? mishapTable(listing, rows, status, true)
          : note(component === undefined ? listing.none : "This component has none."))));
    };
  };
}
