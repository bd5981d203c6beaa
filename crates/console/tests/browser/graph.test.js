import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { DESKTOP, PHONE, assertNoSidewaysScroll, region, screenshot, useBrowser, useScene, visit } from "./harness.js";

useBrowser();

/** Runs in the page: what overlaps, is too small, sticks out of its box, or passes under a node. */
function flaws() {
  const found = [];
  const nodes = [...document.querySelectorAll(".node")].map((node) => ({
    name: node.querySelector("title").textContent,
    box: node.querySelector(".box").getBoundingClientRect(),
    text: node.querySelector(".node-name").getBoundingClientRect(),
  }));
  const rates = [...document.querySelectorAll(".rate")].map((rate) => ({ name: rate.textContent, box: rate.getBoundingClientRect() }));
  const overlap = (a, b) => a.left < b.right - 2 && b.left < a.right - 2 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  nodes.forEach(({ name, box, text }, index) => {
    if (box.width < 120 || text.right > box.right) found.push(`${name} is cramped`);
    for (const other of [...nodes.slice(index + 1), ...rates]) if (overlap(box, other.box)) found.push(`${name} is on ${other.name}`);
  });
  for (const path of document.querySelectorAll(".edge path")) {
    const [length, matrix] = [path.getTotalLength(), path.getScreenCTM()];
    for (let along = 0; along < length; along += 25) {
      const { x, y } = path.getPointAtLength(along).matrixTransform(matrix);
      const over = nodes.find(({ box }) => overlap(box, { left: x, right: x, top: y, bottom: y }));
      if (over) found.push(`${path.parentElement.textContent} passes under ${over.name}`);
    }
  }
  return found;
}

describe("a topology of 50 components", () => {
  const scene = useScene("large");

  for (const [name, viewport] of [["large", DESKTOP], ["phone-large", PHONE]]) {
    it(`is readable at a width of ${viewport.width}`, (test) => visit(test, scene, { viewport }, async (page) => {
      await page.locator(".rate", { hasText: /^[1-9]/ }).first().waitFor();
      assert.equal(await page.locator(".node").count(), 50);
      assert.deepEqual(await page.evaluate(flaws), []);
      await assertNoSidewaysScroll(page);
      await screenshot(page, name);
    }));
  }

  it("opens components whatever their names", (test) => visit(test, scene, { viewport: PHONE }, async (page) => {
    const japanese = (await scene.status()).components.find(({ name }) => /\p{Script=Han}|\p{Script=Katakana}/u.test(name)).name;
    for (const name of ['<b>a/b</b> "c"', japanese]) {
      await region(page, "Topology").getByRole("link", { name }).click();
      await region(page, "Tasks").getByRole("table").waitFor();
      assert.equal(await region(page, "Figures").getByRole("heading").textContent(), name);
      assert.equal(await page.locator("b").count(), 0);
      await assertNoSidewaysScroll(page);
      await page.goBack();
    }
  }));

  it("draws long chains, fan-outs, cycles and parallel edges too", (test) => visit(test, scene, {}, async (page) => {
    const status = await scene.status();
    const upTo = (count) => [...Array(count).keys()];
    const shapes = {
      chain: upTo(29).map((index) => [index, index + 1]),
      fan: upTo(28).flatMap((index) => [[0, index + 1], [index + 1, 29]]),
      cycles: [[0, 1], [1, 2], [1, 2], [1, 2], [2, 2], [2, 3], [3, 1], [3, 4], [0, 4]],
    };
    for (const [shape, links] of Object.entries(shapes)) {
      const components = upTo(Math.max(...links.flat()) + 1).map((index) => ({ ...status.components[0], name: `${shape} ${index}` }));
      const edges = links.map(([from, to]) => ({ ...status.edges[0], from: `${shape} ${from}`, to: `${shape} ${to}` }));
      await page.route("**/api/status", (route) => route.fulfill({ json: { ...status, components, edges } }));
      await region(page, "Topology").getByRole("link", { name: `${shape} 0,` }).waitFor();
      assert.equal(await page.locator(".edge").count(), links.length);
      assert.deepEqual(await page.evaluate(flaws), []);
    }
  }));
});
