// A company of a test's own, whose vehicles the test drives.

import { addUser, type Service, until } from "./harness.ts";
import { type Fix, upload } from "./teltonika.ts";

let companies = 0;
let devices = 0;

/** `settings` are any of the company's fields. */
export async function addCompany(service: Service, settings: object = {}) {
  const name = `company-${++companies}`;
  await service.run("company", "set", name, "--time-zone", "Asia/Tokyo");
  const admin = await addUser(service, "admin", name);
  const { company_id: id } = await admin.call("GET", "/me");
  const call = (method: string, path: string, body?: unknown) => admin.call(method, `/companies/${id}${path}`, body);
  await call("PUT", "?from=always", { name, time_zone: "Asia/Tokyo", day_start: "00:00", ...settings });

  async function addVehicle(name: string, protocol: "teltonika" | "osmand", group?: string) {
    const vehicle = await call("POST", "/vehicles", { name, group });
    const identity = String(350_000_000_000_000 + ++devices);
    await call("POST", "/devices", { protocol, identity, vehicle_id: vehicle.id });

    async function sendByPhone({ time, lat, lon, speedKmh }: Fix) {
      const query = `id=${identity}&lat=${lat}&lon=${lon}&timestamp=${time}&speed=${speedKmh / 1.852}`;
      return (await fetch(`http://${service.osmand}/?${query}`)).ok;
    }
    async function send(...fixes: Fix[]) {
      // The service learns of a new device within a moment.
      if (protocol === "teltonika") await until("the fixes are taken", () => upload(service.teltonika, identity, fixes));
      else for (const fix of fixes) await until("the fix is taken", () => sendByPhone(fix));
    }
    return { id: vehicle.id as number, send };
  }

  return { id: id as number, name, admin, call, addVehicle, hash: (path: string) => `#/c/${id}${path}` };
}

export type TestCompany = Awaited<ReturnType<typeof addCompany>>;
