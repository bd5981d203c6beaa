import type { ComponentChildren } from "preact";
import { formatNumber, UNKNOWN } from "../i18n/format.ts";
import { type Column, Table } from "../ui/Table.tsx";
import { isPrinting } from "./printing.ts";
import { words } from "./words.ts";

type Figure = number | null | undefined;

export type TotalledColumn<Row> = Column<Row> & { total?: (rows: readonly Row[]) => ComponentChildren };

export const sum = (figures: Figure[]) => figures.reduce((sum, figure) => (figure == null ? sum : (sum ?? 0) + figure), null);
export const most = (figures: Figure[]) =>
  figures.reduce((most, figure) => (figure == null ? most : Math.max(most ?? 0, figure)), null);

export function totalled<Row>(
  title: string,
  read: (row: Row) => Figure,
  format: (figure: Figure) => string,
  combine = sum,
): TotalledColumn<Row> {
  return {
    title,
    kind: "number",
    sortBy: read,
    cell: (row) => format(read(row)),
    total: (rows) => format(combine(rows.map(read))),
  };
}

export const tenths = (figure: Figure) => formatNumber(figure, 1);

/** 12:05, which a column of times reads better in than in words. */
export function hoursMinutes(seconds: Figure): string {
  if (seconds == null) return UNKNOWN;
  const minutes = Math.round(seconds / 60);
  return `${formatNumber(Math.floor(minutes / 60))}:${String(minutes % 60).padStart(2, "0")}`;
}

type Props<Row> = { label: string; columns: TotalledColumn<Row>[]; rows: readonly Row[]; rowKey: (row: Row) => string | number };

/** The browser takes about a second to lay out a thousand rows. */
const SHOWN_AT_FIRST = 100;

export function TotalledTable<Row>({ label, columns, rows, rowKey }: Props<Row>) {
  const isWhole = isPrinting.value || rows.length <= SHOWN_AT_FIRST;
  // Null stands for the totals: what has no value sorts last, in either order.
  const keyOf = (row: Row | null) => (row === null ? "total" : rowKey(row));
  const withTotals = columns.map<Column<Row | null>>(({ title, kind, cell, sortBy, total }, index) => ({
    title,
    kind,
    cell: (row) => (row !== null ? cell(row) : index === 0 ? words.total : total?.(rows)),
    sortBy: sortBy && ((row) => (row === null ? null : sortBy(row))),
  }));
  return (
    <>
      {!isWhole && (
        <div class="card flush totalled ends-in-total">
          <Table label={words.total} rows={[null]} rowKey={keyOf} columns={withTotals.map(({ sortBy, ...column }) => column)} />
        </div>
      )}
      <div class={isWhole ? "card flush totalled ends-in-total" : "card flush totalled"}>
        <Table
          label={label}
          rows={isWhole ? [...rows, null] : rows}
          rowKey={keyOf}
          columns={withTotals}
          pageSize={isWhole ? Infinity : SHOWN_AT_FIRST}
        />
      </div>
    </>
  );
}
