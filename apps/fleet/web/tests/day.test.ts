import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import type { Locator } from "playwright-core";
import { addCompany, type TestCompany } from "./company.ts";
import {
  assertNoSidewaysScroll,
  button,
  MARKUP,
  PHONE,
  region,
  screenshot,
  shows,
  tableCells,
  until,
  useBrowser,
  useService,
  visit,
} from "./harness.ts";
import type { Fix } from "./teltonika.ts";

useBrowser();
const service = useService();

const DATE = new Date(Date.now() - 2 * 86_400_000).toISOString().slice(0, 10);
const START = Date.parse(`${DATE}T09:00+09:00`);
const KM_IN_A_DEGREE = 111.195;

/** Due north from 09:00 in Tokyo, with a fix every 10 s. */
function knownDrive(): Fix[] {
  const fixes: Fix[] = [];
  let [time, lat] = [START, 35];
  function go(minutes: number, speedKmh: number, rpm: number) {
    for (let step = 0; step < minutes * 6; step++) {
      fixes.push({ time, lat, lon: 139, speedKmh, rpm, isEngineOn: rpm > 0, brakesHarshly: time === START + 600_000 });
      time += 10_000;
      lat += speedKmh / 360 / KM_IN_A_DEGREE;
    }
  }
  go(20, 60, 1600);
  go(2, 120, 2600);
  go(4, 60, 1600);
  go(4, 0, 0);
  time += 30 * 60_000;
  go(2, 0, 0);
  go(12, 60, 1600);
  go(5, 0, 0);
  return fixes;
}

async function figures(within: Locator) {
  await within.locator("dd").first().waitFor();
  const [labels, values] = await Promise.all([within.locator("dt").allTextContents(), within.locator("dd").allTextContents()]);
  return Object.fromEntries(labels.map((label, index) => [label, values[index]]));
}

describe("a known drive", () => {
  let company: TestCompany;
  let dayPath: string;

  before(async () => {
    company = await addCompany(service);
    const truck = await company.addVehicle("truck-1", "teltonika");
    await company.addVehicle("truck-2", "teltonika");
    const driver = await company.call("POST", "/drivers?from=always", { name: MARKUP });
    await company.call("POST", "/drivers", { name: "driver-2" });
    await company.call("POST", "/shifts", { vehicle_id: truck.id, driver_id: driver.id, start_time: `${DATE}T08:00` });
    const fixes = knownDrive();
    // A fix of the next day closes this one, which is then written at once.
    await truck.send(...fixes, ...fixes.slice(-1).map((fix) => ({ ...fix, time: fix.time + 86_400_000 })));
    dayPath = `/vehicles/${truck.id}/${DATE}`;
    await until("the day is recorded", async () => {
      const { sheets } = await company.call("GET", `/vehicles/${truck.id}/days/${DATE}`);
      const track = await company.call("GET", `/vehicles/${truck.id}/days/${DATE}/track`);
      return sheets[0]?.fixes === fixes.length && sheets[0].driver_id === driver.id && track.time.length === fixes.length;
    });
  });

  test("the day has its figures by the company's clock", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash(`/vehicles?date=${DATE}`) }, async (page) => {
      await shows(
        () => tableCells(page, "Vehicles"),
        [
          ["truck-1", "40.0 km", "38 min", "0 min", "120 km/h", "2"],
          ["truck-2", "–", "–", "–", "–", "–"],
        ],
      );
      await page.getByRole("link", { name: "truck-1" }).click();
      assert.partialDeepStrictEqual(await figures(page.getByRole("main")), {
        Driver: MARKUP,
        "At work": "09:00–10:14",
        Distance: "40.0 km",
        "Driving time": "38 min",
      });
      await shows(
        () => region(page, "Trips and stops").locator("strong").allTextContents(),
        ["Trip · 28.0 km", "Trip · 12.0 km"],
      );
      const violations = await tableCells(page, "Violations");
      assert.deepEqual(
        violations.map((cells) => cells.slice(0, 4)),
        [
          ["09:10:00", "Harsh braking", MARKUP, ""],
          ["09:20:00", "Speeding", MARKUP, "120 km/h (limit 100 km/h)"],
        ],
      );
      await page.getByRole("img", { name: "60–70 km/h: 36 min" }).waitFor();
      await page.getByRole("img", { name: "2,500–2,750 rpm: 2 min" }).waitFor();
      await shows(() => region(page, "Time chart").getByRole("img", { name: "Driving" }).locator("rect").count(), 2);
      await screenshot(page, "day");

      await page.getByRole("combobox", { name: "Vehicle" }).fill("-2");
      await page.keyboard.press("Enter");
      await page.getByText("Nothing was recorded on this day").waitFor();
      await page.goBack();
      await button(page, "Previous day").click();
      await page.getByText("Nothing was recorded on this day").waitFor();
    });
  });

  test("the scrubber, the chart and the playback show one moment", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash(dayPath) }, async (page) => {
      const scrubber = page.getByRole("slider", { name: "Time" });
      const chart = region(page, "Tachograph");
      const clock = async () => (await scrubber.getAttribute("aria-valuetext")) ?? "";
      await scrubber.fill(String(21 * 60));
      await shows(clock, "09:21:00");
      await shows(() => chart.locator("strong").allTextContents(), ["120 km/h", "2,600 rpm", "22.0 km"]);

      // The middle of the 79 minutes is in the gap.
      await chart.locator(".u-over").first().click();
      await chart.getByText("No data").waitFor();
      await shows(clock, /^09:39/);
      await page.getByLabel("Playback speed").selectOption("1×");
      await button(page, "Play").click();
      await until("the playback has leapt the gap", async () => (await clock()) >= "10:00:00");
      await button(page, "Pause").click();

      await button(page, "Show on the map").first().click();
      await shows(clock, "09:10:00");
      await chart.getByText("Harsh braking").waitFor();
      await button(chart, "Whole day").click();

      // A drag over the first half puts the middle of the chart at a quarter of the day.
      const plot = chart.locator(".u-over").first();
      const { width } = (await plot.boundingBox()) ?? assert.fail();
      await plot.dragTo(plot, { sourcePosition: { x: 2, y: 20 }, targetPosition: { x: width / 2, y: 20 }, steps: 4 });
      await plot.click();
      await shows(clock, /^09:19/);
    });
  });

  test("the driver's score explains each lost point", async (t) => {
    await visit(t, service, { user: company.admin, hash: company.hash("/drivers"), viewport: PHONE }, async (page) => {
      await shows(
        () => tableCells(page, "Ranking"),
        [
          [`1${MARKUP}`, "84.5", "Speeding", "2", "40.0 km", "38 min"],
          ["–driver-2", "–", "–", "–", "–", "–"],
        ],
      );
      await assertNoSidewaysScroll(page);
      await page.getByRole("link", { name: MARKUP }).click();
      const explanation = region(page, "Where the points went");
      await explanation.getByText("100 points, less 15.5 lost, leaves 84.5.").waitFor();
      // 120 s of 2,290: the 10 s in which the second trip gets going count as driving.
      await shows(
        () => explanation.getByRole("listitem").allTextContents(),
        [
          "Speeding−10.52 min over the limit, which is 5.24% of the driving time. Each 1% costs 2 points, up to 25.",
          "Harsh braking−5.0Once in 40.0 km, which is 2.50 per 100 km. Each one per 100 km costs 2 points, up to 15.",
        ],
      );
      await region(page, "Trend").getByRole("img", { name: "84.5 · 40.0 km" }).waitFor();
      await assertNoSidewaysScroll(page);

      await region(page, "Violations").getByRole("link", { name: "09:20" }).click();
      await region(page, "Route").getByText("09:20:00").waitFor();
      await assertNoSidewaysScroll(page);
    });
  });
});
