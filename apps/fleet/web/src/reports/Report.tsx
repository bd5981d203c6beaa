// What all reports share: their filters, their buttons, and their heading on paper.

import { Download, Printer } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { api } from "../api/client.ts";
import { useAction } from "../api/hooks.ts";
import { setQuery } from "../app/router.ts";
import { company, here } from "../app/session.ts";
import { monthOf, type Period, periodIn, today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDate, formatDateTime, formatMonth } from "../i18n/format.ts";
import { language } from "../i18n/language.ts";
import { ActionButton } from "../ui/ActionButton.tsx";
import { Button } from "../ui/Button.tsx";
import { download } from "../ui/download.ts";
import { ErrorNotice } from "../ui/Feedback.tsx";
import { Picker } from "../ui/Picker.tsx";
import { printPage } from "./printing.ts";
import { reportNames, words } from "./words.ts";

type ReportName = keyof typeof reportNames;
type Selection = Period & { vehicle_id?: number; driver_id?: number; kind?: string };

export const monthIn = (query: URLSearchParams) => periodIn(query) ?? monthOf(today());

export const idIn = (query: URLSearchParams, name: string) => Number(query.get(name)) || undefined;

type FilterProps = {
  by: "vehicle" | "driver";
  items: ComponentProps<typeof Picker>["items"] | undefined;
  query: URLSearchParams;
};

export function Filter({ by, items = [], query }: FilterProps) {
  return (
    <Picker
      label={common[by]}
      none={by === "vehicle" ? words.allVehicles : words.allDrivers}
      items={items}
      value={idIn(query, by) ?? null}
      onValue={(id) => setQuery({ [by]: id })}
    />
  );
}

type Props = {
  report: ReportName;
  selection: Selection;
  isReady: boolean;
  /** Gets the page ready, and tells whether to go on. */
  beforePrint?: () => Promise<boolean>;
  children: ComponentChildren;
};

export function Toolbar({ report, selection, isReady, beforePrint, children }: Props) {
  const saving = useAction((format: "xlsx" | "csv") => {
    const params = { path: here(), query: { ...selection, format, language: language.value } };
    return download(api.GET(`/api/companies/{company}/reports/${report}`, { params, parseAs: "blob" }));
  });
  async function print() {
    if (!beforePrint || (await beforePrint())) await printPage();
  }
  return (
    <div class="report-tools no-print">
      <div class="row filters">{children}</div>
      <div class="row">
        {(["xlsx", "csv"] as const).map((format) => (
          <Button
            key={format}
            icon={Download}
            label={words.download(format.toUpperCase())}
            aria-busy={saving.isBusy}
            onClick={() => saving.run(format)}
          >
            {format.toUpperCase()}
          </Button>
        ))}
        <ActionButton variant="primary" icon={Printer} disabled={!isReady} act={print}>
          {words.print}
        </ActionButton>
      </div>
      <ErrorNotice error={saving.error} />
    </div>
  );
}

function formatPeriod({ from, to }: Period): string {
  const month = monthOf(from);
  if (from === month.from && to === month.to) return formatMonth(from);
  return from === to ? formatDate(from) : `${formatDate(from)} – ${formatDate(to)}`;
}

type HeadingProps = { report: ReportName; period: Period; filters?: (string | undefined)[] };

export function PrintHeading({ report, period, filters = [] }: HeadingProps) {
  return (
    <header class="print-heading">
      <div>
        <h1>{reportNames[report]}</h1>
        <p>{[formatPeriod(period), ...filters].filter(Boolean).join(" · ")}</p>
      </div>
      <div>
        <strong>{company().name}</strong>
        <p>{words.printed(formatDateTime(Date.now()))}</p>
      </div>
    </header>
  );
}
