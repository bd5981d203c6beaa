import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { before, describe, test } from "node:test";
import type { Page } from "playwright-core";
import { addCompany, type TestCompany } from "./company.ts";
import { assertNoSidewaysScroll, button, PHONE, shows, tableCells, until, useBrowser, useService, visit } from "./harness.ts";
import type { Fix } from "./teltonika.ts";

useBrowser();
const service = useService();

const DATE = new Date(Date.now() - 2 * 86_400_000).toISOString().slice(0, 10);
const PERIOD = `from=${DATE}&to=${DATE}`;
const KM_IN_A_DEGREE = 111.195;
const HARSH_BRAKINGS = 120;

/** Due north from 09:00 in Tokyo, with a fix every 10 s, and then five minutes at a stand. */
function drive(minutes: number, speedKmh: number, brakesAt: (step: number) => boolean): Fix[] {
  const steps = minutes * 6;
  return Array.from({ length: steps + 30 }, (_, step) => ({
    time: Date.parse(`${DATE}T09:00+09:00`) + step * 10_000,
    lat: 35 + (Math.min(step, steps) * speedKmh) / 360 / KM_IN_A_DEGREE,
    lon: 139,
    speedKmh: step <= steps ? speedKmh : 0,
    isEngineOn: step <= steps,
    brakesHarshly: brakesAt(step),
  }));
}

async function download(page: Page, format: string) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, `Download ${format}`).click()]);
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}

/** How many rows the page has when its button Print calls the browser. */
async function printedRows(page: Page) {
  await page.evaluate(`window.print = () => { window.printedRows = document.querySelectorAll("tbody tr").length }`);
  await button(page, "Print").click();
  // The pages' policy forbids the `eval` with which `waitForFunction` would look again.
  await until("the page prints", () => page.evaluate("window.printedRows"));
  return page.evaluate("window.printedRows");
}

describe("reports", () => {
  let company: TestCompany;

  before(async () => {
    company = await addCompany(service);
    const drives = [
      ["品川100あ1", "佐藤", drive(30, 60, (step) => step === 60)],
      ["京A12345", "张", drive(120, 45, (step) => step % 6 === 3 && step < 6 * HARSH_BRAKINGS)],
    ] as const;
    for (const [vehicleName, name, fixes] of drives) {
      const vehicle = await company.addVehicle(vehicleName, "teltonika");
      const driver = await company.call("POST", "/drivers?from=always", { name });
      await company.call("POST", "/shifts", { vehicle_id: vehicle.id, driver_id: driver.id, start_time: `${DATE}T08:00` });
      await vehicle.send(...fixes);
    }
    const sent = drives.reduce((sum, [, , fixes]) => sum + fixes.length, 0);
    await until("the work sheets have all fixes", async () => {
      const { items } = await company.call("GET", `/work-sheets?${PERIOD}`);
      return items.reduce((sum: number, { fixes }: { fixes: number }) => sum + fixes, 0) === sent;
    });
  });

  test("a summary keeps its totals last, and its files have the names intact", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash(`/reports/drivers?${PERIOD}`) }, async (page) => {
      const rows = async () =>
        (await tableCells(page, "Summary by driver")).map((cells) => [0, 2, 3, 5, 9].map((column) => cells[column]));
      const [sato, zhang] = [
        ["佐藤", "30.0", "0:30", "60", "1"],
        ["张", "90.0", "2:00", "45", "120"],
      ];
      const total = ["Total", "120.0", "2:30", "60", "121"];
      await button(page, "Distance (km)").click();
      await shows(rows, [zhang, sato, total]);
      await button(page, "Distance (km)").click();
      await shows(rows, [sato, zhang, total]);

      const csv = await download(page, "CSV");
      assert.match(csv.name, /\.csv$/);
      assert.match(csv.bytes.toString(), /佐藤.*,30(\.0+)?,/);
      assert.match(csv.bytes.toString(), /张.*,90(\.0+)?,/);
      const xlsx = await download(page, "XLSX");
      assert.match(xlsx.name, /\.xlsx$/);
      assert.equal(xlsx.bytes.toString("latin1", 0, 2), "PK");
    });
  });

  test("a long summary shows its totals, and prints all of its rows", async (t) => {
    const summary = (await company.call("GET", `/summaries?by=vehicle&${PERIOD}`)).items[0];
    const items = Array.from({ length: 150 }, (_, id) => ({ ...summary, id, name: `truck-${id}`, distance_km: 2 }));
    await visit(t, service, { user: company.admin, hash: "#/account" }, async (page) => {
      await page.route(/\/summaries\?/, (route) => route.fulfill({ json: { items, next: null } }));
      await page.goto(`${service.http}/${company.hash("/reports/vehicles")}`);
      await shows(async () => (await tableCells(page, "Summary by vehicle")).length, 100);
      await shows(async () => (await tableCells(page, "Total"))[0]?.[2], "300.0");
      assert.equal(await printedRows(page), 151);
    });
  });

  test("a refused download shows why", async (t) => {
    const hash = company.hash(`/reports/vehicles?from=2020-01-01&to=${DATE}`);
    await visit(t, service, { user: company.admin, hash, expectedErrors: /status of 400/ }, async (page) => {
      await button(page, "Download XLSX").click();
      await page.locator(".report-tools").getByRole("alert").getByText("366").waitFor();
    });
  });

  test("the day's list leads to a sheet, which prints on one page", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash(`/reports/work-sheets?date=${DATE}`) }, async (page) => {
      await page.getByRole("link", { name: "品川100あ1" }).click();
      const sheet = page.getByRole("article", { name: "品川100あ1 · 佐藤" });
      const [trip] = await tableCells(sheet, "Trips and stops");
      assert.deepEqual(trip?.slice(0, 7), ["1", "09:00", "09:30", "30 min", "30.0 km", "60 km/h", "35.2698, 139.0000"]);
      await shows(
        async () => (await tableCells(sheet, "Violations")).map((cells) => cells.slice(0, 2)),
        [["09:10:00", "Harsh braking"]],
      );
      assert.equal((await page.pdf({ preferCSSPageSize: true })).toString("latin1").match(/\/Type\s*\/Page\b/g)?.length, 1);
      await page.setViewportSize(PHONE);
      await assertNoSidewaysScroll(page);
    });
  });

  test("Print takes all violations, and a list that is cut short says so on paper", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash(`/reports/violations?${PERIOD}`) }, async (page) => {
      await shows(async () => (await tableCells(page, "Violations")).length, 100);
      await page.emulateMedia({ media: "print" });
      await page.getByText("Only the newest 100 violations are listed").waitFor();
      await page.emulateMedia({ media: null });

      assert.equal(await printedRows(page), HARSH_BRAKINGS + 1);

      await page.getByRole("combobox", { name: "Driver" }).fill("佐");
      await page.getByRole("option", { name: "佐藤" }).click();
      await until("only one is listed", async () => (await tableCells(page, "Violations")).length === 1);
    });
  });
});
