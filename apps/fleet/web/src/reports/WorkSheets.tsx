import { FileText, List } from "lucide-preact";
import { allPages, api, data } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import { allVehicles } from "../api/lists.ts";
import type { WorkSheet } from "../api/types.ts";
import { setQuery } from "../app/router.ts";
import { companyLink, here } from "../app/session.ts";
import { isDate, today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { compareNames, formatNumber, formatTime } from "../i18n/format.ts";
import { Button } from "../ui/Button.tsx";
import { DayPicker } from "../ui/DatePickers.tsx";
import { Empty, ErrorNotice, Loaded } from "../ui/Feedback.tsx";
import { Select } from "../ui/Field.tsx";
import { countViolations } from "../violations/count.ts";
import { Filter, idIn, PrintHeading, Toolbar } from "./Report.tsx";
import { Sheet } from "./Sheet.tsx";
import { hoursMinutes, most, type TotalledColumn, TotalledTable, tenths, totalled } from "./TotalledTable.tsx";
import { reportNames, words } from "./words.ts";

type Selection = { from: string; to: string; vehicle_id?: number };

/** So many sheets are shown, and printed, at a time. */
const BATCH = 100;

const keyOf = ({ vehicle_id, driver_id }: { vehicle_id: number; driver_id: number | null }) => `${vehicle_id} ${driver_id}`;

/** A parked vehicle has a record too, and so have the seconds before a driver shows a badge. */
const isWorthASheet = (sheet: WorkSheet) => sheet.trips.length > 0 || sheet.idling_s >= 60 || countViolations(sheet) > 0;

async function loadSheets(selection: Selection) {
  const sheets = await allPages((page) =>
    api.GET("/api/companies/{company}/work-sheets", { params: { path: here(), query: { ...selection, ...page } } }),
  );
  const worked = sheets.filter(isWorthASheet);
  const startOf = ({ start_time }: WorkSheet) => Date.parse(start_time ?? "") || 0;
  worked.sort((a, b) => compareNames(a.vehicle, b.vehicle) || startOf(a) - startOf(b));
  return { sheets: worked, slight: sheets.length - worked.length };
}

/** What a sheet shows besides its own figures. */
async function loadSurroundings(selection: Selection, vehicle: number) {
  const [day, violations] = await Promise.all([
    data(
      api.GET("/api/companies/{company}/vehicles/{vehicle}/days/{date}", {
        params: { path: { ...here(), vehicle, date: selection.from } },
      }),
    ),
    allPages((page) =>
      api.GET("/api/companies/{company}/violations", { params: { path: here(), query: { ...selection, ...page } } }),
    ),
  ]);
  return {
    start: Date.parse(day.start_time),
    end: Date.parse(day.end_time),
    violations: Map.groupBy(violations.toReversed(), keyOf),
  };
}

const columns = (): TotalledColumn<WorkSheet>[] => [
  {
    title: common.vehicle,
    sortBy: ({ vehicle }) => vehicle,
    cell: ({ date, vehicle, vehicle_id }) => (
      <a href={companyLink("/reports/work-sheets", { date, vehicle: vehicle_id })}>{vehicle}</a>
    ),
  },
  {
    title: common.driver,
    sortBy: ({ driver }) => driver,
    cell: ({ driver }) => driver ?? <span class="muted">{common.noDriver}</span>,
  },
  { title: words.out, kind: "number", sortBy: ({ start_time }) => start_time, cell: ({ start_time }) => formatTime(start_time) },
  { title: words.back, kind: "number", sortBy: ({ end_time }) => end_time, cell: ({ end_time }) => formatTime(end_time) },
  totalled(`${common.distance} (km)`, (row) => row.distance_km, tenths),
  totalled(`${words.driving} (h:mm)`, (row) => row.driving_s, hoursMinutes),
  totalled(`${words.idling} (h:mm)`, (row) => row.idling_s, hoursMinutes),
  totalled(`${words.breaks} (h:mm)`, (row) => row.break_s, hoursMinutes),
  totalled(`${words.top} (km/h)`, (row) => row.top_speed_kmh, formatNumber, most),
  totalled(`${common.fuel} (L)`, (row) => row.fuel_l, tenths),
  totalled(common.violations, countViolations, formatNumber),
];

export function WorkSheets({ query }: { query: URLSearchParams }) {
  const given = query.get("date");
  const date = isDate(given) ? given : today();
  const selection = { from: date, to: date, vehicle_id: idIn(query, "vehicle") };
  const showsSheets = selection.vehicle_id !== undefined || query.get("view") === "sheets";
  const vehicles = useLoad(allVehicles, []);
  const day = useLoad(async () => {
    const { sheets, slight } = await loadSheets(selection);
    return {
      sheets,
      slight,
      around: showsSheets && sheets[0] ? await loadSurroundings(selection, sheets[0].vehicle_id) : undefined,
    };
  }, [selection, showsSheets]);

  const count = day.data?.sheets.length ?? 0;
  const batches = Array.from({ length: Math.ceil(count / BATCH) }, (_, index) => ({
    value: index * BATCH,
    label: words.range(formatNumber(index * BATCH + 1), formatNumber(Math.min(count, (index + 1) * BATCH)), formatNumber(count)),
  }));
  const first = batches.find(({ value }) => value === idIn(query, "skip"))?.value ?? 0;
  return (
    <div class="report">
      <Toolbar report="work-sheets" selection={selection} isReady={count > 0}>
        <DayPicker value={date} onValue={(date) => setQuery({ date, skip: null })} />
        <Filter by="vehicle" items={vehicles.data} query={query} />
        <div class="joined">
          <Button icon={List} aria-pressed={!showsSheets} onClick={() => setQuery({ view: null, vehicle: null })}>
            {words.list}
          </Button>
          <Button icon={FileText} aria-pressed={showsSheets} onClick={() => setQuery({ view: "sheets" })}>
            {words.sheets}
          </Button>
        </div>
        {showsSheets && batches.length > 1 && (
          <Select aria-label={words.sheets} options={batches} value={first} onValue={(skip) => setQuery({ skip })} />
        )}
      </Toolbar>
      <ErrorNotice error={vehicles.error} />
      {!showsSheets && <PrintHeading report="work-sheets" period={selection} />}
      <Loaded load={day}>
        {({ sheets, around }) =>
          around ? (
            sheets
              .slice(first, first + BATCH)
              .map((sheet) => (
                <Sheet
                  key={keyOf(sheet)}
                  sheet={sheet}
                  start={around.start}
                  end={around.end}
                  violations={around.violations.get(keyOf(sheet)) ?? []}
                />
              ))
          ) : sheets.length ? (
            <TotalledTable label={reportNames["work-sheets"]} columns={columns()} rows={sheets} rowKey={keyOf} />
          ) : (
            <div class="card">
              <Empty icon={FileText} title={words.nothingOnDay} />
            </div>
          )
        }
      </Loaded>
      {!showsSheets && day.data?.slight ? <small>{words.slight(formatNumber(day.data.slight))}</small> : null}
    </div>
  );
}
