// The pages of a cluster, which any of its nodes serves.

import { api } from "./api.js";
import { clusterPage } from "./cluster-page.js";
import { summary } from "./cluster-status.js";
import { h } from "./dom.js";
import { frame, unanswered } from "./frame.js";
import { mount } from "./mount.js";
import { placementPage } from "./placement-page.js";
import { href } from "./routes.js";

/**
 * @param {Api.Cluster} cluster
 * @param {import("./frame.js").Connection} connection
 */
function standing(cluster, { failure }) {
  if (!failure) return summary(cluster);
  return unanswered(failure, { tone: "stalled", word: "No answer", advice: "This node does not answer; any other has the same pages." });
}

mount({
  load: api.cluster,
  home: clusterPage,
  pages: new Map([["topologies", placementPage]]),
  shell: (cluster, connection, page, content) => frame({
    name: "Cluster",
    standing: standing(cluster, connection),
    connection,
    navigation: h("a", { href: href(""), "aria-current": page === "" && "page" }, "Overview"),
    facts: [`As ${cluster.node} sees it`],
  }, content),
  title: (cluster, connection) => `${standing(cluster, connection).word} · Cluster`,
});
