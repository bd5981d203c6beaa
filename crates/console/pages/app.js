// The console of one topology.

import { api } from "./api.js";
import { componentPage } from "./component-page.js";
import { functionsPage } from "./functions-page.js";
import { DEAD_LETTERS, ERRORS, mishapPage } from "./mishaps.js";
import { mount } from "./mount.js";
import { overviewPage } from "./overview-page.js";
import { shell, standing } from "./shell.js";
import { transactionsPage } from "./transactions-page.js";

mount({
  load: api.status,
  home: overviewPage,
  pages: new Map([
    ["components", componentPage],
    ["transactions", transactionsPage],
    [ERRORS.page, mishapPage(ERRORS)],
    [DEAD_LETTERS.page, mishapPage(DEAD_LETTERS)],
    ["functions", functionsPage],
  ]),
  shell,
  title: (status, feed) => `${standing(status, feed).word} · ${status.name}`,
});
