import { api, data } from "../../api/client.ts";
import type { Schemas } from "../../api/types.ts";
import { here, reloadCompanies } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { toast } from "../../ui/toast.tsx";

export async function changeCompany(changes: Partial<Schemas["CompanyInput"]>, query: { from?: string } = {}) {
  const path = here();
  // The API takes the whole company, and another admin may have changed it since this page was opened.
  const { name, time_zone, day_start, thresholds, tiles, keep_days } = await data(
    api.GET("/api/companies/{company}", { params: { path } }),
  );
  const body = { name, time_zone, day_start, thresholds, tiles, keep_days, ...changes };
  await api.PUT("/api/companies/{company}", { params: { path, query }, body });
  await reloadCompanies();
  toast(common.saved);
}
