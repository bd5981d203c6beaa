// Starts the scenes of `examples/scenes.rs`, and opens their consoles in Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** It is reached only by a test that fails. */
const PATIENCE_MS = 45_000;

export const DESKTOP = { width: 1360, height: 900 };
export const PHONE = { width: 360, height: 740 };
/** Some sentences of the scene `healthy`. */
export const MARKUP = "<img src=x onerror=";

let browser;

/** Keeps one browser for the tests of a file. */
export function useBrowser() {
  before(async () => {
    const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args });
  });
  after(() => browser?.close());
}

/** The path of one of this crate's examples. */
export function example(name) {
  const scenes = process.env.CONSOLE_SCENES ?? assert.fail("CONSOLE_SCENES must be the path of the example `scenes`");
  return path.resolve(scenes, "..", name);
}

/**
 * Runs an example in a directory of its own, until `end` is called.
 * It returns when that logs a line with an address, which `pattern` captures.
 */
export async function start(name, args, pattern, env) {
  const cwd = await mkdtemp(path.join(tmpdir(), "rainband-console-"));
  const child = spawn(example(name), args, { cwd, env: { ...process.env, ...env }, stdio: ["pipe", "ignore", "pipe"] });
  const exited = once(child, "close").then(([code]) => code);
  const address = await new Promise((resolve, reject) => {
    const log = [];
    const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS).unref();
    createInterface({ input: child.stderr }).on("line", (line) => {
      if (log.length < 50) log.push(line);
      const found = pattern.exec(line);
      if (!found) return;
      clearTimeout(timer);
      resolve(found[1]);
    });
    exited.then((code) => reject(new Error(`${name} ${args.join(" ")} ended with ${code}:\n${log.join("\n")}`)), reject);
  });
  return {
    address,
    exited,
    async end() {
      child.kill("SIGKILL");
      await exited;
      await rm(cwd, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Runs a scene until `end` is called. */
export async function startScene(name, { token, port = 0 } = {}) {
  const args = [name, "--console", `127.0.0.1:${port}`];
  const { address: origin, exited, end } = await start("scenes", args, /console at (\S+)/, { RAINBAND_CONSOLE_TOKEN: token });
  return { origin, exited, end, status: async () => (await fetch(`${origin}/api/status`)).json() };
}

/** Runs a scene for the tests of a suite. */
export function useScene(name) {
  const scene = {};
  before(async () => Object.assign(scene, await startScene(name)));
  after(() => scene.end?.());
  return scene;
}

/** A tab in a profile of its own, which closes with the test. */
export async function newPage(test, options = {}) {
  const context = await browser.newContext({ viewport: DESKTOP, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  test.after(() => context.close());
  return context.newPage();
}

/**
 * Opens a console and gives it to `use`. Meanwhile no request may leave its origin, no user's text
 * may run, and the browser may log no error but those that match `expectedErrors`.
 */
export async function visit(test, scene, { hash = "", expectedErrors, ...options }, use) {
  const page = await newPage(test, options);
  const faults = [];
  page.on("request", (request) => request.url().startsWith(`${scene.origin}/`) || faults.push(`asked for ${request.url()}`));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !expectedErrors?.test(message.text())) faults.push(`${message.text()} ${message.location().url}`);
  });
  await page.goto(`${scene.origin}/${hash}`);
  try {
    await use(page);
  } catch (error) {
    await screenshot(page, `failed-${test.name.replace(/\W+/g, "-")}`);
    faults.forEach((fault) => test.diagnostic(fault));
    throw error;
  }
  assert.deepEqual(faults, []);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const verdict = (page, words) => region(page, "Verdict").getByRole("heading", { name: words, exact: true });

/** Waits until `condition` gives something true. */
export async function until(what, condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `waited in vain until ${what}`);
    await sleep(100);
  }
}

/** Waits until the page has drawn a status that is newer than the one it shows. */
export async function nextUpdate(page) {
  // The second request is made only once the first answer has been taken in.
  for (let turn = 0; turn < 2; turn++) await page.waitForResponse(/api\/status$/);
}

export async function assertNoSidewaysScroll(page) {
  const excess = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.ok(excess <= 0, `${page.url()} is ${excess} px too wide`);
}

export async function screenshot(page, name) {
  const directory = process.env.CONSOLE_SCREENSHOTS;
  if (directory) await page.screenshot({ path: path.join(directory, `${name}.png`), fullPage: true });
}
