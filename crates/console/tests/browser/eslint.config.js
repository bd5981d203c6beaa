// It is run from the crate's directory, since ESLint reads nothing above where it runs.

import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc", "write"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-len": ["error", 140],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["pages/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property, message: "Users' text must stay text." }))],
    },
  },
  {
    files: ["tests/browser/*.js"],
    // Some of their functions run in the page.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
