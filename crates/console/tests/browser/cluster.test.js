// The pages of two nodes with credentials, on a real ZooKeeper.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, it } from "node:test";
import { promisify } from "node:util";
import { PHONE, assertNoSidewaysScroll, button, example, region, screenshot, start, useBrowser, verdict, visit } from "./harness.js";

useBrowser();

const endings = [];
const nodes = {};
let credentials, token, shared;

const run = (...args) => promisify(execFile)(example("scenes"), args, {
  env: { ...process.env, RAINBAND_CLUSTER: nodes.north?.origin, RAINBAND_CREDENTIALS: credentials },
});

async function startNode(name) {
  const { address, end } = await start("scenes", ["node", ...shared, "--name", name, "--listen", "0"], /node \S+ at (\S+)/);
  endings.unshift(end);
  nodes[name] = { origin: address, end };
}

before(async () => {
  const directory = await mkdtemp(path.join(tmpdir(), "rainband-cluster-"));
  endings.unshift(() => rm(directory, { recursive: true, force: true, maxRetries: 5 }));
  credentials = path.join(directory, "credentials");
  await run("credentials", credentials);
  token = (await readFile(path.join(credentials, "token"), "utf8")).trim();
  const zookeeper = await start("zookeeper", [], /ZooKeeper at (\S+)/);
  endings.unshift(zookeeper.end);
  const store = path.join(directory, "store");
  await mkdir(store);
  shared = ["--zookeeper", zookeeper.address, "--store", store, "--credentials", credentials];
  await Promise.all(["north", "south"].map(startNode));
});

after(async () => {
  for (const end of endings) await end();
});

/** Opens a node's pages, and gives the token. */
function enter(test, node, options, use) {
  return visit(test, node, { ignoreHTTPSErrors: true, expectedErrors: /40[14]|503|net::ERR_/, ...options }, async (page) => {
    await page.getByLabel("Token").fill(token);
    await button(page, "Open").click();
    await use(page);
  });
}

const row = (page, card, name) => region(page, card).getByRole("row").filter({ has: page.getByRole("rowheader", { name, exact: true }) });

it("shows the nodes, and a topology from its submit on, with its placement, logs and console", async (test) => {
  await enter(test, nodes.south, {}, async (page) => {
    await verdict(page, "Healthy").waitFor();
    await region(page, "Topologies").getByText("There are none.").waitFor();
    await row(page, "Nodes", "north").waitFor();
    await region(page, "Nodes").getByText("Leader").waitFor();

    await run("submit", "--workers", "2", "--node", "south", "--", "marked-up");
    await row(page, "Topologies", "weather-words").getByText("Active").waitFor();
    await screenshot(page, "cluster");

    await region(page, "Topologies").getByRole("link", { name: "weather-words", exact: true }).click();
    for (const text of ["north", "south", "counts", "<b>split</b>"]) await region(page, "Placement").getByText(text).first().waitFor();
    await region(page, "Logs").getByText("<img src=x onerror=").nth(1).waitFor();
    await screenshot(page, "cluster-topology");

    await page.getByRole("link", { name: "Console of weather-words" }).click();
    await page.waitForURL(/\/topologies\/weather-words\/$/);
    await region(page, "Topology").waitFor();
    await page.getByRole("link", { name: "Functions" }).click();
    await page.getByLabel("Argument").fill("nowhere");
    await button(page, "Call").click();
    await page.locator("pre").getByText("[[0]]").waitFor();
    await page.setViewportSize(PHONE);
    await assertNoSidewaysScroll(page);
    await screenshot(page, "cluster-console-phone");
    await button(page, "Deactivate").click();
    await button(page, "Activate").waitFor();
    await page.getByRole("link", { name: "Cluster" }).click();
    await row(page, "Topologies", "weather-words").getByText("Inactive").waitFor();
    await run("activate", "weather-words");
  });
});

it("shows a group's members with their status as text, until they die", async (test) => {
  const join = async (...args) => {
    const { end } = await start("member", [shared[1], credentials, ...args], /(joined)/);
    endings.unshift(end);
    return end;
  };
  const markup = `<img src=x onerror="window.hacked=1">`;
  const [, endSick] = await Promise.all([join("well", "120"), join("sick", "<b>0</b>", markup)]);
  await enter(test, nodes.south, { viewport: PHONE }, async (page) => {
    for (const [name, texts] of [["well", ["Healthy", "120"]], ["sick", ["Failing", "<b>0</b>", markup]]]) {
      for (const text of texts) await row(page, "Group doors", name).getByText(text).waitFor();
    }
    await assertNoSidewaysScroll(page);
    await screenshot(page, "cluster-groups-phone");
    assert.match((await run("nodes")).stdout, /doors +well +connections 120/);

    await endSick();
    await row(page, "Group doors", "sick").waitFor({ state: "detached" });
    assert.ok(await row(page, "Group doors", "well").isVisible());
  });
});

it("fits a phone, shows trouble as text, and says when its node is gone", async (test) => {
  await assert.rejects(run("upgrade", "weather-words", "--", "unable"), /window\.hacked/);
  await enter(test, nodes.south, { viewport: PHONE }, async (page) => {
    await region(page, "Topologies").getByText("<img src=x onerror=").waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "cluster-phone");
    await region(page, "Topologies").getByRole("link", { name: "weather-words", exact: true }).click();
    await region(page, "Logs").getByText("<img src=x onerror=").first().waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "cluster-topology-phone");

    await nodes.south.end();
    await page.getByRole("alert").getByText("This node does not answer").waitFor();
    assert.ok(await region(page, "Placement").isVisible());
  });
});

it("lets a call wait for its topology, whose first worker is pinned to the node that is gone", async (test) => {
  await enter(test, nodes.north, {}, async (page) => {
    await row(page, "Topologies", "weather-words").getByText("waits for that node").waitFor();
    const call = (route, headers = { Authorization: `Bearer ${token}` }) => page.request.get(`${nodes.north.origin}/${route}`, { headers });
    for (const [route, status] of [["drpc/words/rain?timeout=0.1", 504], ["drpc/other", 404], ["topologies/weather-words/metrics", 503]]) {
      assert.equal((await call(route)).status(), status, route);
      assert.equal((await call(route, {})).status(), 401, route);
    }
    const [answer] = await Promise.all([call("drpc/words/nowhere?timeout=40"), startNode("south")]);
    assert.equal(await answer.text(), "[[0]]");
  });
});
