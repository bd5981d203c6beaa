import "./drivers.css";
import { Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLoad } from "../api/hooks.ts";
import { allDrivers, allSummaries } from "../api/lists.ts";
import type { Summary, TimeLeft } from "../api/types.ts";
import { type PageProps, setQuery } from "../app/router.ts";
import { companyLink } from "../app/session.ts";
import { words as app } from "../app/words.ts";
import { lastDays, type Period, periodIn } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { compareNames, formatDistance, formatDuration, formatNumber, searchable, UNKNOWN } from "../i18n/format.ts";
import { PeriodPicker } from "../ui/DatePickers.tsx";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { SearchBox } from "../ui/Field.tsx";
import { Card, Figures, Page } from "../ui/Page.tsx";
import { type Column, numberColumn, Table } from "../ui/Table.tsx";
import { countViolations } from "../violations/count.ts";
import { factorName, incurred } from "./Deductions.tsx";
import { formatPoints, scoreTone } from "./ScoreBadge.tsx";
import { SOON_S, TimeLeftBadge, useTimeLeft } from "./TimeLeft.tsx";
import { words } from "./words.ts";

/** It has no summary if the driver did not drive. */
type Row = { id: number; name: string; summary?: Summary };

export const periodOf = (query: URLSearchParams) => periodIn(query) ?? lastDays(30);

async function loadRanking(period: Period): Promise<Row[]> {
  const [drivers, summaries] = await Promise.all([allDrivers(), allSummaries("driver", period)]);
  const rows = new Map<number, Row>(drivers.map(({ id, name }) => [id, { id, name }]));
  for (const summary of summaries) {
    if (summary.id != null) rows.set(summary.id, { id: summary.id, name: summary.name ?? UNKNOWN, summary });
  }
  const rank = (row: Row) => row.summary?.rank ?? Number.MAX_SAFE_INTEGER;
  return [...rows.values()].sort((a, b) => rank(a) - rank(b) || compareNames(a.name, b.name));
}

export function RankingPage({ query }: PageProps) {
  const period = periodOf(query);
  const ranking = useLoad(() => loadRanking(period), [period]);
  const timesLeft = useTimeLeft();
  const [search, setSearch] = useState("");
  const wanted = searchable(search);
  return (
    <Page title={app.drivers} actions={<PeriodPicker value={period} onValue={setQuery} />}>
      <Loaded load={ranking}>
        {(rows) =>
          rows.length === 0 ? (
            <Card>
              <Empty icon={Users} title={words.noDrivers} text={words.noDriversDetail} />
            </Card>
          ) : (
            <>
              <Totals rows={rows} timesLeft={timesLeft} />
              <Card flush title={words.ranking} actions={<SearchBox value={search} onValue={setSearch} />}>
                <Table
                  label={words.ranking}
                  columns={columns(periodIn(query), timesLeft)}
                  rows={rows.filter(({ name }) => searchable(name).includes(wanted))}
                  rowKey={({ id }) => id}
                />
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Totals({ rows, timesLeft }: { rows: Row[]; timesLeft: ReadonlyMap<number, TimeLeft> }) {
  const summaries = rows.flatMap(({ summary }) => summary ?? []);
  const scores = summaries.flatMap(({ score }) => score.points ?? []);
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const due = [...timesLeft.values()].filter((left) => left.is_driving && left.until_break_s <= SOON_S);
  const figures: [string, string][] = [
    [words.meanScore, formatPoints(scores.length ? sum(scores) / scores.length : null)],
    [words.scored, `${formatNumber(scores.length)} / ${formatNumber(rows.length)}`],
    [common.distance, `${formatNumber(sum(summaries.map((summary) => summary.distance_km)))} km`],
    [common.violations, formatNumber(sum(summaries.map(countViolations)))],
  ];
  if (timesLeft.size) figures.push([words.breakDue, formatNumber(due.length)]);
  return (
    <Card>
      <Figures figures={figures} />
    </Card>
  );
}

function columns(period: Period | undefined, timesLeft: ReadonlyMap<number, TimeLeft>): Column<Row>[] {
  const untilBreak = ({ id }: Row) => timesLeft.get(id)?.until_break_s;
  const timeLeft: Column<Row> = {
    title: words.untilBreak,
    kind: "number",
    sortBy: untilBreak,
    cell: (row) => {
      const seconds = untilBreak(row);
      return seconds == null ? UNKNOWN : <TimeLeftBadge seconds={seconds} />;
    },
  };
  return [
    {
      title: common.driver,
      sortBy: ({ name }) => name,
      cell: ({ id, name, summary }) => (
        <span class="ranked">
          <span class="rank" title={words.rank}>
            {formatNumber(summary?.rank)}
          </span>
          <a href={companyLink(`/drivers/${id}`, period)}>{name}</a>
        </span>
      ),
    },
    {
      title: common.score,
      sortBy: ({ summary }) => summary?.score.points,
      cell: ({ summary }) => <ScoreBar points={summary?.score.points} />,
    },
    {
      title: words.mostLost,
      cell: ({ summary }) => {
        const [dearest] = summary?.score.points == null ? [] : incurred(summary.score);
        return dearest ? factorName(dearest.factor) : UNKNOWN;
      },
    },
    numberColumn(common.violations, (row) => row.summary && countViolations(row.summary), formatNumber),
    numberColumn(common.distance, (row) => row.summary?.distance_km, formatDistance),
    numberColumn(common.drivingTime, (row) => row.summary?.driving_s, formatDuration),
    ...(timesLeft.size ? [timeLeft] : []),
  ];
}

function ScoreBar({ points }: { points: number | null | undefined }) {
  if (points == null) return <span title={words.noScoreDetail}>{UNKNOWN}</span>;
  return (
    <span class={`score-bar ${scoreTone(points)}`}>
      <strong>{formatPoints(points)}</strong>
      <span class="meter" style={{ "--share": points / 100 }} />
    </span>
  );
}
