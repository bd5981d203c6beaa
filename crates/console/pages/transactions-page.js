import { api } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { badge } from "./health.js";
import { table } from "./table.js";
import { card, loaded, note, pauseButton, prose, tiles } from "./widgets.js";

/** @param {Api.Attempt} attempt */
function toneOf({ step, cause }) {
  if (step === "committed") return "healthy";
  return step === "rolled back" || cause !== null ? "failing" : "note";
}

/**
 * @param {Api.Attempt[]} rows
 * @param {Api.Status} status
 */
function attemptTable(rows, status) {
  return table({
    label: "Attempts, the newest first",
    rows,
    key: ({ id, attempt }) => `${id} ${attempt}`,
    tone: toneOf,
    stacks: true,
    columns: [
      { title: "Transaction", kind: "short", cell: ({ id }) => format.exact(id) },
      { title: "Step", kind: "short", cell: (row) => badge(toneOf(row), format.capitalized(row.step)) },
      { title: "Attempt", hint: "From 0", cell: ({ attempt }) => String(attempt) },
      { title: "Closed", hint: "When its input was closed", cell: ({ time }) => format.moment(time) },
      { title: "Took", hint: "From then until its end, or until now", cell: ({ took }) => format.duration(took) },
      { title: "Records", cell: ({ step, records }) => (step === "processing" ? null : format.exact(records)) },
      { title: "Retries", has: ({ retries }) => retries > 0, cell: ({ retries }) => format.exact(retries) },
      { title: "Cause", kind: "text", has: ({ cause }) => cause, cell: ({ cause }) => prose(cause ?? "", status) },
    ],
  });
}

/** @type {import("./routes.js").Page} */
export function transactionsPage(signal) {
  const feed = new Feed(api.transactions, 1000, signal);
  return (status) => {
    const { transactions: sums, guarantee } = status;
    if (!sums) return card("Transactions", null, note(`This topology runs ${guarantee}, which takes no transactions.`));
    return [
      card("Transactions", null, tiles([
        ["Last decided", format.exact(sums.last)],
        ["In this run", format.exact(sums.decided)],
        ["Rate", format.rate(sums.rate)],
        ["Rollbacks", format.exact(sums.rollbacks)],
        ["State written", format.bytes(sums.stored_bytes)],
        ["Storing p50", format.duration(sums.store_latency.p50)],
        ["Storing p99", format.duration(sums.store_latency.p99)],
      ])),
      card("Attempts",
        h("div", { class: "tools" },
          h("span", { class: "legend" }, "Those in flight, the latest committed, and the latest that had trouble"),
          pauseButton(feed)),
        loaded(feed, (rows) => (rows.length > 0 ? attemptTable(rows, status) : note("There has been none yet.")))),
    ];
  };
}
