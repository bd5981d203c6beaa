// What both benchmarks need.

import { addUser, type Service } from "../tests/harness.ts";

export function percentile(values: number[], share: number) {
  const sorted = Float64Array.from(values).sort();
  return Math.round(sorted[Math.floor(share * (sorted.length - 1))] ?? Number.NaN);
}

/** Drives `company-1` until the simulator ends. */
export function simulate(service: Service, options: string) {
  return service.run("simulate", "--teltonika", service.teltonika, "--protocol", "teltonika-8e", ...options.split(" "));
}

export async function adminOf(service: Service) {
  const user = await addUser(service, "admin", "company-1");
  const company = (await user.call("GET", "/companies")).items[0];
  return { user, company, api: `/companies/${company.id}`, pages: `#/c/${company.id}` };
}

export function printTable(heads: string[], rows: (string | number)[][]) {
  for (const row of [heads, heads.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}
