import { NOT_FOUND, api, asFailure } from "./api.js";
import { h } from "./dom.js";
import { exact } from "./format.js";
import { redraw } from "./redraw.js";
import { card, lineForm, note, problem } from "./widgets.js";

/** @param {Api.StateValue} found */
function shown({ key, value, transaction }) {
  return h("div", { class: "answer" },
    h("p", { class: "aside" }, "Key ", h("code", {}, JSON.stringify(key)),
      transaction !== null && `, as of transaction ${exact(transaction)}`),
    h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2)));
}

/** @param {string} name Of a component whose state can be read by key. */
export function createStateLookUp(name) {
  /** @type {import("./dom.js").Content} */
  let answer;
  let asked = 0;

  /** @param {string} key */
  async function lookUp(key) {
    const turn = ++asked;
    const outcome = await api.state(name, key).then(shown, (error) => {
      const { status, message } = asFailure(error);
      return status === NOT_FOUND ? note("The key ", h("code", {}, key), " has no value.") : problem(message);
    });
    if (turn !== asked) return;
    answer = h("div", { key: turn }, outcome);
    redraw();
  }

  return () => card("State", null,
    lineForm({ label: "Key", action: "Look up", input: { placeholder: "Text, a number or JSON" } }, lookUp),
    h("div", { role: "status" }, answer));
}
