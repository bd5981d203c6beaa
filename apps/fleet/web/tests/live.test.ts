import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, test } from "node:test";
import type { Page } from "playwright-core";
import { addCompany } from "./company.ts";
import {
  addUser,
  assertNoSidewaysScroll,
  button,
  MARKUP,
  PHONE,
  region,
  screenshot,
  shows,
  until,
  useBrowser,
  useService,
  visit,
} from "./harness.ts";

useBrowser();
const service = useService();

const DEPOT = { lat: 35.6, lon: 139.78 };
/** 400 m to the north. */
const QUAY = { lat: 35.6036, lon: 139.78 };
const DRIVING_GREEN = [0x16, 0xa0, 0x60];

const ago = (seconds: number) => Math.floor(Date.now() / 1000 - seconds) * 1000;
const rows = (page: Page, list: string) => page.getByRole("list", { name: list, exact: true }).getByRole("listitem");
const names = (page: Page) => rows(page, "Vehicles").locator("strong").allTextContents();
const bell = (page: Page) => page.getByRole("banner").getByRole("link", { name: /Warnings/ });

/** Waits until a moving vehicle's arrow is drawn in the middle of the map. */
async function arrowInMiddle(page: Page) {
  const read = () =>
    page.locator("canvas.vehicle-layer").evaluate((canvas: HTMLCanvasElement) => {
      const pixel = canvas.getContext("2d")?.getImageData(canvas.width / 2, canvas.height / 2, 1, 1);
      return [...(pixel?.data ?? [])].slice(0, 3);
    });
  await until("the arrow is drawn", async () => String(await read()) === String(DRIVING_GREEN));
}

/** A company whose one vehicle is about to drive into a danger zone. */
async function nearDanger(vehicleName = "truck-1", zoneName = "quay") {
  const company = await addCompany(service);
  const shape = { circle: { centre: [QUAY.lat, QUAY.lon], radius_m: 100 } };
  await company.call("POST", "/zones?from=always", { name: zoneName, shape, is_danger: true });
  const truck = await company.addVehicle(vehicleName, "teltonika");
  await truck.send({ time: ago(40), ...DEPOT, speedKmh: 40 });
  return { company, truck, enter: () => truck.send({ time: ago(0), ...QUAY, speedKmh: 42 }) };
}

describe("live", () => {
  test("devices' bytes reach the list and the map", async (t) => {
    const company = await addCompany(service);
    const truck = await company.addVehicle("truck-10", "teltonika", "north");
    const van = await company.addVehicle("truck-9", "osmand", "south");
    await visit(t, service, { user: company.admin }, async (page) => {
      await rows(page, "Vehicles").filter({ hasText: "Never heard" }).nth(1).waitFor();
      await shows(() => names(page), ["truck-9", "truck-10"]);
      await page.evaluate("window.drawn = []; addEventListener('fleet:drawn', (event) => drawn.push(...event.detail))");

      await truck.send({ time: ago(1), ...DEPOT, speedKmh: 54 });
      await rows(page, "Vehicles")
        .filter({ hasText: /truck-10.*54 km\/h.*Driving/ })
        .waitFor();
      await arrowInMiddle(page);
      await shows(() => page.evaluate("[drawn[0].vehicle_id, drawn[0].lat]"), [truck.id, DEPOT.lat]);

      await van.send({ time: ago(1), lat: 35.7, lon: 139.7, speedKmh: 0 });
      await page.getByRole("button", { name: "1 Stopped" }).click();
      await shows(() => names(page), ["truck-9"]);
      await page.getByRole("button", { name: "1 Stopped" }).click();
      await region(page, "Vehicles").getByLabel("Group").selectOption("north");
      await shows(() => names(page), ["truck-10"]);
      await region(page, "Vehicles").getByLabel("Group").selectOption({ index: 0 });
      await region(page, "Vehicles").getByLabel("Search").fill("ＴＲＵＣＫ-１");
      await shows(() => names(page), ["truck-10"]);

      const map = region(page, "Map");
      await map.click();
      const card = region(page, "Selected vehicle");
      await card.getByText("54 km/h").waitFor();
      await button(card, "Follow").click();
      await truck.send({ time: ago(0) + 25_000, ...QUAY, speedKmh: 58 });
      await card.getByText("58 km/h").waitFor();
      await arrowInMiddle(page);
    });
  });

  test("a danger warns on every page, and is acknowledged for all tabs", async (t) => {
    const { company, enter } = await nearDanger(MARKUP, `${MARKUP} quay`);
    const user = await addUser(service, "dispatcher", company.name);
    await visit(t, service, { user, hash: company.hash("/live") }, async (page) => {
      const other = await page.context().newPage();
      const hasLoaded = other.waitForResponse(/\/warnings/);
      await other.goto(`${service.http}/${company.hash("/drivers")}`);
      await Promise.all([hasLoaded, page.getByText("All clear").waitFor()]);

      // What happened days ago is no warning, though it is news.
      const late = await company.addVehicle("truck-2", "teltonika");
      await late.send({ time: ago(3 * 86_400), ...QUAY, speedKmh: 30 }, { time: ago(3 * 86_400 - 50), ...DEPOT, speedKmh: 30 });
      await until("the old violation is found", async () => (await company.call("GET", "/violations")).items.length);

      await enter();
      const toast = other.getByRole("link", { name: `Danger zone · ${MARKUP}` });
      await toast.waitFor();
      await bell(other).getByText("1").waitFor();
      const warning = rows(page, "Warnings").filter({ hasText: `${MARKUP} quay · 42 km/h` });
      await warning.getByText("Danger zone").click();
      await region(page, "Map").getByText("Danger zone").waitFor();
      await screenshot(page, "live-warning");

      await button(warning, "Acknowledge").click();
      await page.getByLabel("Note (optional)").fill("called the driver");
      await page.keyboard.press("Enter");
      await page.getByText("All clear").waitFor();
      await bell(other).getByText("1").waitFor({ state: "detached" });
      await shows(() => toast.count(), 0);
      const { items } = await company.call("GET", "/violations");
      assert.equal(items[0].acknowledgement.note, "called the driver");
    });
  });

  test("a read-only user cannot acknowledge, and a withdrawn warning goes", async (t) => {
    const { company, enter } = await nearDanger();
    await enter();
    const user = await addUser(service, "read-only", company.name);
    await visit(t, service, { user, viewport: PHONE }, async (page) => {
      await bell(page).click();
      await rows(page, "Warnings").filter({ hasText: "Danger zone" }).waitFor();
      await shows(() => page.getByRole("button", { name: /Acknowledge/ }).count(), 0);
      await assertNoSidewaysScroll(page);

      const { items } = await company.call("GET", "/zones");
      await company.call("DELETE", `/zones/${items[0].id}?from=always`);
      await page.getByText("All clear").waitFor();
    });
  });

  test("the stream comes back after an HTTP error, and a lost session leads to the log-in and back", async (t) => {
    const { company, enter } = await nearDanger();
    await visit(t, service, { user: company.admin, hash: "#/forgot", expectedErrors: /status of (401|502)/ }, async (page) => {
      await page.route("**/events", (route) => route.fulfill({ status: 502 }));
      await page.goto(`${service.http}/${company.hash("/live?tab=warnings")}`);
      await page.getByText("Reconnecting…").waitFor();
      await enter();
      await page.unroute("**/events");
      await rows(page, "Warnings").filter({ hasText: "Danger zone" }).waitFor();
      await page.getByText("Reconnecting…").waitFor({ state: "detached" });

      await company.admin.call("DELETE", "/session");
      await page.getByLabel("Email").fill(company.admin.email);
      await page.getByLabel("Password").fill("not the password");
      await button(page, "Log in").click();
      await page.getByRole("alert").getByText("The email or password is wrong").waitFor();
      await page.getByLabel("Password").fill(company.admin.password);
      await button(page, "Log in").click();
      await rows(page, "Warnings").first().waitFor();
      assert.equal(new URL(page.url()).hash, company.hash("/live?tab=warnings"));
    });
  });

  test("the language is the browser's, and then the user's", async (t) => {
    const { company, enter } = await nearDanger();
    await enter();
    await visit(t, service, { locale: "zh-CN" }, async (page) => {
      await button(page, "登录").waitFor();
    });
    await visit(t, service, { user: company.admin, locale: "zh-CN" }, async (page) => {
      for (const [language, tag, list, kind] of [
        ["ja", "ja", "警告", "危険エリア進入"],
        ["zh", "zh-Hans", "告警", "进入危险区域"],
        ["en", "en", "Warnings", "Danger zone"],
      ] as const) {
        await company.admin.call("PUT", "/me", { name: "admin", language });
        await page.reload();
        await rows(page, list).filter({ hasText: kind }).waitFor();
        await shows(() => page.locator("html").getAttribute("lang"), tag);
      }
    });
  });

  test("over GCJ-02 tiles, a vehicle is shifted as they are", async (t) => {
    const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"><path d="M0 0h256v256H0z" fill="#eee"/></svg>';
    const asked = new Set<string | undefined>();
    const tiles = createServer((request, response) => {
      asked.add(request.url);
      response.writeHead(200, { "Content-Type": "image/svg+xml" }).end(svg);
    }).listen(0, "127.0.0.1");
    t.after(() => tiles.close());
    await once(tiles, "listening");
    const otherOrigin = `http://127.0.0.1:${(tiles.address() as AddressInfo).port}`;

    const company = await addCompany(service, {
      tiles: { url: `${otherOrigin}/{z}/{x}/{y}`, attribution: MARKUP, is_gcj02: true },
    });
    const truck = await company.addVehicle("truck-1", "teltonika");
    await truck.send({ time: ago(0), lat: 39.915, lon: 116.404, speedKmh: 30 });
    // In GCJ-02 that is 39.91640, 116.41024, which is 550 m away.
    const [shiftedTile, unshiftedTile] = ["/18/215839/99321", "/18/215834/99323"];

    await visit(t, service, { user: company.admin, otherOrigin }, async (page) => {
      await page.getByText(MARKUP).waitFor();
      await arrowInMiddle(page);
      await until("the map is zoomed in on the vehicle", async () => {
        await button(page, "Zoom in").click();
        return asked.has(shiftedTile);
      });
      assert.ok(!asked.has(unshiftedTile));
      await arrowInMiddle(page);
    });
  });

  test("a company without vehicles leads its admin to the first run", async (t) => {
    const company = await addCompany(service);
    await visit(t, service, { user: company.admin }, (page) => page.waitForURL(/\/start/));
  });
});
