// How long pages and files take: with a month of 1,000 vehicles, and with a month and ten months of 100.
// Arguments: cases, each as VEHICLESxDAYS.

import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Service, startService, useBrowser, visit } from "../tests/harness.ts";
import { adminOf, percentile, printTable, simulate } from "./shared.ts";

const CASES = process.argv.length > 2 ? process.argv.slice(2) : ["1000x32", "100x32", "100x320"];
const RUNS = 5;

const results = new Map<string, number[]>();

async function time(name: string, run: () => Promise<unknown>) {
  const times = [];
  for (let turn = 0; turn < RUNS; turn++) {
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
  }
  results.getOrInsert(name, []).push(percentile(times, 0.5));
}

async function measure(context: TestContext, service: Service) {
  const { user, company, api, pages } = await adminOf(service);
  const isPresent = (it: { time: string }) => Date.parse(it.time) > Date.now() - 3_600_000;
  while (!(await user.call("GET", `${api}/live?limit=10000`)).items.every(isPresent)) await sleep(1000);
  // The last records follow within this time.
  await sleep(12_000);
  const day = (back: number) => Temporal.PlainDate.from(company.today).subtract({ days: back }).toString();
  const month = `from=${day(31)}&to=${day(1)}`;
  const [vehicle, driver] = await Promise.all(
    ["vehicles", "drivers"].map(async (kind) => (await user.call("GET", `${api}/${kind}`)).items[0].id),
  );

  for (const [name, path] of Object.entries({
    "Month by vehicle, JSON": `summaries?by=vehicle&limit=10000&${month}`,
    "Month by vehicle, XLSX": `reports/vehicles?format=xlsx&${month}`,
    "Month by driver, CSV": `reports/drivers?format=csv&${month}`,
    "A month's work sheets, XLSX": `reports/work-sheets?format=xlsx&${month}`,
  })) {
    await time(name, async () => {
      const answer = await fetch(`${service.http}/api${api}/${path}`, { headers: { cookie: user.cookie } });
      assert.ok(answer.ok && (await answer.bytes()).length > 1000, name);
    });
  }

  await visit(context, service, { user, hash: "#/account" }, async (page) => {
    for (const [name, path, ready] of [
      ["Page: month by vehicle", `reports/vehicles?${month}`, "tbody tr"],
      ["Page: a day's work sheets", `reports/work-sheets?date=${day(1)}`, "tbody tr"],
      ["Page: violations", `reports/violations?${month}`, "tbody tr"],
      ["Page: ranking", `drivers?${month}`, "tbody tr"],
      ["Page: a driver", `drivers/${driver}?${month}`, "tbody tr"],
      ["Page: a vehicle's day", `vehicles/${vehicle}/${day(1)}`, ".uplot"],
      ["Page: live", "live", "text=vehicle-1"],
    ] as const) {
      await time(name, async () => {
        await page.goto("about:blank");
        await page.goto(`${service.http}/${pages}/${path}`);
        await page.waitForFunction((ready) => {
          const text = ready.replace(/^text=/, "");
          return text === ready ? document.querySelector(ready) : document.body.textContent.includes(text);
        }, ready);
        await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
      });
    }
  });
}

useBrowser();
after(() =>
  printTable(
    ["Median of 5, ms", ...CASES],
    [...results].map(([name, times]) => [name, ...times]),
  ),
);

for (const size of CASES) {
  test(size, async (context) => {
    const [service, [vehicles, days]] = [await startService(), size.split("x")];
    context.after(service.end);
    await simulate(service, `--vehicles ${vehicles} --history ${days}d --history-every 2m --for 1s --patience 1h`);
    await measure(context, service);
  });
}
