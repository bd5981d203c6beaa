// From a fix's scheduled time until the map has drawn it, with all of one company's vehicles in view.
// Arguments: vehicles, the time between a vehicle's fixes in seconds, and seconds to measure.

import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { screenshot, until, useBrowser, useService, visit } from "../tests/harness.ts";
import { adminOf, percentile, printTable, simulate } from "./shared.ts";

const [vehicles = 10_000, every = 1, seconds = 30] = process.argv.slice(2).map(Number);
const WARM_UP_S = 10;

/** Runs in the page. A fix counts when the frame after its own starts, as only then is it on the screen. */
async function watch(seconds: number) {
  const [latencies, frames]: [number[], number[]] = [[], []];
  let drawn: { time: string }[][] = [];
  let painted: typeof drawn = [];
  const note = (event: Event) => drawn.push((event as CustomEvent).detail);
  addEventListener("fleet:drawn", note);
  const end = performance.now() + seconds * 1000;
  for (let last = performance.now(); last < end;) {
    await new Promise(requestAnimationFrame);
    const now = Date.now();
    for (const position of painted.flat()) latencies.push(now - Date.parse(position.time));
    [painted, drawn] = [drawn, []];
    frames.push(performance.now() - last);
    last = performance.now();
  }
  removeEventListener("fleet:drawn", note);
  return JSON.stringify({ latencies, frames });
}

async function drag(page: Page, seconds: number) {
  const box = await page.locator(".ol-viewport").boundingBox();
  if (!box) throw new Error("there is no map");
  const [x, y, start] = [box.x + box.width / 2, box.y + box.height / 2, Date.now()];
  await page.mouse.move(x, y);
  await page.mouse.down();
  while (Date.now() - start < seconds * 1000) {
    const turn = (Date.now() - start) / 500;
    await Promise.all([page.mouse.move(x + 80 * Math.sin(turn), y + 80 * Math.cos(turn)), sleep(16)]);
  }
  await page.mouse.up();
}

useBrowser();
const service = useService();

test("from device to screen", async (context) => {
  await service.run("company", "set", "company-1");
  const { user, api, pages } = await adminOf(service);
  const driving = simulate(service, `--vehicles ${vehicles} --fix-every ${every}s --for ${2 * seconds + 2 * WARM_UP_S + 15}s`);
  await until("vehicles report", async () => (await user.call("GET", `${api}/live?limit=1`)).items[0]?.time);
  await sleep(WARM_UP_S * 1000);
  await visit(context, service, { user, hash: `${pages}/live` }, async (page) => {
    await sleep(WARM_UP_S * 1000);
    const rows = [];
    for (const [name, act] of Object.entries({ "At rest": async () => {}, Dragged: drag })) {
      const [seen] = await Promise.all([page.evaluate(watch, seconds), act(page, seconds)]);
      const { latencies, frames } = JSON.parse(seen);
      const share = `${Math.round((100 * latencies.length * every) / vehicles / seconds)}%`;
      const rate = Math.round(frames.length / seconds);
      rows.push([name, percentile(latencies, 0.5), percentile(latencies, 0.99), share, rate, percentile(frames, 0.99)]);
    }
    await screenshot(page, "bench-screen");
    printTable(["Map", "p50, ms", "p99, ms", "Fixes drawn", "Frames a second", "Frame p99, ms"], rows);
  });
  console.log(await driving);
});
