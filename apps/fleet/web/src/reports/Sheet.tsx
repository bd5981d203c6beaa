import "./sheet.css";
import type { ComponentChildren } from "preact";
import type { Violation, WorkSheet } from "../api/types.ts";
import { company } from "../app/session.ts";
import { TimeChart } from "../charts/TimeChart.tsx";
import { localTime } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import {
  formatDate,
  formatDayTime,
  formatDistance,
  formatDuration,
  formatFuel,
  formatNumber,
  formatSeconds,
  formatSpeed,
  formatTime,
  UNKNOWN,
} from "../i18n/format.ts";
import { kindName, violationDetail } from "../i18n/terms.ts";
import { words } from "./words.ts";

type Props = {
  sheet: WorkSheet;
  violations: Violation[];
  /** Of the working day, in milliseconds since 1970. */
  start: number;
  end: number;
};

type Span = { start_time: string; end_time: string; is_ongoing: boolean };

const place = (lat: number | null, lon: number | null) =>
  lat === null || lon === null ? UNKNOWN : `${lat.toFixed(4)}, ${lon.toFixed(4)}`;

const lengthOf = ({ start_time, end_time, is_ongoing }: Span) =>
  is_ongoing ? common.ongoing : formatDuration((Date.parse(end_time) - Date.parse(start_time)) / 1000 || null);

/** One vehicle's and driver's day, laid out for A4. */
export function Sheet({ sheet, violations, start, end }: Props) {
  const driver = sheet.driver ?? common.noDriver;
  // A trip may reach in from the day before, and a working day may go on past midnight.
  const clock = (time: string | null) =>
    time === null || localTime(time).startsWith(sheet.date) ? formatTime(time) : formatDayTime(time);
  const stopAfter = (trip: Span) => sheet.stops.find(({ start_time }) => start_time === trip.end_time);
  const totals = [
    [words.out, clock(sheet.start_time)],
    [words.back, clock(sheet.end_time)],
    [words.odometerOut, formatDistance(sheet.start_odometer_km)],
    [words.odometerBack, formatDistance(sheet.end_odometer_km)],
    [common.distance, formatDistance(sheet.distance_km)],
    [words.fuelUsed, formatFuel(sheet.fuel_l)],
    [common.drivingTime, formatDuration(sheet.driving_s)],
    [common.idlingTime, formatDuration(sheet.idling_s)],
    [common.breakTime, formatDuration(sheet.break_s)],
    [common.topSpeed, formatSpeed(sheet.top_speed_kmh)],
    [common.meanSpeed, formatSpeed(sheet.mean_speed_kmh)],
    [common.violations, formatNumber(violations.length)],
  ];
  return (
    <article class="sheet" aria-label={`${sheet.vehicle} · ${driver}`}>
      <header>
        <div>
          <h2>{words.sheet}</h2>
          <p>{`${formatDate(sheet.date)} · ${company().name}`}</p>
        </div>
        <div class="signatures" aria-hidden>
          <span>{common.driver}</span>
          <span>{words.checkedBy}</span>
        </div>
      </header>
      <dl>
        {[[common.vehicle, sheet.vehicle], [common.driver, driver], ...totals].map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <section>
        <h3>{common.timeChart}</h3>
        <TimeChart intervals={sheet.time_chart} start={start} end={end} />
      </section>
      <Listing
        title={words.legs}
        note={`${words.firstPlace} ${place(sheet.from_lat, sheet.from_lon)}`}
        heads={[
          "#",
          words.departure,
          words.arrival,
          common.duration,
          common.distance,
          common.topSpeed,
          words.place,
          words.stopTime,
        ]}
        rows={sheet.trips.map((trip, index) => {
          const stop = stopAfter(trip);
          return [
            index + 1,
            clock(trip.start_time),
            trip.is_ongoing ? UNKNOWN : clock(trip.end_time),
            lengthOf(trip),
            formatDistance(trip.distance_km),
            formatSpeed(trip.top_speed_kmh),
            trip.is_ongoing ? UNKNOWN : place(trip.to_lat, trip.to_lon),
            stop ? lengthOf(stop) : UNKNOWN,
          ];
        })}
      />
      <Listing
        title={common.violations}
        heads={[common.time, common.kind, words.detail, common.duration]}
        rows={violations.map((violation) => [
          formatSeconds(violation.start_time),
          kindName(violation.kind),
          violationDetail(violation),
          lengthOf(violation),
        ])}
      />
      <footer>{words.remarks}</footer>
    </article>
  );
}

type ListingProps = { title: string; note?: string; heads: string[]; rows: ComponentChildren[][] };

function Listing({ title, note, heads, rows }: ListingProps) {
  return (
    <section>
      <h3>
        {title}
        <small>{rows.length ? note : words.none}</small>
      </h3>
      {rows.length > 0 && (
        <div class="listing">
          <table aria-label={title}>
            <thead>
              <tr>
                {heads.map((head) => (
                  <th key={head} scope="col">
                    {head}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((cells, row) => (
                <tr key={row}>
                  {cells.map((cell, column) => (
                    <td key={heads[column]}>{cell}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}
