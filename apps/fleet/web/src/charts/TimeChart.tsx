import "./time-chart.css";
import type { WorkSheet } from "../api/types.ts";
import { localTime } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDuration, formatTime } from "../i18n/format.ts";
import { statusNames } from "../i18n/terms.ts";

type Props = {
  intervals: WorkSheet["time_chart"];
  /** The time that the chart spans, in milliseconds since 1970. */
  start: number;
  end: number;
};

const ACTIVITIES = ["driving", "idling", "stopped"] as const;
const HOUR_MS = 3_600_000;

/** The full hours of the company's clock, which may be a part of an hour off UTC's. */
function hoursIn(start: number, end: number): number[] {
  const pastHour = Number(localTime(start).slice(-2)) * 60_000 + (start % 60_000);
  const first = start + ((HOUR_MS - pastHour) % HOUR_MS);
  return Array.from({ length: Math.floor((end - first) / HOUR_MS) + 1 }, (_, hour) => first + hour * HOUR_MS);
}

/** A lane for each activity, with its total. It is SVG, and so prints sharply at any width. */
export function TimeChart({ intervals, start, end }: Props) {
  const share = (ms: number) => `${(100 * ms) / (end - start)}%`;
  const hours = hoursIn(start, end);
  const spans = intervals
    .map(({ activity, start_time, end_time }) => ({
      activity,
      from: Math.max(start, Date.parse(start_time)),
      to: Math.min(end, Date.parse(end_time)),
    }))
    .filter(({ from, to }) => from < to);
  return (
    <figure class="time-chart" aria-label={common.timeChart}>
      {ACTIVITIES.map((activity) => {
        const own = spans.filter((span) => span.activity === activity);
        return (
          <div key={activity} class="lane">
            <span>{statusNames[activity]}</span>
            <svg role="img" aria-label={statusNames[activity]}>
              {hours.map((hour) => (
                <line key={hour} x1={share(hour - start)} x2={share(hour - start)} y2="100%" />
              ))}
              {own.map(({ from, to }) => (
                <rect
                  key={from}
                  x={share(from - start)}
                  width={share(to - from)}
                  y="20%"
                  height="60%"
                  fill={`var(--${activity})`}
                >
                  <title>{`${formatTime(from)}–${formatTime(to)}`}</title>
                </rect>
              ))}
            </svg>
            <span>{formatDuration(own.reduce((sum, { from, to }) => sum + to - from, 0) / 1000)}</span>
          </div>
        );
      })}
      <div class="hours" aria-hidden>
        {hours.map((hour) => (
          <span key={hour} style={{ left: share(hour - start) }}>
            {Number(localTime(hour).slice(-5, -3))}
          </span>
        ))}
      </div>
    </figure>
  );
}
