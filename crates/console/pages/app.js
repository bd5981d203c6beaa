// Polls the status, and shows the page that the address names.

import { UNAUTHORIZED, api, hasToken, setToken } from "./api.js";
import { componentPage } from "./component-page.js";
import { h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { functionsPage } from "./functions-page.js";
import { tokenForm, waiting } from "./gate.js";
import { DEAD_LETTERS, ERRORS, mishapPage } from "./mishaps.js";
import { overviewPage } from "./overview-page.js";
import { drawWith, redraw } from "./redraw.js";
import { currentRoute } from "./routes.js";
import { shell, standing } from "./shell.js";
import { transactionsPage } from "./transactions-page.js";

const PAGES = new Map([
  ["", overviewPage],
  ["components", componentPage],
  ["transactions", transactionsPage],
  [ERRORS.page, mishapPage(ERRORS)],
  [DEAD_LETTERS.page, mishapPage(DEAD_LETTERS)],
  ["functions", functionsPage],
]);

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
/** It is as wide as a page, and is there before any. */
const ruler = /** @type {HTMLElement} */ (document.getElementById("ruler"));
let width = ruler.clientWidth;

/** @type {{key: string, page: string, view: import("./routes.js").View, life: AbortController} | undefined} */
let open;
let polling = new AbortController();
let feed = new Feed(api.status, 1000, polling.signal);

function openPage() {
  const { page, name } = currentRoute();
  const life = new AbortController();
  const view = (PAGES.get(page) ?? overviewPage)(life.signal, name);
  return { key: location.hash, page: PAGES.has(page) ? page : "", view, life };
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
  feed = new Feed(api.status, 1000, polling.signal);
}

function draw() {
  const { value: status, failure } = feed;
  let title = "Rainband";
  if (failure?.status === UNAUTHORIZED) {
    // Asking again with the same token is of no use.
    polling.abort();
    closePage();
    patch(root, [tokenForm(hasToken(), tryToken)]);
  } else if (status) {
    open ??= openPage();
    patch(root, shell(status, feed, open.page, h("div", { key: open.key, class: "page" }, open.view(status, width))));
    title = `${standing(status, feed).word} · ${status.name} · Rainband`;
  } else if (failure) {
    patch(root, [waiting(failure)]);
  }
  if (document.title !== title) document.title = title;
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
