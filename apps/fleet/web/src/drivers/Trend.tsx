import { useState } from "preact/hooks";
import { allPages, api } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import type { Schemas } from "../api/types.ts";
import { here } from "../app/session.ts";
import { daysIn, type Period } from "../i18n/calendar.ts";
import { formatDay, formatDistance } from "../i18n/format.ts";
import { Button } from "../ui/Button.tsx";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { Card } from "../ui/Page.tsx";
import { formatPoints, scoreTone } from "./ScoreBadge.tsx";
import { words } from "./words.ts";

type Step = "day" | "week";
type Point = Schemas["TrendPoint"];

export function Trend({ driver, period }: { driver: number; period: Period }) {
  const [chosen, setChosen] = useState<Step>();
  const by = chosen ?? (daysIn(period) > 45 ? "week" : "day");
  const path = { ...here(), driver };
  const trend = useLoad(
    () =>
      allPages((page) =>
        api.GET("/api/companies/{company}/drivers/{driver}/trend", { params: { path, query: { by, ...period, ...page } } }),
      ),
    [driver, period, by],
  );
  const choice = (step: Step, label: string) => (
    <Button small aria-pressed={by === step} onClick={() => setChosen(step)}>
      {label}
    </Button>
  );
  return (
    <Card
      title={words.trend}
      actions={
        <div class="joined">
          {choice("day", words.byDay)}
          {choice("week", words.byWeek)}
        </div>
      }
    >
      <Loaded load={trend}>{(points) => <TrendChart points={points} />}</Loaded>
    </Card>
  );
}

const MOST_DATES = 5;

function TrendChart({ points }: { points: Point[] }) {
  const scored = points.flatMap(({ date, distance_km, score }) =>
    score.points == null ? [] : { date, distance_km, points: score.points },
  );
  const first = scored[0];
  if (!first) return <Empty title={words.noScore} text={words.noScoreDetail} />;

  const [from, to] = [first.date, (scored.at(-1) ?? first).date];
  const floor = Math.min(60, 20 * Math.floor(Math.min(...scored.map(({ points }) => points)) / 20));
  const x = (date: string) => `${(100 * (daysIn({ from, to: date }) - 0.5)) / daysIn({ from, to })}%`;
  const y = (points: number) => `${(100 * (100 - points)) / (100 - floor)}%`;
  const describe = ({ date, points, distance_km }: typeof first) =>
    `${formatDay(date)}: ${formatPoints(points)} · ${formatDistance(distance_km)}`;
  const levels = [0, 20, 40, 60, 80, 100].filter((level) => level >= floor);
  return (
    <figure class="trend">
      <svg role="img" aria-label={scored.map(describe).join(", ")}>
        {levels.map((level) => (
          <g key={level}>
            <line class="level" x2="100%" y1={y(level)} y2={y(level)} />
            <text x={-8} y={y(level)}>
              {level}
            </text>
          </g>
        ))}
        {scored.slice(1).map(({ date, points }, index) => {
          const before = scored[index] ?? first;
          return <line key={date} class="course" x1={x(before.date)} y1={y(before.points)} x2={x(date)} y2={y(points)} />;
        })}
        {scored.map((point) => (
          <circle
            key={point.date}
            class={scoreTone(point.points)}
            cx={x(point.date)}
            cy={y(point.points)}
            r={scored.length > 60 ? 2.5 : 4.5}
          >
            <title>{describe(point)}</title>
          </circle>
        ))}
        {scored
          .filter((_, index) => index % Math.ceil(scored.length / MOST_DATES) === 0)
          .map(({ date }) => (
            <text key={date} class="date" x={x(date)} y="100%" dy={14}>
              {formatDay(date)}
            </text>
          ))}
      </svg>
    </figure>
  );
}
