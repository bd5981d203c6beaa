import { api } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import { allDrivers, allVehicles } from "../api/lists.ts";
import { usePages } from "../api/usePages.ts";
import { setQuery } from "../app/router.ts";
import { here } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { formatNumber } from "../i18n/format.ts";
import { kindName, VIOLATION_KINDS } from "../i18n/terms.ts";
import { PeriodPicker } from "../ui/DatePickers.tsx";
import { confirm } from "../ui/Dialog.tsx";
import { ErrorNotice, Loaded } from "../ui/Feedback.tsx";
import { Select } from "../ui/Field.tsx";
import { MoreRows } from "../ui/MoreRows.tsx";
import { ViolationTable } from "../violations/ViolationTable.tsx";
import { Filter, idIn, monthIn, PrintHeading, Toolbar } from "./Report.tsx";
import { words } from "./words.ts";

/** About a hundred pages. */
const MOST_PRINTED = 5000;

export function Violations({ query }: { query: URLSearchParams }) {
  const period = monthIn(query);
  const kind = VIOLATION_KINDS.find((known) => known === query.get("kind"));
  const selection = { ...period, vehicle_id: idIn(query, "vehicle"), driver_id: idIn(query, "driver"), kind };
  const vehicles = useLoad(allVehicles, []);
  const drivers = useLoad(allDrivers, []);
  const pages = usePages(
    (page) => api.GET("/api/companies/{company}/violations", { params: { path: here(), query: { ...selection, ...page } } }),
    [selection],
  );
  const count = pages.data?.length ?? 0;

  async function loadAll() {
    const hasMore = count < MOST_PRINTED ? await pages.loadMore(MOST_PRINTED - count) : pages.hasMore;
    if (!hasMore) return true;
    return confirm({
      title: words.tooMany,
      text: words.cutShort(formatNumber(Math.max(count, MOST_PRINTED))),
      action: words.printPart,
    });
  }

  const [newest] = pages.data ?? [];
  const filters = [selection.vehicle_id && newest?.vehicle, selection.driver_id && newest?.driver, kind && kindName(kind)];
  return (
    <div class="report">
      <Toolbar report="violations" selection={selection} isReady={!!pages.data} beforePrint={loadAll}>
        <PeriodPicker value={period} onValue={setQuery} />
        <Select
          aria-label={common.kind}
          value={kind ?? null}
          options={[
            { value: null, label: words.allKinds },
            ...VIOLATION_KINDS.map((value) => ({ value, label: kindName(value) })),
          ]}
          onValue={(kind) => setQuery({ kind })}
        />
        <Filter by="vehicle" items={vehicles.data} query={query} />
        <Filter by="driver" items={drivers.data} query={query} />
      </Toolbar>
      <ErrorNotice error={vehicles.error ?? drivers.error} />
      <PrintHeading report="violations" period={period} filters={filters.map((filter) => filter || undefined)} />
      {/* The browser's own Print takes the list as it is. */}
      <p class="print-note">{(pages.hasMore ? words.cutShort : words.loaded)(formatNumber(count))}</p>
      <div class="card flush">
        <Loaded load={pages}>
          {(rows) => <ViolationTable violations={rows} show={["date", "vehicle", "driver"]} pageSize={Infinity} />}
        </Loaded>
        <MoreRows pages={pages} />
      </div>
    </div>
  );
}
