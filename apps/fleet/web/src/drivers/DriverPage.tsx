import "./drivers.css";
import { ChevronLeft } from "lucide-preact";
import { allPages, api, data } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import type { Summary, TimeLeft } from "../api/types.ts";
import { type PageProps, setQuery } from "../app/router.ts";
import { companyLink, here } from "../app/session.ts";
import { type Period, periodIn } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDistance, formatDuration, formatNumber, formatSpeed } from "../i18n/format.ts";
import { LinkButton } from "../ui/Button.tsx";
import { PeriodPicker } from "../ui/DatePickers.tsx";
import { Badge, Empty, Loaded } from "../ui/Feedback.tsx";
import { Card, Figures, Page } from "../ui/Page.tsx";
import { ViolationTable } from "../violations/ViolationTable.tsx";
import { Deductions } from "./Deductions.tsx";
import { periodOf } from "./RankingPage.tsx";
import { formatPoints, scoreTone } from "./ScoreBadge.tsx";
import { TimeLeftBadge, useTimeLeft } from "./TimeLeft.tsx";
import { Trend } from "./Trend.tsx";
import { words } from "./words.ts";

export function DriverPage({ params, query }: PageProps) {
  const driver = Number(params.driver);
  const period = periodOf(query);
  const path = { ...here(), driver };
  const summary = useLoad(
    () => data(api.GET("/api/companies/{company}/drivers/{driver}/summary", { params: { path, query: period } })),
    [driver, period],
  );
  const timeLeft = useTimeLeft().get(driver);
  const actions = (
    <>
      <LinkButton icon={ChevronLeft} href={companyLink("/drivers", periodIn(query))}>
        {words.allDrivers}
      </LinkButton>
      <PeriodPicker value={period} onValue={setQuery} />
    </>
  );
  return (
    <Page title={summary.data?.name ?? common.driver} actions={actions}>
      <Loaded load={summary}>
        {(summary) => (
          <>
            <div class="driver-columns">
              <div class="stack">
                <Overview summary={summary} />
                {timeLeft && <TimeLeftCard timeLeft={timeLeft} />}
              </div>
              <div class="stack">
                <Explanation summary={summary} />
                <Trend driver={driver} period={period} />
              </div>
            </div>
            <Violations driver={driver} period={period} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Overview({ summary }: { summary: Summary }) {
  const { points } = summary.score;
  return (
    <Card title={common.score}>
      <div class={`gauge ${points == null ? "" : scoreTone(points)}`} style={{ "--share": (points ?? 0) / 100 }}>
        <strong>{formatPoints(points)}</strong>
        <small>{words.outOf100}</small>
      </div>
      <Figures
        figures={[
          [words.rank, formatNumber(summary.rank)],
          [words.days, formatNumber(summary.days)],
          [common.distance, formatDistance(summary.distance_km)],
          [common.drivingTime, formatDuration(summary.driving_s)],
          [common.idlingTime, formatDuration(summary.idling_s)],
          [common.topSpeed, formatSpeed(summary.top_speed_kmh)],
        ]}
      />
    </Card>
  );
}

function Explanation({ summary }: { summary: Summary }) {
  const { points } = summary.score;
  return (
    <Card title={words.deductions} subtitle={points != null && words.sum(formatPoints(100 - points), formatPoints(points))}>
      {points == null ? <Empty title={words.noScore} text={words.noScoreDetail} /> : <Deductions summary={summary} />}
    </Card>
  );
}

function TimeLeftCard({ timeLeft: { rules, is_driving, until_break_s, today_s } }: { timeLeft: TimeLeft }) {
  return (
    <Card
      title={words.timeLeft}
      subtitle={rules === "eu" ? words.eu : words.japan}
      actions={<Badge tone={is_driving ? "good" : undefined}>{is_driving ? words.drivingNow : words.resting}</Badge>}
    >
      <Figures
        figures={[
          [words.untilBreak, <TimeLeftBadge key="break" seconds={until_break_s} />],
          [words.leftToday, <TimeLeftBadge key="day" seconds={today_s} />],
        ]}
      />
    </Card>
  );
}

function Violations({ driver, period }: { driver: number; period: Period }) {
  const query = { ...period, driver_id: driver };
  const violations = useLoad(
    () =>
      allPages((page) =>
        api.GET("/api/companies/{company}/violations", { params: { path: here(), query: { ...query, ...page } } }),
      ),
    [query],
  );
  return (
    <Card flush title={common.violations}>
      <Loaded load={violations}>{(rows) => <ViolationTable violations={rows} show={["date", "vehicle"]} pageSize={25} />}</Loaded>
    </Card>
  );
}
