import { CalendarClock, ChevronLeft, ChevronRight } from "lucide-preact";
import { allPages, api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { address, type PageProps, setQuery } from "../../app/router.ts";
import { here } from "../../app/session.ts";
import { addDays, isDate, localTime, type Period, today, workingDay } from "../../i18n/calendar.ts";
import { common } from "../../i18n/common.ts";
import { formatDay, formatDayTime, formatDuration } from "../../i18n/format.ts";
import { Button } from "../../ui/Button.tsx";
import { ErrorNotice } from "../../ui/Feedback.tsx";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { ChoiceField } from "../ChoiceField.tsx";
import { ImportButton } from "../imports/ImportButton.tsx";
import { loadDrivers, loadVehicles } from "../lists.ts";
import { sectionNames } from "../words.ts";
import { words } from "./words.ts";

type Shift = Schemas["Shift"];

/** A day, or its week from Monday. */
function shownIn(query: URLSearchParams): { date: string; isWeek: boolean; period: Period } {
  const given = query.get("date");
  const date = isDate(given) ? given : today();
  const isWeek = query.get("by") === "week";
  const from = isWeek ? addDays(date, -((new Date(date).getUTCDay() + 6) % 7)) : date;
  return { date, isWeek, period: { from, to: addDays(from, isWeek ? 6 : 0) } };
}

const secondsOf = ({ start_time, end_time }: Shift) => (end_time ? (Date.parse(end_time) - Date.parse(start_time)) / 1000 : null);

export function Shifts({ query }: PageProps) {
  const { date, isWeek, period } = shownIn(query);
  const list = useLoad(
    () =>
      allPages((page) => api.GET("/api/companies/{company}/shifts", { params: { path: here(), query: { ...period, ...page } } })),
    [period],
  );
  const step = (steps: number) => setQuery({ date: addDays(date, steps * (isWeek ? 7 : 1)) });
  return (
    <ManagedList<Shift>
      label={sectionNames.shifts}
      list={list}
      nameOf={({ driver, vehicle }) => `${driver} · ${vehicle}`}
      columns={[
        { title: common.driver, cell: ({ driver }) => driver, sortBy: ({ driver }) => driver },
        { title: common.start, cell: ({ start_time }) => formatDayTime(start_time), sortBy: ({ start_time }) => start_time },
        {
          title: common.end,
          cell: ({ end_time }) => (end_time ? formatDayTime(end_time) : <span class="muted">{words.openEnded}</span>),
          sortBy: ({ end_time }) => end_time,
        },
        { title: common.vehicle, cell: ({ vehicle }) => vehicle, sortBy: ({ vehicle }) => vehicle },
        { title: common.duration, kind: "number", cell: (shift) => formatDuration(secondsOf(shift)), sortBy: secondsOf },
      ]}
      empty={{ icon: CalendarClock, title: words.none, text: words.noneText }}
      filters={
        <>
          <div class="joined">
            <Button aria-pressed={!isWeek} onClick={() => setQuery({ by: null })}>
              {words.day}
            </Button>
            <Button aria-pressed={isWeek} onClick={() => setQuery({ by: "week" })}>
              {words.week}
            </Button>
          </div>
          <div class="joined">
            <Button icon={ChevronLeft} label={words.earlier} onClick={() => step(-1)} />
            <input
              type="date"
              aria-label={common.date}
              required
              value={date}
              onChange={({ currentTarget: { value } }) => isDate(value) && setQuery({ date: value })}
            />
            <Button icon={ChevronRight} label={words.later} onClick={() => step(1)} />
          </div>
          {isWeek && <strong>{`${formatDay(period.from)} – ${formatDay(period.to)}`}</strong>}
        </>
      }
      actions={<ImportButton kind="shifts" onImported={list.reload} />}
      editor={{ form: ShiftForm, add: words.add }}
      removal={{
        effect: words.removal,
        remove: ({ id }) => api.DELETE("/api/companies/{company}/shifts/{shift}", { params: { path: { ...here(), shift: id } } }),
      }}
    />
  );
}

/** A time that was not touched keeps its seconds, and its side of a change of the clocks. */
const keptOr = (typed: string, saved: string | null | undefined) => (saved && localTime(saved) === typed ? saved : typed);

function ShiftForm({ row, onSaved, onCancel }: EditorProps<Shift>) {
  const vehicles = useLoad(loadVehicles, []);
  const drivers = useLoad(loadDrivers, []);
  const { date, period } = shownIn(address.value.query);
  const [draft, bind] = useDraft({
    vehicle_id: row?.vehicle_id ?? null,
    driver_id: row?.driver_id ?? null,
    start: row ? localTime(row.start_time) : `${date}T08:00`,
    end: row ? (row.end_time ? localTime(row.end_time) : "") : `${date}T17:00`,
  });
  const { vehicle_id, driver_id } = draft;

  async function save() {
    if (vehicle_id === null || driver_id === null) return;
    const body = {
      vehicle_id,
      driver_id,
      start_time: keptOr(draft.start, row?.start_time),
      end_time: keptOr(draft.end, row?.end_time) || null,
    };
    const { data: saved } = await (row
      ? api.PUT("/api/companies/{company}/shifts/{shift}", { params: { path: { ...here(), shift: row.id } }, body })
      : api.POST("/api/companies/{company}/shifts", { params: { path: here() }, body }));
    const day = saved ? workingDay(saved.start_time) : date;
    if (day < period.from || day > period.to) setQuery({ date: day });
    onSaved();
  }
  return (
    <Form onSubmit={save} onCancel={onCancel}>
      <ChoiceField label={common.driver} items={drivers.data ?? []} {...bind("driver_id")} />
      <ChoiceField label={common.vehicle} items={vehicles.data ?? []} {...bind("vehicle_id")} />
      <ErrorNotice error={vehicles.error ?? drivers.error} />
      <div class="columns">
        <TextField label={common.start} type="datetime-local" required {...bind("start")} />
        <TextField label={common.end} hint={words.endHint} type="datetime-local" min={draft.start} {...bind("end")} />
      </div>
    </Form>
  );
}
