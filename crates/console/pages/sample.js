// Some of the tuples that pass a component. The server samples only while it is asked to.

import { api } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { clock } from "./format.js";
import { redraw } from "./redraw.js";
import { card, choice, loaded, note } from "./widgets.js";

const MOST_ROWS = 100;

/** @typedef {{next: number | undefined, seen: number, rows: (Api.SampledTuple & {id: number})[]}} Collected */

/**
 * @param {Api.Component} component
 * @param {string[]} streams Those that it emits on.
 * @returns {[string, string][]} The usual side first.
 */
function sidesOf({ kind }, streams) {
  /** @type {[string, string][]} */
  const [emitted, received] = [["emitted", "Emitted"], ["received", "Received"]];
  if (kind === "sink") return streams.length > 0 ? [received, emitted] : [received];
  return kind === "bolt" ? [emitted, received] : [emitted];
}

/**
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function createSample(signal, name) {
  /** @type {{side?: string, stream?: string}} */
  let chosen = {};
  /** @type {Feed<Collected> | undefined} */
  let feed;
  /** Set while it runs. @type {AbortController | undefined} */
  let running;
  /** New rows would push out the ones that are being read. */
  let isScrolled = false;

  function pause() {
    running?.abort();
    running = undefined;
    redraw();
  }
  signal.addEventListener("abort", pause);

  /** @param {string} side */
  function start(side) {
    pause();
    running = new AbortController();
    isScrolled = false;
    feed = new Feed(async (collected = { next: undefined, seen: 0, rows: [] }) => {
      const { tuples, next } = await api.sample(name, { after: collected.next, side, stream: chosen.stream });
      const fresh = isScrolled ? [] : tuples.map((tuple, index) => ({ ...tuple, id: collected.seen + index }));
      return { next, seen: collected.seen + fresh.length, rows: [...fresh.reverse(), ...collected.rows].slice(0, MOST_ROWS) };
    }, 500, running.signal);
  }

  /** @param {{side: string, stream?: string}} wish */
  function choose(wish) {
    chosen = wish;
    feed = undefined;
    if (running) start(wish.side);
    redraw();
  }

  /** @param {Collected} collected */
  function list({ rows }) {
    if (rows.length === 0) return note(running ? "Waiting for a tuple…" : "No tuple passed.");
    const onscroll = (/** @type {{target: Element}} */ { target }) => (isScrolled = target.scrollTop > 0);
    return h("ol", { class: "tuples", tabindex: 0, "aria-label": "Tuples, the newest first", onscroll },
      rows.map(({ id, time, task, stream, tuple, is_cut: isCut }) => h("li", { key: id },
        h("span", { class: "aside" }, `${clock(time)} · task ${task}${stream === "default" ? "" : ` · ${stream}`}`),
        h("code", {}, tuple, isCut && h("span", { class: "aside" }, "… (cut short)")))));
  }

  /**
   * @param {Api.Component} component
   * @param {string[]} emittedStreams
   * @param {Api.Edge[]} edges
   */
  return (component, emittedStreams, edges) => {
    const sides = sidesOf(component, emittedStreams);
    const side = chosen.side ?? sides[0][0];
    const inputs = edges.filter(({ to, grouping }) => to === name && grouping !== "query");
    const streams = side === "emitted" ? emittedStreams : [...new Set(inputs.map(({ stream }) => stream))];
    /** @type {[string, string][]} */
    const streamOptions = streams.map((stream) => [stream, stream]);
    return card("Live sample",
      h("div", { class: "tools" },
        sides.length > 1 && choice("Side", sides, side, (side) => choose({ side })),
        streams.length > 1 && h("div", { key: side }, choice("Stream", [["", "All"], ...streamOptions], chosen.stream ?? "",
          (stream) => choose({ side, stream: stream || undefined }))),
        h("button", { class: "primary", onclick: running ? pause : () => start(side) }, running ? "Pause" : "Start")),
      feed ? loaded(feed, list) : note(`Shows tuples as they are ${side}, up to 100 a second of each stream.`),
      running && isScrolled && note("Held while you read. Scroll to the top to go on."));
  };
}
