import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { addCompany } from "./company.ts";
import { button, MARKUP, screenshot, shows, tableCells, useBrowser, useService, visit } from "./harness.ts";

useBrowser();
const service = useService();

const chooseFile = (page: Page, buffer: Buffer) =>
  page.locator("input[type=file]").setInputFiles({ name: "rows.csv", mimeType: "text/csv", buffer });

test("an import names its errors by row, and is applied once they are mended", async (t) => {
  const company = await addCompany(service);
  await visit(t, service, { user: company.admin, hash: company.hash("/setup/vehicles") }, async (page) => {
    const file = (protocol: string, imei: string) =>
      Buffer.from(
        `name,group,protocol,device identity\n${MARKUP},north,,\ntruck-2,north,${protocol},13912345678\ntruck-3,,teltonika,${imei}\n`,
      );
    await button(page, "Import").click();
    await chooseFile(page, file("pigeon", "not a number"));
    const rows = (await tableCells(page, "Errors")).map(([row]) => row);
    assert.deepEqual(rows, ["3", "4"]);
    assert.ok(await button(page, "Import these rows").isDisabled());
    await screenshot(page, "import-errors");

    await chooseFile(page, file("jt808", "356307042441013"));
    await page.getByText("The file is in order").waitFor();
    assert.deepEqual((await company.call("GET", "/vehicles")).items, []);
    await button(page, "Import these rows").click();
    const vehicles = (await tableCells(page, "Vehicles")).map((cells) => cells.slice(0, 2));
    assert.deepEqual(vehicles, [
      [MARKUP, "north"],
      ["truck-2", "north"],
      ["truck-3", ""],
    ]);
  });
});

test("a Japanese user's CSV file is read as Shift_JIS", async (t) => {
  const company = await addCompany(service);
  await company.admin.call("PUT", "/me", { name: "admin-1", language: "ja" });
  const options = { user: company.admin, hash: company.hash("/setup/drivers"), expectedErrors: /status of 400 .*\/imports\// };
  await visit(t, service, options, async (page) => {
    await button(page, "取り込み").click();
    // 氏名, 佐藤 and 髙橋, on a line each.
    await chooseFile(page, Buffer.from("8e8196bc0d0a8db293a10d0afbfc8bb40d0a", "hex"));
    await page.getByText("問題はありません").waitFor();
    await shows(() => page.getByLabel("文字コード").inputValue(), "shift_jis");
    await page.getByText("髙橋").waitFor();
    await screenshot(page, "import-encoding");
    await button(page, "この内容で取り込む").click();
    await shows(async () => (await tableCells(page, "運転者")).map(([name]) => name).sort(), ["佐藤", "髙橋"]);
  });
});

test("a vehicle's thresholds show what they inherit, and only its own are stored", async (t) => {
  const company = await addCompany(service, { thresholds: { speed_limit: 80 } });
  await company.call("POST", "/classes", { name: "tanker", thresholds: { idling_for: 600 } });
  await visit(t, service, { user: company.admin, hash: company.hash("/setup/vehicles") }, async (page) => {
    await button(page, "Add vehicle").click();
    await page.getByLabel("Name or number plate").fill("truck-1");
    await page.getByLabel("Class").selectOption({ label: "tanker" });
    await page.getByText("Own thresholds").click();
    for (const value of ["80 km/h", "600 s", "3000 rpm"]) await page.getByText(`If empty: ${value}`).waitFor();
    await page.getByLabel("Harsh braking").pressSequentially("0.05");
    await page.keyboard.press("Enter");
    await shows(() => tableCells(page, "Vehicles"), [["truck-1", "", "tanker", "Harsh braking 0.05 g", ""]]);
    assert.deepEqual((await company.call("GET", "/vehicles")).items[0].thresholds, { harsh_braking: 0.05 });
  });
});

test("an invited dispatcher sets a password, and may add a shift but no vehicle", async (t) => {
  const company = await addCompany(service);
  await company.addVehicle("truck-1", "osmand");
  await company.call("POST", "/drivers", { name: "driver-1" });
  let link = "";
  await visit(t, service, { user: company.admin, hash: company.hash("/setup/users") }, async (page) => {
    await button(page, "Invite user").click();
    await page.getByLabel("Email").fill("invited@example.com");
    await page.getByLabel("Name").fill(MARKUP);
    await button(page, "Invite").click();
    link = await page.getByLabel("Link to set a password").inputValue();
    await button(page, "Done").click();
    await page.getByText("Invited", { exact: true }).waitFor();
  });

  await visit(t, service, { hash: new URL(link).hash }, async (page) => {
    await page.getByLabel("New password").fill("a long enough password");
    await button(page, "Set password and log in").click();
    await page.getByRole("link", { name: "Set-up" }).click();

    await button(page, "Add shift").click();
    for (const [name, typed] of [
      ["Driver", "driver-1"],
      ["Vehicle", "truck-1"],
    ] as const) {
      await page.getByRole("combobox", { name }).fill(typed);
      await page.getByRole("option", { name: typed }).click();
    }
    await page.getByLabel("Start").fill("2026-03-01T22:00");
    await page.getByLabel("End").fill("2026-03-02T06:30");
    await button(page, "Save").click();
    await shows(() => tableCells(page, "Shifts"), [["driver-1", "1 Mar, 22:00", "2 Mar, 06:30", "truck-1", "8 h 30 min", ""]]);
    const { items } = await company.call("GET", "/shifts?from=2026-03-01&to=2026-03-01");
    assert.equal(Date.parse(items[0].start_time), Date.parse("2026-03-01T22:00+09:00"));

    const sections = page.getByRole("navigation", { name: "Set-up" }).getByRole("link");
    await shows(() => sections.allTextContents(), ["Vehicles", "Devices", "Drivers", "Shifts", "Zones", "Thresholds"]);
    await sections.first().click();
    await shows(() => tableCells(page, "Vehicles"), [["truck-1", "", "", ""]]);
    await shows(() => page.getByRole("button", { name: /^(Add|Import|Edit|Remove)/ }).count(), 0);
  });
});

test("a key works until it is revoked, and the audit log tells of both", async (t) => {
  const company = await addCompany(service);
  await visit(t, service, { user: company.admin, hash: company.hash("/setup/keys") }, async (page) => {
    await button(page, "Add key").click();
    await page.getByLabel("What it is for").fill("payroll");
    await page.keyboard.press("Enter");
    const secret = await page.getByLabel("Key", { exact: true }).inputValue();
    const status = async () =>
      (await fetch(`${service.http}/api/companies/${company.id}/vehicles`, { headers: { Authorization: `Bearer ${secret}` } }))
        .status;
    assert.equal(await status(), 200);
    await button(page, "Done").click();

    await button(page, "Remove payroll").click();
    await button(page, "Remove").click();
    await page.getByText("No keys yet").waitFor();
    assert.equal(await status(), 401);

    await page.getByRole("link", { name: "Audit log" }).click();
    const actions = (await tableCells(page, "Audit log")).map((cells) => cells[2]?.trim());
    assert.deepEqual(actions.slice(0, 2), ["Remove API key", "Add API key"]);
  });
});
