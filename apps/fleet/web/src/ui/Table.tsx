import "./table.css";
import { ArrowDown, ArrowUp } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { common } from "../i18n/common.ts";
import { compareNames, formatNumber } from "../i18n/format.ts";
import { Button } from "./Button.tsx";
import { Empty } from "./Feedback.tsx";

export type Column<Row> = {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Numbers are set to the right. `actions` holds buttons, and shows no title. On a phone, `title` heads the row, and `long` gets a line. */
  kind?: "number" | "actions" | "title" | "long";
  /** Lets the user sort by the column. */
  sortBy?: (row: Row) => string | number | null | undefined;
};

type Figure = number | null | undefined;

export function numberColumn<Row>(title: string, read: (row: Row) => Figure, format: (value: Figure) => string): Column<Row> {
  return { title, kind: "number", sortBy: read, cell: (row) => format(read(row)) };
}

type Props<Row> = {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  empty?: ComponentChildren;
  /** So many rows are shown at first, and as many more on request. A printed table needs `Infinity`. */
  pageSize?: number;
};

type Order = { index: number; isDescending: boolean };

function sorted<Row>(rows: readonly Row[], sortBy: NonNullable<Column<Row>["sortBy"]>, isDescending: boolean) {
  return rows.toSorted((left, right) => {
    const [a, b] = [sortBy(left), sortBy(right)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const order = typeof a === "number" && typeof b === "number" ? a - b : compareNames(String(a), String(b));
    return isDescending ? -order : order;
  });
}

/** On a phone, each row becomes a block of labelled values. */
export function Table<Row>({ label, columns, rows, rowKey, empty, pageSize = 100 }: Props<Row>) {
  const [order, setOrder] = useState<Order>();
  const [pages, setPages] = useState(1);
  if (rows.length === 0) return <>{empty ?? <Empty title={common.noMatch} />}</>;

  const sortBy = order && columns[order.index]?.sortBy;
  const shown = (sortBy ? sorted(rows, sortBy, order.isDescending) : rows).slice(0, pages * pageSize);
  const titleIndex = Math.max(
    0,
    columns.findIndex(({ kind }) => kind === "title"),
  );
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <Heading
                key={column.title}
                column={column}
                isDescending={order?.index === index ? order.isDescending : undefined}
                onSort={(isDescending) => setOrder({ index, isDescending })}
              />
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map(({ title, kind, cell }, index) => (
                <td key={title} class={index === titleIndex ? "title" : kind} data-label={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length < rows.length && (
        <footer class="no-print">
          <span class="muted">{`${formatNumber(shown.length)} / ${formatNumber(rows.length)}`}</span>
          <Button small onClick={() => setPages(pages + 1)}>
            {common.showMore}
          </Button>
        </footer>
      )}
    </div>
  );
}

type HeadingProps<Row> = { column: Column<Row>; isDescending?: boolean; onSort: (isDescending: boolean) => void };

function Heading<Row>({ column: { title, kind, sortBy }, isDescending, onSort }: HeadingProps<Row>) {
  const isSorted = isDescending !== undefined;
  const Arrow = isDescending ? ArrowDown : ArrowUp;
  return (
    <th scope="col" class={kind} aria-sort={isSorted ? (isDescending ? "descending" : "ascending") : undefined}>
      {sortBy ? (
        <button type="button" onClick={() => onSort(isSorted ? !isDescending : kind === "number")}>
          {title}
          {isSorted && <Arrow aria-hidden />}
        </button>
      ) : (
        <span class={kind === "actions" ? "visually-hidden" : undefined}>{title}</span>
      )}
    </th>
  );
}
