import assert from "node:assert/strict";
import { test } from "node:test";
import { button, MARKUP, screenshot, tableCells, useBrowser, useService, visit } from "./harness.ts";

useBrowser();
const service = useService();

test("an empty install leads to a phone's first position", async (t) => {
  const hash = new URL(service.setup ?? assert.fail("the service printed no set-up link")).hash;
  await visit(t, service, { hash, timezoneId: "Asia/Tokyo" }, async (page) => {
    await page.getByLabel("Your name").fill("operator-1");
    await page.getByLabel("Email").fill("operator@example.com");
    await page.getByLabel("Password", { exact: true }).fill("a long enough password");
    await button(page, "Create account").click();

    await page.getByLabel("Company name").fill("山田運輸");
    await button(page, "Continue").click();
    await page.getByLabel("Name or number plate").fill(MARKUP);
    await button(page, "Continue").click();

    await page.getByText("Waiting for its first position").waitFor();
    await page.reload();
    const id = await page.getByLabel("Device identifier").inputValue();
    const url = await page.getByLabel("Server URL").inputValue();
    assert.match(id, /^[a-z2-9]{16}$/);
    assert.equal(url, `http://${service.osmand}/`);
    await page.getByText("cannot reach “127.0.0.1”").waitFor();
    await screenshot(page, "first-run-waiting");

    assert.ok((await fetch(`${url}?id=${id}&lat=35.68124&lon=139.76713&timestamp=${Date.now()}&speed=0`)).ok);
    await page.getByRole("heading", { name: `${MARKUP} is on the map` }).waitFor();
    await page.getByText("35.68124, 139.76713").waitFor();
    await page.getByRole("region", { name: "Map" }).locator("canvas").first().waitFor();
    await page.getByRole("link", { name: "Go to the live map" }).click();
    await page.waitForURL(/\/live/);
    await page.getByText(MARKUP).first().waitFor();

    await page.getByRole("link", { name: "Operator" }).click();
    const [company] = await tableCells(page, "Companies");
    assert.deepEqual(company?.slice(0, 3), ["山田運輸", "Asia/Tokyo", "Japan (break after 4 h)"]);

    await button(page, "Remove 山田運輸").click();
    await page.getByLabel("Type the company's name").fill("山田");
    assert.ok(await button(page, "Remove company").isDisabled());
    await page.getByLabel("Type the company's name").fill("山田運輸");
    await button(page, "Remove company").click();
    await page.getByText("No companies yet").waitFor();
  });
});
