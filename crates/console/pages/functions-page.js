import { api, asFailure } from "./api.js";
import { h } from "./dom.js";
import { clock, duration } from "./format.js";
import { badge } from "./health.js";
import { redraw } from "./redraw.js";
import { card, lineForm, note } from "./widgets.js";

const MOST_CALLS = 5;

/** @typedef {{id: number, argument: string, time: number, took?: number, result?: string, failure?: import("./api.js").Failure}} Call */

/** @param {Call} call */
function shown({ id, argument, time, took, result, failure }) {
  return h("li", { key: id, class: "answer" },
    h("p", { class: "aside" },
      argument === "" ? "With no argument" : ["For ", h("code", {}, argument)],
      ` at ${clock(time)}`, took === undefined ? ", waiting…" : `, in ${duration(took)}`),
    result !== undefined && h("pre", { tabindex: 0 }, result),
    failure && h("p", {}, badge("failing", failure.status === 0 ? "No answer" : `Error ${failure.status}`), " ", failure.message));
}

/** @type {import("./routes.js").Page} */
export function functionsPage() {
  /** The latest of each function, the newest first. @type {Map<string, Call[]>} */
  const calls = new Map();
  let made = 0;

  /**
   * @param {string} name
   * @param {string} argument
   */
  async function make(name, argument) {
    /** @type {Call} */
    const call = { id: made++, argument, time: Date.now() };
    calls.set(name, [call, ...(calls.get(name) ?? [])].slice(0, MOST_CALLS));
    redraw();
    const start = performance.now();
    try {
      call.result = await api.call(name, argument);
    } catch (error) {
      call.failure = asFailure(error);
    }
    call.took = (performance.now() - start) / 1000;
    redraw();
  }

  return ({ functions }) => {
    if (functions.length === 0) return card("Functions", null, note("This topology has no functions."));
    return functions.map((name) => card(name, h("code", { class: "legend" }, `POST drpc/${encodeURIComponent(name)}`),
      lineForm({ label: "Argument", action: "Call" }, (argument) => make(name, argument)),
      h("ol", { "aria-live": "polite", "aria-label": "Calls, the newest first" }, calls.get(name)?.map(shown))));
  };
}
