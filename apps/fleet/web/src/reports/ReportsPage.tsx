import "./reports.css";
import { Redirect } from "../app/Redirect.ts";
import type { PageProps } from "../app/router.ts";
import { companyLink } from "../app/session.ts";
import { periodIn } from "../i18n/calendar.ts";
import { optionsOf } from "../ui/options.ts";
import { Page } from "../ui/Page.tsx";
import { Tabs } from "../ui/Tabs.tsx";
import { Summaries } from "./Summaries.tsx";
import { Violations } from "./Violations.tsx";
import { WorkSheets } from "./WorkSheets.tsx";
import { reportNames, words } from "./words.ts";

export function ReportsPage({ params, query }: PageProps) {
  // At the end of a month, one goes through all reports of that month.
  const tabs = optionsOf(reportNames).map((tab) => ({ ...tab, href: companyLink(`/reports/${tab.value}`, periodIn(query)) }));
  const report = tabs.find(({ value }) => value === params.report)?.value;
  if (!report) return <Redirect to={companyLink("/reports/work-sheets")} />;
  return (
    <Page title={words.reports}>
      <Tabs label={words.reports} tabs={tabs} value={report} />
      {report === "work-sheets" && <WorkSheets query={query} />}
      {report === "violations" && <Violations query={query} />}
      {(report === "vehicles" || report === "drivers") && <Summaries key={report} report={report} query={query} />}
    </Page>
  );
}
