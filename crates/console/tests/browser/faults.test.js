import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { PHONE, assertNoSidewaysScroll, button, region, screenshot, useBrowser, useScene, verdict, visit } from "./harness.js";

useBrowser();

/** Runs in the page: the texts whose contrast with their ground is under AA's 4.5. */
function faintTexts() {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const grounds = (element) => (element ? [...grounds(element.parentElement), getComputedStyle(element).backgroundColor] : []);
  return [...document.querySelectorAll("#app :not(title)")].flatMap((element) => {
    if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE)) return [];
    const box = element.closest(".node")?.querySelector(".box");
    const ground = luminance(box ? [getComputedStyle(box).fill] : grounds(element));
    const ink = luminance([getComputedStyle(element)[element instanceof SVGElement ? "fill" : "color"]]);
    return (Math.max(ink, ground) + 0.05) / (Math.min(ink, ground) + 0.05) < 4.5 ? [element.textContent] : [];
  });
}

describe("a back-pressured topology", () => {
  const scene = useScene("back-pressured");

  it("names its bottleneck, and marks it in words", (test) => visit(test, scene, {}, async (page) => {
    await verdict(page, "Slow at enrich").waitFor();
    const marked = region(page, "Topology").getByRole("link").filter({ hasText: "Bottleneck" });
    assert.equal(await marked.getAttribute("href"), "#/components/enrich");
    await region(page, "Components").getByRole("row", { name: /^enrich Bottleneck/ }).waitFor();
    assert.deepEqual(await page.evaluate(faintTexts), []);
    await screenshot(page, "back-pressured");
    await region(page, "Verdict").getByRole("listitem").getByRole("link", { name: "enrich" }).first().click();
    await region(page, "Figures").getByRole("heading", { name: "enrich" }).waitFor();
  }));
});

describe("a failing topology", () => {
  const scene = useScene("failing");

  it("lists dead letters and errors, with their markup as text", (test) => visit(test, scene, { hash: "#/dead-letters" }, async (page) => {
    const letters = region(page, "Dead letters");
    await letters.locator('td[data-title="Cause"]', { hasText: /<\w+.*>/ }).first().waitFor();
    await letters.locator('td[data-title="Record"]', { hasText: /<\w+.*>/ }).first().waitFor();
    assert.equal(await letters.locator("td:is(.text, .data) *").count(), 0);
    await screenshot(page, "dead-letters");

    await page.getByRole("link", { name: "Errors" }).click();
    const errors = region(page, "Errors");
    await errors.getByRole("row", { name: /store .*connection refused/ }).first().waitFor();
    await button(errors, "Pause").click();
    await screenshot(page, "errors");
    await errors.getByLabel("Component").selectOption("sentences");
    await errors.getByText("This component has none.").waitFor();
  }));

  it("explains its stall", (test) => visit(test, scene, {}, async (page) => {
    await verdict(page, "Stalled at store").waitFor();
    await region(page, "Verdict").getByText(/Transaction \d+ has waited \d+ s for sink store: .*connection refused/).waitFor();
    await region(page, "Topology").getByRole("link", { name: /^store,/ }).getByText(/^Stalled/).waitFor();
    assert.match(await page.title(), /^Stalled/);
    assert.deepEqual(await page.evaluate(faintTexts), []);
    await screenshot(page, "stalled");

    await page.getByRole("link", { name: "Transactions" }).click();
    await region(page, "Attempts").getByRole("row", { name: /connection refused/ }).first().waitFor();
    await screenshot(page, "transactions");
  }));

  it("is dark when the system is, with enough contrast", (test) => visit(test, scene, { colorScheme: "dark" }, async (page) => {
    await verdict(page, "Stalled at store").waitFor();
    await page.getByRole("slider", { name: "Input" }).waitFor();
    const ground = await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    assert.ok(ground.match(/\d+/g).every((channel) => channel < 50), ground);
    assert.deepEqual(await page.evaluate(faintTexts), []);
    await screenshot(page, "dark");
  }));

  it("fits a phone", (test) => visit(test, scene, { viewport: PHONE }, async (page) => {
    await verdict(page, "Stalled at store").waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "phone-stalled");
    await region(page, "Components").getByRole("link", { name: "parse" }).click();
    await region(page, "Dead letters").waitFor();
    await assertNoSidewaysScroll(page);
    await screenshot(page, "phone-failing-component");
  }));
});
