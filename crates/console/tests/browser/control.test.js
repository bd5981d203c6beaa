import assert from "node:assert/strict";
import { it } from "node:test";
import { button, region, screenshot, startScene, useBrowser, verdict, visit } from "./harness.js";

useBrowser();

const CONNECTION_LOST = /net::ERR_(CONNECTION|EMPTY_RESPONSE|SOCKET|CONTENT_LENGTH|INCOMPLETE)/;

async function ownScene(test, options) {
  const scene = await startScene("healthy", options);
  test.after(scene.end);
  return scene;
}

it("deactivates, activates and, once that is confirmed, stops", async (test) => {
  const scene = await ownScene(test);
  await visit(test, scene, { expectedErrors: CONNECTION_LOST }, async (page) => {
    await verdict(page, "Healthy").waitFor();
    await button(page, "Deactivate").press("Enter");
    await verdict(page, "Deactivated").waitFor();
    assert.equal((await scene.status()).phase, "inactive");

    await button(page, "Stop").press("Enter");
    await page.getByRole("dialog").waitFor();
    await screenshot(page, "stop");
    // The focus starts on Cancel.
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").waitFor({ state: "hidden" });

    await button(page, "Activate").click();
    await verdict(page, "Healthy").waitFor();
    assert.equal((await scene.status()).phase, "active");

    await button(page, "Stop").click();
    await button(page, "Stop the topology").click();
    await page.getByRole("alert").getByText("The topology has stopped.").waitFor();
    assert.equal(await scene.exited, 0);
  });
});

it("keeps the last picture while the topology is gone, and recovers", async (test) => {
  const scene = await ownScene(test);
  await visit(test, scene, { expectedErrors: CONNECTION_LOST }, async (page) => {
    const opacity = () => page.getByRole("main").evaluate((main) => Number(getComputedStyle(main).opacity));
    await verdict(page, "Healthy").waitFor();
    await scene.end();
    const alert = page.getByRole("alert").getByText("The topology does not answer");
    await alert.waitFor();
    assert.ok(await region(page, "Topology").isVisible());
    assert.ok((await opacity()) < 1);
    assert.ok(await button(page, "Stop").isDisabled());
    await screenshot(page, "gone");

    await ownScene(test, { port: new URL(scene.origin).port });
    await alert.waitFor({ state: "detached" });
    assert.equal(await opacity(), 1);
  });
});

it("asks for the token, and keeps it for the tab only", async (test) => {
  const token = "a-token-for-this-test-0123456789abcdef";
  const scene = await ownScene(test, { token });
  await visit(test, scene, { hash: "#/components/counts", expectedErrors: /401/ }, async (page) => {
    await page.getByLabel("Token").fill("wrong");
    await button(page, "Open").click();
    await page.getByRole("alert").getByText("That token was not accepted.").waitFor();
    await screenshot(page, "token");
    await page.getByLabel("Token").fill(token);
    await button(page, "Open").click();
    await region(page, "Tasks").getByRole("table").waitFor();
    await page.reload();
    await region(page, "Tasks").getByRole("table").waitFor();
    assert.deepEqual(await page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie]), [[token], 0, ""]);
  });
});

it("tells of a rate limit and of a refused action, and rests while it is hidden", async (test) => {
  const scene = await ownScene(test);
  await visit(test, scene, { expectedErrors: /429/ }, async (page) => {
    await verdict(page, "Healthy").waitFor();
    const refuse = (route) => route.fulfill({ status: 429, json: { error: "Too Many Requests", errorMessage: "Slow down." } });
    await page.route("**/api/deactivate", refuse);
    await button(page, "Deactivate").click();
    await page.getByRole("alert").getByText("Could not deactivate the topology. Slow down.").waitFor();
    await page.route("**/api/status", refuse);
    const alert = page.getByRole("alert").getByText("too many requests");
    await alert.waitFor();
    await page.unroute("**/api/status");

    // Headless Chromium never hides a tab, and the clock is played so as not to wait.
    await page.clock.install();
    const hide = (isHidden) => page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, isHidden);
    await hide(true);
    await page.evaluate(() => {
      const fetch = window.fetch;
      window.requests = 0;
      window.fetch = (...request) => ++window.requests && fetch(...request);
    });
    await page.clock.runFor(10_000);
    assert.equal(await page.evaluate(() => window.requests), 0);
    await hide(false);
    await alert.waitFor({ state: "detached" });
  });
});
