import { MapPin } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { WorkSheet } from "../api/types.ts";
import { companyLink } from "../app/session.ts";
import { Histogram } from "../charts/Histogram.tsx";
import { TimeChart } from "../charts/TimeChart.tsx";
import { common } from "../i18n/common.ts";
import { formatDistance, formatDuration, formatFuel, formatNumber, formatSpeed, formatTime, UNKNOWN } from "../i18n/format.ts";
import { Button } from "../ui/Button.tsx";
import { Card, Figures } from "../ui/Page.tsx";
import { Table } from "../ui/Table.tsx";
import { ViolationTable } from "../violations/ViolationTable.tsx";
import type { Day } from "./day.ts";
import { Legs } from "./Legs.tsx";
import { PlayerBar } from "./PlayerBar.tsx";
import { Player } from "./player.ts";
import { RouteMap } from "./RouteMap.tsx";
import { Tachograph } from "./Tachograph.tsx";
import { type Span, spanOf } from "./track.ts";
import { words } from "./words.ts";

/** `at` is the moment to start at. */
export function DayView({ day, at }: { day: Day; at: number | null }) {
  const player = useMemo(() => new Player(), []);
  const top = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => player.load(day), [day]);
  useLayoutEffect(() => {
    if (at) player.show({ from: at, to: at });
    else player.seek(day.trips[0] ? spanOf(day.trips[0]).from : 0);
  }, [at]);
  useEffect(() => () => player.pause(), []);

  function showButton(span: Span) {
    const show = () => {
      player.show(span);
      top.current?.scrollIntoView({ behavior: "smooth", block: "nearest" });
    };
    return <Button small variant="quiet" icon={MapPin} label={words.show} onClick={show} />;
  }

  return (
    <>
      <Totals day={day} />
      {day.track.time.length > 0 && (
        <div ref={top} class="day-replay">
          <section class="card flush route" aria-label={words.route}>
            <RouteMap day={day} player={player} />
            <PlayerBar player={player} />
          </section>
          <Tachograph day={day} player={player} />
          <Legs day={day} player={player} />
        </div>
      )}
      <Card title={common.timeChart}>
        <TimeChart intervals={day.intervals} start={day.span.from} end={day.span.to} />
      </Card>
      <div class="columns" style={{ "--column": "340px" }}>
        <Card title={words.speedHistogram}>
          <Histogram label={words.speedHistogram} seconds={day.speedHistogram} step={10} unit="km/h" />
        </Card>
        {day.rpmHistogram.some(Boolean) && (
          <Card title={words.rpmHistogram}>
            <div style={{ "--bar": "var(--rpm)" }}>
              <Histogram label={words.rpmHistogram} seconds={day.rpmHistogram} step={250} unit="rpm" />
            </div>
          </Card>
        )}
      </div>
      <Card flush title={common.violations}>
        <ViolationTable violations={day.violations} show={["driver"]} action={(violation) => showButton(spanOf(violation))} />
      </Card>
      {day.visits.length > 0 && (
        <Card flush title={words.visits}>
          <Table
            label={words.visits}
            rows={day.visits}
            rowKey={(visit) => `${visit.zone_id} ${visit.start_time}`}
            columns={[
              { title: common.zone, cell: (visit) => visit.zone },
              { title: common.start, cell: (visit) => formatTime(visit.start_time) },
              { title: common.end, cell: (visit) => (visit.is_ongoing ? common.ongoing : formatTime(visit.end_time)) },
              {
                title: common.duration,
                kind: "number",
                cell: (visit) => formatDuration((spanOf(visit).to - spanOf(visit).from) / 1000),
              },
              { title: words.show, kind: "actions", cell: (visit) => showButton(spanOf(visit)) },
            ]}
          />
        </Card>
      )}
    </>
  );
}

function Totals({ day: { sheets, violations } }: { day: Day }) {
  const known = (read: (sheet: WorkSheet) => number | null | undefined) => sheets.flatMap((sheet) => read(sheet) ?? []);
  const sum = (values: number[]) => (values.length ? values.reduce((total, value) => total + value) : null);
  const starts = known(({ start_time }) => (start_time ? Date.parse(start_time) : null));
  const ends = known(({ end_time }) => (end_time ? Date.parse(end_time) : null));
  const fuel = sum(known((sheet) => sheet.fuel_l));
  const drivers = sheets.flatMap(({ driver_id, driver }, index) =>
    driver_id == null ? (
      []
    ) : (
      <a key={index} href={companyLink(`/drivers/${driver_id}`)}>
        {driver}
      </a>
    ),
  );
  return (
    <div class="card day-totals">
      <Figures
        figures={[
          [common.driver, drivers.length ? drivers : UNKNOWN],
          [words.atWork, starts.length ? `${formatTime(Math.min(...starts))}–${formatTime(Math.max(...ends))}` : UNKNOWN],
          [common.distance, formatDistance(sum(known((sheet) => sheet.distance_km)))],
          [common.drivingTime, formatDuration(sum(known((sheet) => sheet.driving_s)))],
          [common.idlingTime, formatDuration(sum(known((sheet) => sheet.idling_s)))],
          [common.breakTime, formatDuration(sum(known((sheet) => sheet.break_s)))],
          [common.topSpeed, formatSpeed(Math.max(0, ...known((sheet) => sheet.top_speed_kmh)))],
          [common.fuel, formatFuel(fuel)],
          [common.violations, formatNumber(violations.length)],
        ]}
      />
    </div>
  );
}
