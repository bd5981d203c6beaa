import { allPages, api } from "../api/client.ts";
import { allDrivers, allVehicles, allZones } from "../api/lists.ts";
import { here } from "../app/session.ts";
import { compareNames } from "../i18n/format.ts";

/** The server puts truck-10 before truck-2. */
const byName = <Row extends { name: string }>(rows: Row[]) => rows.sort((a, b) => compareNames(a.name, b.name));

export const loadVehicles = () => allVehicles().then(byName);
export const loadDrivers = () => allDrivers().then(byName);
export const loadZones = () => allZones().then(byName);

export const loadClasses = () =>
  allPages((query) => api.GET("/api/companies/{company}/classes", { params: { path: here(), query } })).then(byName);

export async function loadDevices() {
  const devices = await allPages((query) => api.GET("/api/companies/{company}/devices", { params: { path: here(), query } }));
  return devices.sort((a, b) => compareNames(a.vehicle, b.vehicle));
}
