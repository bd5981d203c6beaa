// Activate, deactivate and stop.

import { api, asFailure } from "./api.js";
import { h } from "./dom.js";
import { redraw } from "./redraw.js";

/** The status is a second old at most, so a phase that is still the same after this will stay. */
const PATIENCE_MS = 5000;

/** @typedef {"activate" | "deactivate" | "stop"} Action */

/** What was asked for and does not show yet. @type {{action: Action, phase: Api.Phase, until: number} | undefined} */
let pending;
/** @type {string | undefined} */
let refusal;
/** The start of the run that this page has stopped. @type {number | undefined} */
let stoppedRun;

/** @param {Api.Status} status */
export const wasStopped = ({ started, phase }) => started === stoppedRun || phase === "stopping" || phase === "finished";

/**
 * @param {Action} action
 * @param {Api.Status} status
 */
async function act(action, { phase, started }) {
  pending = { action, phase, until: Date.now() + PATIENCE_MS };
  refusal = undefined;
  redraw();
  try {
    await api.act(action);
    if (action === "stop") stoppedRun = started;
  } catch (error) {
    pending = undefined;
    refusal = `Could not ${action} the topology. ${asFailure(error).message}`;
  }
  redraw();
}

/**
 * It is not `disabled`, which would drop the focus.
 * @param {string} label
 * @param {boolean} isEnabled
 * @param {() => void} press
 * @param {string | false} style
 */
function button(label, isEnabled, press, style) {
  return h("button", { class: style, "aria-disabled": !isEnabled, onclick: isEnabled ? press : undefined }, label);
}

const dialog = () => /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** @param {Api.Status} status */
function confirmation(status) {
  const stop = () => {
    dialog().close();
    act("stop", status);
  };
  return h("dialog", { "aria-labelledby": "stop-title" },
    h("h2", { id: "stop-title" }, "Stop ", h("span", { class: "name" }, status.name), "?"),
    h("p", {}, "It finishes what is under way and exits. This console ends with it, and cannot start it again."),
    h("div", { class: "tools" },
      h("button", { onclick: () => dialog().close() }, "Cancel"),
      h("button", { class: "danger", onclick: stop }, "Stop the topology")));
}

/**
 * @param {Api.Status} status
 * @param {boolean} isReachable
 */
export function controls(status, isReachable) {
  const { phase } = status;
  if (pending && (pending.phase !== phase || Date.now() > pending.until)) pending = undefined;
  const isReady = isReachable && !pending && !wasStopped(status);
  const isInactive = phase === "inactive";
  const toggleLabel = pending && pending.action !== "stop"
    ? (isInactive ? "Activating…" : "Deactivating…")
    : (isInactive ? "Activate" : "Deactivate");
  return h("div", { class: "tools controls" },
    button(toggleLabel, isReady && (isInactive || phase === "active"),
      () => act(isInactive ? "activate" : "deactivate", status), isInactive && "primary"),
    button("Stop", isReady, () => dialog().showModal(), "wary"),
    confirmation(status));
}

/** Why the last action failed, if it did. */
export function controlRefusal() {
  const dismiss = () => {
    refusal = undefined;
    redraw();
  };
  return refusal && h("div", { class: "banner failing", role: "alert" },
    h("span", {}, refusal), h("button", { onclick: dismiss }, "Dismiss"));
}
