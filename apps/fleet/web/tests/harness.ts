// Starts the binary at `$FLEET` in a directory of its own, and opens its pages in Chromium.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, before, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";

/** It is reached only by a test that fails. */
const PATIENCE_MS = 30_000;

export const DESKTOP = { width: 1360, height: 900 };
export const PHONE = { width: 390, height: 800 };
/** A name that would run if a page took it for HTML. */
export const MARKUP = "<img src=x onerror=window.hacked=1>";

const binary = () => process.env.FLEET ?? assert.fail("FLEET must be the path of the binary `fleet`");

let browser: Browser;

/** Keeps one browser for the tests of a file. */
export function useBrowser() {
  before(async () => {
    const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args });
  });
  after(() => browser?.close());
}

type Addresses = { http: string; teltonika: string; jt808: string; osmand: string; setup?: string };

/** Runs the service, with no user and no company, until `end` is called. */
export async function startService() {
  const directory = await mkdtemp(path.join(tmpdir(), "fleet-web-"));
  const listeners = ["http", "teltonika", "jt808", "osmand"].flatMap((name) => [`--${name}`, "127.0.0.1:0"]);
  const child = spawn(binary(), ["serve", "--data", directory, "--console", "off", ...listeners]);
  const exited = once(child, "close");
  const log: string[] = [];
  createInterface({ input: child.stderr }).on("line", (line) => log.length < 50 && log.push(line));
  const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
  const [line] = await Promise.race([
    once(createInterface({ input: child.stdout }), "line"),
    exited.then(([code]) => assert.fail(`fleet serve ended with ${code}:\n${log.join("\n")}`)),
  ]).finally(() => clearTimeout(timer));

  /** Runs another command on the same data, and gives what it prints. */
  const run = async (...args: string[]) => (await promisify(execFile)(binary(), [...args, "--data", directory])).stdout;
  async function end() {
    child.kill("SIGKILL");
    await exited;
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  }
  return { ...(JSON.parse(line) as Addresses), run, end };
}

export type Service = Awaited<ReturnType<typeof startService>>;

/** Runs the service for the tests of a file. It is there once they start. */
export function useService(): Service {
  const service = {} as Service;
  before(async () => void Object.assign(service, await startService()));
  after(() => service.end?.());
  return service;
}

let users = 0;

/** Adds a user, and logs them in. `company` is its name. */
export async function addUser(service: Service, role: "operator" | "admin" | "dispatcher" | "read-only", company?: string) {
  const email = `${role}-${++users}@example.com`;
  const added = await service.run("user", "add", email, "--role", role, ...(company ? ["--company", company] : []), "--json");
  const password: string = JSON.parse(added).password;
  const headers = { "Content-Type": "application/json", "X-Requested-With": "fleet" };
  const answer = await fetch(`${service.http}/api/session`, {
    method: "POST",
    headers,
    body: JSON.stringify({ email, password }),
  });
  assert.ok(answer.ok, await answer.text());
  const cookie = answer.headers.getSetCookie()[0]?.split(";")[0] ?? assert.fail("the log-in set no cookie");

  /** Calls a path under `/api` as this user, and fails unless that succeeds. */
  async function call(method: string, path: string, body?: unknown) {
    const answer = await fetch(`${service.http}/api${path}`, {
      method,
      headers: { ...headers, cookie },
      body: JSON.stringify(body),
    });
    const text = await answer.text();
    assert.ok(answer.ok, `${method} ${path}: ${answer.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
  return { email, password, cookie, call };
}

export type User = Awaited<ReturnType<typeof addUser>>;

type Visit = BrowserContextOptions & {
  /** Without one, the browser is not logged in. */
  user?: User;
  hash?: string;
  expectedErrors?: RegExp;
  /** A mock server that the page may also call. */
  otherOrigin?: string;
};

/**
 * Opens a page in a profile of its own, and gives it to `use`. Meanwhile no request of any tab may leave the service, no user's
 * text may run, and the browser may log no error, such as a breach of the CSP, but those that match `expectedErrors`.
 */
export async function visit(test: TestContext, service: Service, options: Visit, use: (page: Page) => Promise<unknown>) {
  const { user, hash = "", expectedErrors, otherOrigin, ...contextOptions } = options;
  const context = await browser.newContext({
    viewport: DESKTOP,
    locale: "en-GB",
    timezoneId: "America/Denver",
    ...contextOptions,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  if (user) {
    const [name = "", ...value] = user.cookie.split("=");
    await context.addCookies([{ name, value: value.join("="), url: service.http }]);
  }
  const faults: string[] = [];
  context.on("request", (request) => {
    if (![service.http, otherOrigin].includes(new URL(request.url()).origin)) faults.push(`asked for ${request.url()}`);
  });
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("console", (message) => {
    const text = `${message.text()} ${message.location().url}`;
    // This is how a page learns that nobody is logged in.
    const isLoggedOut = /status of 401 .*\/api\/me$/.test(text);
    if (message.type() === "error" && !isLoggedOut && !expectedErrors?.test(text)) faults.push(text);
  });

  const page = await context.newPage();
  try {
    await page.goto(`${service.http}/${hash}`);
    await use(page);
    assert.deepEqual(faults, []);
    for (const tab of context.pages()) assert.equal(await tab.evaluate("window.hacked"), undefined);
  } catch (error) {
    await screenshot(page, `failed-${test.name.replace(/\W+/g, "-")}`);
    for (const fault of faults) test.diagnostic(fault);
    throw error;
  } finally {
    await context.close();
  }
}

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const region = (within: Page | Locator, name: string) => within.getByRole("region", { name, exact: true });

/** Waits until `condition` gives something true. */
export async function until(what: string, condition: () => unknown) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `waited in vain until ${what}`);
    await sleep(100);
  }
}

/** Waits until `read` gives what is expected, as a page is drawn a moment after its cause, and part by part. */
export async function shows(read: () => Promise<unknown>, expected: unknown) {
  const check = (found: unknown) =>
    expected instanceof RegExp ? assert.match(String(found), expected) : assert.deepEqual(found, expected);
  const deadline = Date.now() + PATIENCE_MS;
  for (; ; await sleep(100)) {
    try {
      return check(await read());
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The text of each cell of a table's body, once it has a row. */
export async function tableCells(within: Page | Locator, name: string): Promise<string[][]> {
  const rows = within.getByRole("table", { name, exact: true }).locator("tbody tr");
  await rows.first().waitFor();
  return rows.evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
}

export async function assertNoSidewaysScroll(page: Page) {
  const excess = await page.evaluate(() =>
    Math.max(...[...document.querySelectorAll("html, main")].map((box) => box.scrollWidth - box.clientWidth)),
  );
  assert.ok(excess <= 0, `${page.url()} is ${excess} px too wide`);
}

/** Does nothing unless `$FLEET_SCREENSHOTS` names a directory. */
export async function screenshot(page: Page, name: string) {
  const directory = process.env.FLEET_SCREENSHOTS;
  if (directory) await page.screenshot({ path: path.join(directory, `${name}.png`) });
}
