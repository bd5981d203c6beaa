import { ShieldCheck } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Violation } from "../api/types.ts";
import { companyLink } from "../app/session.ts";
import { workingDay } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDayTime, formatDuration, formatSeconds, UNKNOWN } from "../i18n/format.ts";
import { isUrgent, kindName, violationDetail } from "../i18n/terms.ts";
import { Badge, Empty } from "../ui/Feedback.tsx";
import { type Column, Table } from "../ui/Table.tsx";
import { words } from "./words.ts";

type Props = {
  violations: readonly Violation[];
  /** With `date`, each time links to that moment of the vehicle's day. */
  show: readonly ("date" | "vehicle" | "driver")[];
  pageSize?: number;
  action?: (violation: Violation) => ComponentChildren;
};

/** The vehicle's day, at the start of the violation. */
export const violationLink = ({ vehicle_id, start_time }: Violation) =>
  companyLink(`/vehicles/${vehicle_id}/${workingDay(start_time)}`, { at: Date.parse(start_time) });

const seconds = ({ start_time, end_time }: Violation) => (Date.parse(end_time) - Date.parse(start_time)) / 1000;

export function ViolationTable({ violations, show, pageSize, action }: Props) {
  const columns: (Column<Violation> | false | undefined)[] = [
    {
      title: common.time,
      cell: (row) =>
        show.includes("date") ? <a href={violationLink(row)}>{formatDayTime(row.start_time)}</a> : formatSeconds(row.start_time),
      sortBy: (row) => Date.parse(row.start_time),
    },
    {
      title: common.kind,
      kind: "title",
      cell: (row) => <Badge tone={isUrgent(row.kind) ? "bad" : "warn"}>{kindName(row.kind)}</Badge>,
      sortBy: (row) => kindName(row.kind),
    },
    show.includes("vehicle") && { title: common.vehicle, cell: (row) => row.vehicle, sortBy: (row) => row.vehicle },
    show.includes("driver") && { title: common.driver, cell: (row) => row.driver ?? UNKNOWN, sortBy: (row) => row.driver },
    { title: words.detail, kind: "long", cell: violationDetail },
    {
      title: common.duration,
      kind: "number",
      cell: (row) => (row.is_ongoing ? common.ongoing : formatDuration(seconds(row) || null)),
      sortBy: seconds,
    },
    violations.some((row) => row.acknowledgement) && {
      title: words.acknowledged,
      kind: "long",
      cell: ({ acknowledgement }) => acknowledgement && [acknowledgement.by, acknowledgement.note].filter(Boolean).join(": "),
    },
    action && { title: words.actions, kind: "actions", cell: action },
  ];
  return (
    <Table
      label={common.violations}
      columns={columns.filter((column) => !!column)}
      rows={violations}
      rowKey={(row) => row.id}
      pageSize={pageSize}
      empty={<Empty icon={ShieldCheck} title={words.none} />}
    />
  );
}
