import { Truck } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLoad } from "../api/hooks.ts";
import { allSummaries, allVehicles } from "../api/lists.ts";
import type { Summary } from "../api/types.ts";
import { type PageProps, setQuery } from "../app/router.ts";
import { companyLink } from "../app/session.ts";
import { words as app } from "../app/words.ts";
import { isDate, today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import {
  compareNames,
  formatDate,
  formatDistance,
  formatDuration,
  formatNumber,
  formatSpeed,
  searchable,
} from "../i18n/format.ts";
import { words as live } from "../live/words.ts";
import { DayPicker } from "../ui/DatePickers.tsx";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { SearchBox } from "../ui/Field.tsx";
import { Card, Page } from "../ui/Page.tsx";
import { type Column, numberColumn, Table } from "../ui/Table.tsx";
import { countViolations } from "../violations/count.ts";

type Row = { id: number; name: string; group?: string | null; summary?: Summary };

async function loadRows(date: string): Promise<Row[]> {
  const [vehicles, summaries] = await Promise.all([allVehicles(), allSummaries("vehicle", { from: date, to: date })]);
  const byId = new Map(summaries.map((summary) => [summary.id, summary]));
  return vehicles.map((vehicle) => ({ ...vehicle, summary: byId.get(vehicle.id) })).sort((a, b) => compareNames(a.name, b.name));
}

/** What each vehicle did on a day, and the way to that day. */
export function VehiclesPage({ query }: PageProps) {
  const asked = query.get("date");
  const date = isDate(asked) ? asked : today();
  const rows = useLoad(() => loadRows(date), [date]);
  const [search, setSearch] = useState("");
  const wanted = searchable(search);

  const columns: Column<Row>[] = [
    {
      title: common.vehicle,
      sortBy: ({ name }) => name,
      cell: ({ id, name }) => <a href={companyLink(`/vehicles/${id}/${date}`)}>{name}</a>,
    },
    { title: common.group, sortBy: ({ group }) => group, cell: ({ group }) => group },
    numberColumn(common.distance, (row) => row.summary?.distance_km, formatDistance),
    numberColumn(common.drivingTime, (row) => row.summary?.driving_s, formatDuration),
    numberColumn(common.idlingTime, (row) => row.summary?.idling_s, formatDuration),
    numberColumn(common.topSpeed, (row) => row.summary?.top_speed_kmh, formatSpeed),
    numberColumn(common.violations, (row) => row.summary && countViolations(row.summary), formatNumber),
  ];
  const actions = <DayPicker value={date} onValue={(date) => setQuery({ date })} />;
  return (
    <Page title={app.vehicles} subtitle={formatDate(date)} actions={actions}>
      <Card flush actions={<SearchBox value={search} onValue={setSearch} />}>
        <Loaded load={rows}>
          {(rows) => (
            <Table
              label={app.vehicles}
              columns={rows.some(({ group }) => group) ? columns : columns.toSpliced(1, 1)}
              rows={rows.filter(({ name, group }) => searchable(`${name}\n${group ?? ""}`).includes(wanted))}
              rowKey={({ id }) => id}
              empty={rows.length ? undefined : <Empty icon={Truck} title={live.noVehicles} text={live.noVehiclesDetail} />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
