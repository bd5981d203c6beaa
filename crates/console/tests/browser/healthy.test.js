import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  MARKUP, PHONE, assertNoSidewaysScroll, button, nextUpdate, region, screenshot, until, useBrowser, useScene, verdict, visit,
} from "./harness.js";

useBrowser();

/** Presses Tab until `target` has the focus. */
async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await hasFocus(target)); presses++) {
    assert.ok(presses < 100, `Tab does not reach ${target}`);
    await page.keyboard.press("Tab");
  }
}

const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);
const node = (page, name) => region(page, "Topology").getByRole("link", { name: new RegExp(`^${name},`) });

/** The count of `the` is there once a transaction with it has been committed. */
const untilCounted = (scene) => until("`the` is counted", async () =>
  (await fetch(`${scene.origin}/api/components/counts/state?key=the`)).ok);

describe("a healthy topology", () => {
  const scene = useScene("healthy");

  it("says so, and shows its graph, figures and charts", (test) => visit(test, scene, {}, async (page) => {
    await verdict(page, "Healthy").waitFor();
    const { components, edges } = await scene.status();
    assert.equal(await region(page, "Topology").getByRole("link").count(), components.length);
    assert.equal(await page.locator(".edge").count(), edges.length);
    assert.notEqual(await page.locator(".edge.query path").evaluate((path) => getComputedStyle(path).strokeDasharray), "none");
    await page.locator(".rate", { hasText: /^[1-9].*\/s$/ }).first().waitFor();
    const table = region(page, "Components");
    await table.getByRole("row", { name: /^counts .* keys/ }).waitFor();
    assert.equal(await table.getByRole("columnheader", { name: "Panics" }).count(), 0);
    await page.getByRole("slider", { name: "Input" }).waitFor();
    const request = page.waitForRequest(/api\/history\?seconds=3600$/);
    await button(page, "1 hour").click();
    await request;
    await screenshot(page, "healthy");
  }));

  it("samples tuples as text, until it is paused", (test) => visit(test, scene, { hash: "#/components/split" }, async (page) => {
    const sample = region(page, "Live sample");
    await sample.getByLabel("Side").selectOption("received");
    await button(sample, "Start").click();
    await sample.getByText(MARKUP).first().waitFor();
    assert.equal(await page.locator("main img").count(), 0);
    await button(sample, "Pause").click();
    await button(sample, "Start").waitFor();
    const paused = await sample.getByRole("list").textContent();
    await nextUpdate(page);
    assert.equal(await sample.getByRole("list").textContent(), paused);
    await screenshot(page, "sample");
  }));

  it("shows the hottest key, and looks up state", (test) =>
    visit(test, scene, { hash: "#/components/counts", expectedErrors: /404/ }, async (page) => {
      await region(page, "Hottest keys").locator("tbody tr:first-child", { hasText: '"the"' }).waitFor();
      await untilCounted(scene);
      const state = region(page, "State");
      await state.getByLabel("Key").fill("no such & <b>word</b>");
      await button(state, "Look up").click();
      await state.getByText("The key no such & <b>word</b> has no value.").waitFor();
      await state.getByLabel("Key").fill("the");
      await button(state, "Look up").click();
      assert.match(await state.locator("pre").textContent(), /^[1-9]\d*$/);
      await screenshot(page, "component");
    }));

  it("lists transactions, and holds the list still when asked", (test) => visit(test, scene, { hash: "#/transactions" }, async (page) => {
    const attempts = region(page, "Attempts");
    await attempts.getByText("Committed", { exact: true }).first().waitFor();
    await button(attempts, "Pause").click();
    await button(attempts, "Resume").waitFor();
    const held = await attempts.getByRole("table").textContent();
    await nextUpdate(page);
    assert.equal(await attempts.getByRole("table").textContent(), held);
    await button(attempts, "Resume").click();
    await until("the list moves on", async () => (await attempts.getByRole("table").textContent()) !== held);
  }));

  it("calls a function", (test) => visit(test, scene, { hash: "#/functions" }, async (page) => {
    await untilCounted(scene);
    await region(page, "words").getByLabel("Argument").fill("the");
    await button(page, "Call").click();
    assert.match(await page.locator("pre").textContent(), /^\[\[[1-9]\d*\]\]$/);
    await screenshot(page, "function");
  }));

  it("works by keyboard, and updates leave the user's place alone", (test) => visit(test, scene, {}, async (page) => {
    await tabTo(page, node(page, "counts"));
    await nextUpdate(page);
    await page.keyboard.press("Enter");

    const chart = page.getByRole("slider", { name: "Throughput" });
    await tabTo(page, chart);
    await chart.locator(".picked").waitFor();
    const latest = await chart.getAttribute("aria-valuetext");
    assert.match(latest, /\/s at \d\d:\d\d:\d\d$/);
    await page.keyboard.press("Home");
    await until("the read-out moves", async () => (await chart.getAttribute("aria-valuetext")) !== latest);

    const key = region(page, "State").getByLabel("Key");
    await untilCounted(scene);
    await tabTo(page, key);
    await page.keyboard.type("th");
    await nextUpdate(page);
    await page.keyboard.type("e\n");
    await region(page, "State").locator("pre").waitFor();
    assert.equal(await key.inputValue(), "the");
    assert.ok(await hasFocus(key));
  }));

  it("keeps a selection in a figure that changes, and the scroll positions", (test) =>
    visit(test, scene, { viewport: PHONE }, async (page) => {
      const table = page.getByRole("group", { name: "Figures of the components" });
      await page.getByRole("slider", { name: "Input" }).waitFor();
      await table.evaluate((box) => (box.scrollLeft = 40));
      const selected = await region(page, "Verdict").locator("dd").last().evaluate((uptime) => {
        getSelection().setBaseAndExtent(uptime.firstChild, 0, uptime.firstChild, uptime.firstChild.length);
        scrollTo(0, 60);
        return getSelection().toString();
      });
      assert.match(selected, /^\d.* s$/);
      await nextUpdate(page);
      await nextUpdate(page);
      assert.deepEqual(await table.evaluate((box) => [getSelection().toString(), box.scrollLeft, scrollY]), [selected, 40, 60]);
    }));

  it("fits a phone, from top to bottom", (test) => visit(test, scene, { viewport: PHONE }, async (page) => {
    const [first, last] = [await node(page, "sentences").boundingBox(), await node(page, "store").boundingBox()];
    assert.ok(last.y > first.y + 2 * first.height);
    await page.getByRole("slider", { name: "Input" }).waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "phone");
    await node(page, "counts").click();
    await region(page, "Hottest keys").waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "phone-component");
    await page.getByRole("link", { name: "Transactions" }).click();
    await page.getByText("Committed", { exact: true }).first().waitFor();
    await assertNoSidewaysScroll(page);
  }));

  it("works behind a proxy's prefix", (test) => visit(test, scene, {}, async (page) => {
    const outside = [];
    await page.route("**/*", async (route) => {
      const url = route.request().url();
      if (!url.startsWith(`${scene.origin}/prefix/`) && route.request().frame().url().includes("/prefix/")) outside.push(url);
      await route.continue({ url: url.replace("/prefix/", "/") });
    });
    await page.goto(`${scene.origin}/prefix/#/components/counts`);
    await region(page, "Tasks").getByRole("table").waitFor();
    assert.deepEqual(outside, []);
  }));
});
