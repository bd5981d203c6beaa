import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import { addDays, daysIn, isDate, lastDays, monthOf, type Period, today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatMonth } from "../i18n/format.ts";
import { Button } from "./Button.tsx";
import { Select } from "./Field.tsx";

type Props<T> = { value: T; onValue: (value: T) => void };

function DateInput({ label, value, onValue }: Props<string> & { label: string }) {
  // While a year is being typed, the input holds dates such as 0002-03-01.
  const change = (typed: string) => isDate(typed) && onValue(typed);
  return <input type="date" aria-label={label} required value={value} onChange={(event) => change(event.currentTarget.value)} />;
}

export function DayPicker({ value, onValue }: Props<string>) {
  return (
    <div class="joined">
      <Button icon={ChevronLeft} label={common.previousDay} onClick={() => onValue(addDays(value, -1))} />
      <DateInput label={common.date} value={value} onValue={onValue} />
      <Button icon={ChevronRight} label={common.nextDay} disabled={value >= today()} onClick={() => onValue(addDays(value, 1))} />
    </div>
  );
}

/** The most that the API sums up. */
const MOST_DAYS = 366;

/** Recent days, one of the last 13 months, or any two dates. */
export function PeriodPicker({ value, onValue }: Props<Period>) {
  const [wantsDates, setWantsDates] = useState(false);
  const months = Array.from({ length: 13 }, (_, back) => monthOf(today(), -back));
  const presets = [
    ...[7, 30, 90].map((days) => ({ period: lastDays(days), label: common.lastDays(days) })),
    ...months.map((period) => ({ period, label: formatMonth(period.from) })),
  ];
  const chosen = wantsDates ? -1 : presets.findLastIndex(({ period }) => period.from === value.from && period.to === value.to);

  function choose(index: number) {
    setWantsDates(index < 0);
    if (presets[index]) onValue(presets[index].period);
  }
  // The date that the user did not touch gives way.
  const fits = (period: Period) => daysIn(period) >= 1 && daysIn(period) <= MOST_DAYS;
  const setFrom = (from: string) => onValue(fits({ ...value, from }) ? { ...value, from } : { from, to: monthOf(from).to });
  const setTo = (to: string) => onValue(fits({ ...value, to }) ? { ...value, to } : { from: monthOf(to).from, to });

  const options = [...presets.map(({ label }, index) => ({ value: index, label })), { value: -1, label: common.otherPeriod }];
  return (
    <div class="row">
      <Select aria-label={common.period} value={chosen} options={options} onValue={choose} />
      {chosen < 0 && (
        <div class="joined">
          <DateInput label={common.from} value={value.from} onValue={setFrom} />
          <DateInput label={common.to} value={value.to} onValue={setTo} />
        </div>
      )}
    </div>
  );
}
