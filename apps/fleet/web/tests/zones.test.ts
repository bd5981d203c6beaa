import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { addCompany, type TestCompany } from "./company.ts";
import { assertNoSidewaysScroll, button, MARKUP, PHONE, region, until, useBrowser, useService, visit } from "./harness.ts";

useBrowser();
const service = useService();

/** Of Web Mercator at the equator, at the zoom to which typed coordinates lead. */
const DEGREES_IN_A_PIXEL = 360 / 256 / 2 ** 16;
const CENTRE = { lat: 39.9, lon: 116.4 };

/** Moves the map to the centre, and tells where on the screen a point is that is so many pixels off it. */
async function goToCentre(page: Page) {
  await page.getByLabel("Latitude, longitude", { exact: true }).fill(`${CENTRE.lat}, ${CENTRE.lon}`);
  await button(page, "Go there").click();
  await button(page, "Add zone").click();
  return async (right: number, down: number): Promise<[number, number]> => {
    const map = region(page, "Map");
    await map.scrollIntoViewIfNeeded();
    const box = (await map.boundingBox()) ?? assert.fail("the map is not shown");
    return [box.x + box.width / 2 + right, box.y + box.height / 2 + down];
  };
}

function assertAt([lat = 0, lon = 0]: number[], right: number, down: number) {
  const found = [
    (lon - CENTRE.lon) / DEGREES_IN_A_PIXEL,
    (CENTRE.lat - lat) / DEGREES_IN_A_PIXEL / Math.cos((lat * Math.PI) / 180),
  ];
  assert.ok(Math.hypot(Number(found[0]) - right, Number(found[1]) - down) < 2, `it is at ${found}, and not at ${[right, down]}`);
}

const untilPoints = (page: Page, count: number) =>
  until(`there are ${count} points`, async () => {
    const text = await page.getByLabel("Coordinates", { exact: true }).inputValue();
    return text.split("\n").filter(Boolean).length === count;
  });

async function save(page: Page, company: TestCompany) {
  await button(page, "Save").click();
  await button(page, "Add zone").waitFor();
  return (await company.call("GET", "/zones")).items[0];
}

test("a polygon is drawn and changed with the mouse", async (t) => {
  const company = await addCompany(service);
  await visit(t, service, { user: company.admin, hash: company.hash("/setup/zones") }, async (page) => {
    const at = await goToCentre(page);
    await page.getByLabel("Name").fill(MARKUP);
    await page.getByLabel("Danger zone").check();
    await button(page, "Polygon").click();
    const corners = [
      [-100, -100],
      [100, -100],
      [100, 50],
      [-200, 200],
    ] as const;
    for (const [index, [right, down]] of corners.entries()) {
      await page.mouse.click(...(await at(right, down)));
      await untilPoints(page, index + 1);
      if (index !== 1) continue;
      await button(page, "Save").click();
      await page.getByText("It needs at least 3 points.").waitFor();
    }
    await button(page, "Undo").click();
    await untilPoints(page, 3);

    await page.mouse.move(...(await at(100, 50)));
    await page.mouse.down();
    await page.mouse.move(...(await at(150, 120)), { steps: 4 });
    await page.mouse.up();

    const { name, is_danger, shape } = await save(page, company);
    assert.deepEqual([name, is_danger, shape.polygon.length], [MARKUP, true, 3]);
    assertAt(shape.polygon[0], -100, -100);
    assertAt(shape.polygon[1], 100, -100);
    assertAt(shape.polygon[2], 150, 120);
  });
});

test("a corridor that is tapped on GCJ-02 tiles is stored in WGS-84", async (t) => {
  const company = await addCompany(service, {
    tiles: { url: `${service.http}/tiles/{z}/{x}/{y}.png`, attribution: "", is_gcj02: true },
  });
  const options = {
    user: company.admin,
    hash: company.hash("/setup/zones"),
    viewport: PHONE,
    hasTouch: true,
    expectedErrors: /\/tiles\//,
  };
  await visit(t, service, options, async (page) => {
    const at = await goToCentre(page);
    await button(page, "Corridor").tap();
    await page.touchscreen.tap(...(await at(-80, 0)));
    await untilPoints(page, 1);
    await page.touchscreen.tap(...(await at(80, 40)));
    await untilPoints(page, 2);
    await page.getByLabel("Name").fill("长安街");
    await page.getByLabel("Speed limit").fill("40");
    await assertNoSidewaysScroll(page);

    const { speed_limit, shape } = await save(page, company);
    assert.deepEqual([speed_limit, shape.corridor.radius_m], [40, 30]);
    assertAt(shape.corridor.line[0], -80, 0);
    assertAt(shape.corridor.line[1], 80, 40);
  });
});
