import { FileText } from "lucide-preact";
import { useLoad } from "../api/hooks.ts";
import { allSummaries } from "../api/lists.ts";
import type { Summary } from "../api/types.ts";
import { setQuery } from "../app/router.ts";
import { companyLink } from "../app/session.ts";
import { ScoreBadge } from "../drivers/ScoreBadge.tsx";
import type { Period } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { compareNames, formatDistance, formatDuration, formatFuel, formatNumber } from "../i18n/format.ts";
import { PeriodPicker } from "../ui/DatePickers.tsx";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { optionsOf } from "../ui/options.ts";
import { Figures } from "../ui/Page.tsx";
import { countViolations } from "../violations/count.ts";
import { monthIn, PrintHeading, Toolbar } from "./Report.tsx";
import { hoursMinutes, most, sum, type TotalledColumn, TotalledTable, tenths, totalled } from "./TotalledTable.tsx";
import { countNames, reportNames, words } from "./words.ts";

type Subject = "vehicle" | "driver";

/** Those without a driver come last. */
const byName = (a: Summary, b: Summary) =>
  Number(a.name === null) - Number(b.name === null) || compareNames(a.name ?? "", b.name ?? "");

function columnsOf(by: Subject, period: Period): TotalledColumn<Summary>[] {
  const link = (id: number) =>
    by === "driver" ? companyLink(`/drivers/${id}`, period) : companyLink("/reports/violations", { ...period, vehicle: id });
  return [
    {
      title: common[by],
      sortBy: ({ name }) => name,
      cell: ({ id, name }) => (id === null ? common.noDriver : <a href={link(id)}>{name}</a>),
    },
    totalled(words.days, (row) => row.days, formatNumber),
    totalled(`${common.distance} (km)`, (row) => row.distance_km, tenths),
    totalled(`${words.driving} (h:mm)`, (row) => row.driving_s, hoursMinutes),
    totalled(`${words.idling} (h:mm)`, (row) => row.idling_s, hoursMinutes),
    totalled(`${words.top} (km/h)`, (row) => row.top_speed_kmh, formatNumber, most),
    totalled(`${common.fuel} (L)`, (row) => row.fuel_l, tenths),
    ...optionsOf(countNames).map(({ value, label }) => totalled<Summary>(label, (row) => row[value], formatNumber)),
    totalled(words.drivingTooLong, (row) => row.driving_time, formatNumber),
    {
      title: common.score,
      kind: "number",
      sortBy: ({ score }) => score.points,
      cell: ({ score }) => <ScoreBadge points={score.points} />,
    },
  ];
}

export function Summaries({ report, query }: { report: "vehicles" | "drivers"; query: URLSearchParams }) {
  const by = report === "vehicles" ? "vehicle" : "driver";
  const period = monthIn(query);
  const summaries = useLoad(async () => (await allSummaries(by, period)).sort(byName), [period]);
  return (
    <div class="report landscape">
      <Toolbar report={report} selection={period} isReady={!!summaries.data?.length}>
        <PeriodPicker value={period} onValue={setQuery} />
      </Toolbar>
      <PrintHeading report={report} period={period} />
      <Loaded load={summaries}>
        {(rows) =>
          rows.length ? (
            <>
              <div class="card no-print">
                <Figures
                  figures={[
                    [common.distance, formatDistance(sum(rows.map((row) => row.distance_km)))],
                    [common.drivingTime, formatDuration(sum(rows.map((row) => row.driving_s)))],
                    [common.idlingTime, formatDuration(sum(rows.map((row) => row.idling_s)))],
                    [words.fuelUsed, formatFuel(sum(rows.map((row) => row.fuel_l)))],
                    [common.violations, formatNumber(sum(rows.map(countViolations)))],
                  ]}
                />
              </div>

              <TotalledTable
                label={reportNames[report]}
                columns={columnsOf(by, period)}
                rows={rows}
                rowKey={({ id }) => id ?? "none"}
              />
            </>
          ) : (
            <div class="card">
              <Empty icon={FileText} title={words.nothing} />
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
