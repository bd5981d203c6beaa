// The small parts that pages share.

import { h } from "./dom.js";
import { percent } from "./format.js";
import { redraw } from "./redraw.js";
import { href } from "./routes.js";

/** @typedef {import("./dom.js").Content} Content */

/**
 * @param {string} title
 * @param {Content} tools Shown beside the title.
 * @param {Content[]} body
 */
export function card(title, tools, ...body) {
  return h("section", { key: title, class: "card", "aria-label": title, tabindex: -1 },
    h("div", { class: "card-head" }, h("h2", {}, title), tools),
    body);
}

/** @param {Content[]} words */
export const note = (...words) => h("p", { class: "note-line" }, words);

/** @param {string} message */
export const problem = (message) => h("p", { class: "note-line problem", role: "alert" }, message);

/**
 * Shows a feed's latest value, and why there is no newer one.
 * @template T
 * @param {import("./feed.js").Feed<T>} feed
 * @param {(value: T) => Content} show
 * @returns {Content}
 */
export function loaded({ value, failure }, show) {
  // That the server is gone is said once, for the whole page.
  const refusal = failure && failure.status !== 0 && problem(failure.message);
  return [refusal, value === undefined ? !refusal && note("Loading…") : show(value)];
}

/**
 * For a list that moves too fast to be read.
 * @template T
 * @param {import("./feed.js").Feed<T>} feed
 */
export function pauseButton(feed) {
  const onclick = () => {
    feed.isPaused = !feed.isPaused;
    feed.refresh();
    redraw();
  };
  return h("button", { onclick }, feed.isPaused ? "Resume" : "Pause");
}

/** @param {string} name */
export const componentLink = (name) => h("a", { class: "name", href: href("components", name) }, name);

/**
 * A name that may be of something else than a component, such as the state's store.
 * @param {string} name
 * @param {Api.Status} status
 */
export function linkIfComponent(name, status) {
  return status.components.some((component) => component.name === name) ? componentLink(name) : name;
}

/**
 * A sentence of the server's, with the names between backticks as code.
 * @param {string} sentence
 * @param {Api.Status} [status] With it, the names of components are links.
 */
export function prose(sentence, status) {
  return sentence.split(/`([^`]+)`/)
    .map((part, index) => (index % 2 === 0 ? part : h("code", {}, status ? linkIfComponent(part, status) : part)));
}

/** @param {number} share */
export function meter(share) {
  return h("span", { class: "meter" },
    h("svg", { "aria-hidden": true }, h("rect", { width: `${Math.round(Math.min(share, 1) * 100)}%`, height: "100%" })),
    h("span", {}, percent(share)));
}

/** @param {([label: string, value: Content] | false | null)[]} figures */
export function tiles(figures) {
  return h("dl", { class: "tiles" }, figures.map((figure) =>
    figure && h("div", { key: figure[0] }, h("dt", {}, figure[0]), h("dd", {}, figure[1]))));
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function choice(label, options, chosen, choose) {
  return h("label", { class: "choice" }, h("span", {}, label),
    h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) },
      options.map(([value, text]) => h("option", { key: value, value, selected: value === chosen }, text))));
}

/**
 * A form with one line of text. The text belongs to the browser, so that no update can touch it.
 * @param {{label: string, action: string, input?: import("./dom.js").Props}} words
 * @param {(text: string) => void} submit
 */
export function lineForm({ label, action, input }, submit) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit(String(new FormData(event.target).get("line")));
  };
  return h("form", { class: "line-form", onsubmit },
    h("label", {}, h("span", {}, label),
      h("input", { name: "line", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...input })),
    h("button", { class: "primary" }, action));
}
