// What is shown in place of the pages, until there is a status.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { lineForm, problem } from "./widgets.js";

/** @param {import("./dom.js").Content[]} body */
function gate(...body) {
  return h("main", { key: "gate", class: "card gate" },
    h("img", { src: "pages/icon.svg", alt: "", width: 40, height: 40 }),
    h("h1", {}, "Rainband console"),
    body);
}

/** @param {import("./api.js").Failure} failure */
export function waiting(failure) {
  return gate(h("p", { role: "alert" }, `${capitalized(failure.message).replace(/\.?$/, ".")} Trying again…`));
}

/**
 * @param {boolean} wasRefused
 * @param {(token: string) => void} submit
 */
export function tokenForm(wasRefused, submit) {
  const input = {
    type: "password",
    autocomplete: "current-password",
    autofocus: true,
    required: true,
    // Anything else cannot be sent in a header.
    pattern: "[ -~]+",
    title: "A token has only ASCII characters.",
  };
  return gate(
    h("p", {}, "This console needs its token, which is kept until you close the tab."),
    lineForm({ label: "Token", action: "Open", input }, (token) => submit(token.trim())),
    wasRefused && problem("That token was not accepted."));
}
