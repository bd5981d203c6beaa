// A page from elsewhere can neither read a console on loopback nor act on it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, describe, it } from "node:test";
import { newPage, until, useBrowser, useScene } from "./harness.js";

useBrowser();

/**
 * The statuses that the console really answers a page with. A page is not told of those that the
 * browser withholds from it, so they are taken from the browser's own record of the network.
 */
async function recordAnswers(page) {
  const session = await page.context().newCDPSession(page);
  const [urls, statuses] = [new Map(), new Map()];
  session.on("Network.requestWillBeSent", ({ requestId, request }) => urls.set(request.url, requestId));
  session.on("Network.responseReceivedExtraInfo", ({ requestId, statusCode }) => statuses.set(requestId, statusCode));
  await session.send("Network.enable");
  return async function assertRefused(url) {
    await until(`${url} is answered`, () => statuses.has(urls.get(url)));
    assert.equal(statuses.get(urls.get(url)), 403, url);
  };
}

describe("a page from another origin", () => {
  const scene = useScene("healthy");
  const site = createServer((_request, response) => response.setHeader("Content-Type", "text/html").end("<!doctype html><body>"));
  before(() => once(site.listen(0, "127.0.0.1"), "listening"));
  after(() => site.close().closeAllConnections());

  // The first is the same site as the console, and the second is not.
  for (const host of ["127.0.0.1", "localhost"]) {
    it(`at ${host} gets nowhere`, async (test) => {
      const { origin } = scene;
      const page = await newPage(test);
      await page.goto(`http://${host}:${site.address().port}/`);
      const assertRefused = await recordAnswers(page);
      const attempt = (url, init) => page.evaluate(([url, init]) =>
        fetch(url, init).then((response) => response.text(), () => "blocked"), [url, init]);
      const embed = (tag, src) => page.evaluate(([tag, src]) => new Promise((settled) => {
        const done = () => settled();
        document.body.append(Object.assign(document.createElement(tag), { src, onload: done, onerror: done }));
      }), [tag, src]);

      assert.equal(await attempt(`${origin}/api/status`), "blocked");
      assert.equal(await attempt(`${origin}/api/stop`, { method: "POST" }), "blocked");
      await assertRefused(`${origin}/api/stop`);

      for (const path of ["api/deactivate", "drpc/words"]) {
        await attempt(`${origin}/${path}`, { method: "POST", mode: "no-cors", body: "the" });
        await assertRefused(`${origin}/${path}`);
      }

      await embed("img", `${origin}/drpc/words/the`);
      await assertRefused(`${origin}/drpc/words/the`);

      // Framed, its buttons could be pressed by a trick.
      await embed("iframe", `${origin}/`);
      assert.equal(await page.frames()[1].locator("#app").count(), 0);

      const posted = page.waitForResponse(`${origin}/api/stop`);
      await page.evaluate((action) => {
        document.body.appendChild(Object.assign(document.createElement("form"), { method: "post", action })).submit();
      }, `${origin}/api/stop`);
      assert.equal((await posted).status(), 403);

      const { uptime } = await scene.status();
      await until("the status is newer than the attempts", async () => (await scene.status()).uptime > uptime);
      assert.equal((await scene.status()).phase, "active");
    });
  }
});
