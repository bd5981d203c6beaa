// How a cluster and its topologies are doing, in a tone and in words.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { badge } from "./health.js";

/** @type {Record<Api.TopologyStatus, import("./health.js").Tone>} */
const TONES = {
  starting: "note",
  active: "healthy",
  inactive: "idle",
  upgrading: "note",
  failed: "failing",
  finished: "idle",
  stopping: "note",
};

/** @param {Api.Topology} topology */
export const toneOf = ({ status }) => TONES[status];

/** @param {Api.Topology} topology */
export const statusBadge = (topology) => badge(toneOf(topology), capitalized(topology.status));

/** @param {Api.Topology} topology */
export const taskCount = ({ parallelism }) => Object.values(parallelism).reduce((sum, tasks) => sum + tasks, 0);

/** @param {Api.Topology} topology */
export function consoleLink({ name, status }) {
  const href = `topologies/${encodeURIComponent(name)}/`;
  return status !== "finished" && h("a", { href, "aria-label": `Console of ${name}` }, "Console");
}

/**
 * @param {Api.Cluster} cluster
 * @returns {{tone: import("./health.js").Tone, word: string, detail: string}}
 */
export function summary({ is_current, leader, topologies }) {
  if (!is_current) {
    return { tone: "stalled", word: "Out of touch", detail: "This node does not reach ZooKeeper, and shows what it last saw." };
  }
  const failed = topologies.filter(({ status }) => status === "failed").length;
  if (failed > 0) {
    const subject = failed === 1 ? "A topology has" : `${failed} topologies have`;
    return { tone: "failing", word: "Failing", detail: `${subject} a worker that cannot run.` };
  }
  if (leader === null) {
    return { tone: "slow", word: "No leader", detail: "Topologies carry on, and nothing is scheduled until a node leads." };
  }
  return { tone: "healthy", word: "Healthy", detail: `The leader is ${leader}.` };
}
