// Polls what all pages of a site show, asks for the token, and shows the page that the address names.

import { UNAUTHORIZED, hasToken, setToken } from "./api.js";
import { h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { tokenForm, waiting } from "./gate.js";
import { drawWith, redraw } from "./redraw.js";
import { currentRoute } from "./routes.js";

/** @typedef {import("./dom.js").Content} Content */

/**
 * @template T
 * @typedef {(signal: AbortSignal, name: string | undefined) => (value: T, width: number) => Content} Page
 */

const INTERVAL_MS = 1000;

/**
 * @template T
 * @param {object} site
 * @param {() => Promise<T>} site.load
 * @param {Page<T>} site.home
 * @param {Map<string, Page<T>>} site.pages The others.
 * @param {(value: T, feed: Feed<T>, page: string, content: Content) => Content[]} site.shell
 * @param {(value: T, feed: Feed<T>) => string} site.title
 */
export function mount({ load, home, pages, shell, title }) {
  const root = /** @type {HTMLElement} */ (document.getElementById("app"));
  /** It is as wide as a page, and is there before any. */
  const ruler = /** @type {HTMLElement} */ (document.getElementById("ruler"));
  let width = ruler.clientWidth;

  /** @type {ReturnType<typeof openPage> | undefined} */
  let open;
  let polling = new AbortController();
  let feed = new Feed(load, INTERVAL_MS, polling.signal);

  function openPage() {
    const { page, name } = currentRoute();
    const life = new AbortController();
    const view = (pages.get(page) ?? home)(life.signal, name);
    return { key: location.hash, page: pages.has(page) ? page : "", view, life };
  }

  function closePage() {
    open?.life.abort();
    open = undefined;
  }

  /** @param {string} token */
  function tryToken(token) {
    setToken(token);
    polling.abort();
    polling = new AbortController();
    feed = new Feed(load, INTERVAL_MS, polling.signal);
  }

  function draw() {
    const { value, failure } = feed;
    let words = "Rainband";
    if (failure?.status === UNAUTHORIZED) {
      // Asking again with the same token is of no use.
      polling.abort();
      closePage();
      patch(root, [tokenForm(hasToken(), tryToken)]);
    } else if (value) {
      open ??= openPage();
      patch(root, shell(value, feed, open.page, h("div", { key: open.key, class: "page" }, open.view(value, width))));
      words = `${title(value, feed)} · Rainband`;
    } else if (failure) {
      patch(root, [waiting(failure)]);
    }
    if (document.title !== words) document.title = words;
  }

  drawWith(draw);
  history.replaceState("visited", "");

  // It is drawn at once, so that going back finds a page in which to restore the scroll position.
  addEventListener("popstate", () => {
    closePage();
    draw();
    document.querySelector("main")?.focus({ preventScroll: true });
    if (history.state === null) scrollTo(0, 0);
    history.replaceState("visited", "");
  });

  new ResizeObserver(() => {
    width = ruler.clientWidth;
    redraw();
  }).observe(ruler);
}
