import "./warnings.css";
import { Check, CheckCheck, ShieldCheck, Siren, TriangleAlert } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Violation } from "../api/types.ts";
import { can } from "../app/session.ts";
import { today, workingDay } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDayTime, formatNumber, formatTime, searchable } from "../i18n/format.ts";
import { isUrgent, kindName, VIOLATION_KINDS, violationDetail } from "../i18n/terms.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Empty, Spinner } from "../ui/Feedback.tsx";
import { SearchBox, Select, TextField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { VirtualList } from "../ui/VirtualList.tsx";
import type { Warnings } from "./store.ts";
import { words } from "./words.ts";

type Props = { warnings: Warnings; locatedId: string | null; onLocate: (warning: Violation) => void };

export function WarningCount({ warnings }: { warnings: Warnings }) {
  const count = warnings.list.value?.length;
  return count ? <span class="count">{formatNumber(count) + (warnings.hasMore.value ? "+" : "")}</span> : null;
}

export function WarningsPanel({ warnings, locatedId, onLocate }: Props) {
  const [search, setSearch] = useState("");
  const [kind, setKind] = useState<string | null>(null);
  // Those that were on the screen at the click: what comes later must not be acknowledged unseen.
  const [chosen, setChosen] = useState<Violation[] | null>(null);

  const all = warnings.list.value;
  const wanted = searchable(search);
  const shown = (all ?? []).filter(
    (warning) =>
      (!kind || warning.kind === kind) &&
      (!wanted || [warning.vehicle, warning.driver, warning.zone].some((name) => name && searchable(name).includes(wanted))),
  );
  const present = new Set<string>(all?.map((warning) => warning.kind));
  const kinds = VIOLATION_KINDS.filter((value) => value === kind || present.has(value));
  const mayAcknowledge = can("dispatcher");

  return (
    <section class="panel" aria-label={words.warnings}>
      <header>
        <h2>
          {words.warnings} <WarningCount warnings={warnings} />
        </h2>
        <div class="panel-filters">
          <SearchBox value={search} onValue={setSearch} />
          <Select
            aria-label={common.kind}
            value={kind}
            options={[{ value: null, label: words.allKinds }, ...kinds.map((value) => ({ value, label: kindName(value) }))]}
            onValue={setKind}
          />
        </div>
      </header>
      {!all && <Spinner />}
      {all?.length === 0 && <Empty icon={ShieldCheck} title={words.none} text={words.noneDetail} />}
      {!!all?.length && shown.length === 0 && <Empty title={common.noMatch} />}
      <VirtualList
        key={`${kind} ${wanted}`}
        label={words.warnings}
        items={shown}
        rowHeight={74}
        row={(warning) => (
          <div class={`warning ${isUrgent(warning.kind) ? "bad" : "warn"}`}>
            <button type="button" class="list-row" aria-current={warning.id === locatedId} onClick={() => onLocate(warning)}>
              <WarningText warning={warning} />
            </button>
            {mayAcknowledge && <Button small icon={Check} label={words.acknowledge} onClick={() => setChosen([warning])} />}
          </div>
        )}
      />
      {mayAcknowledge && shown.length > 1 && (
        <footer>
          <Button small icon={CheckCheck} onClick={() => setChosen(shown)}>
            {shown.length === all?.length ? words.acknowledgeAll : words.acknowledgeCount(shown.length)}
          </Button>
        </footer>
      )}
      {chosen && <Acknowledgement warnings={warnings} chosen={chosen} onClose={() => setChosen(null)} />}
    </section>
  );
}

function WarningText({ warning }: { warning: Violation }) {
  const { kind, vehicle, driver, start_time, is_ongoing, is_late } = warning;
  const Icon = isUrgent(kind) ? Siren : TriangleAlert;
  const time = workingDay(start_time) === today() ? formatTime(start_time) : formatDayTime(start_time);
  const detail = [is_ongoing && common.ongoing, violationDetail(warning), is_late && words.late].filter(Boolean).join(" · ");
  return (
    <>
      <Icon class="warning-icon" aria-hidden />
      <span class="lines">
        <span class="line">
          <strong class="truncate">{kindName(kind)}</strong>
          <small>{time}</small>
        </span>
        <span class="truncate">{[vehicle, driver].filter(Boolean).join(" · ")}</span>
        <small class="truncate" title={detail}>
          {detail}
        </small>
      </span>
    </>
  );
}

function Acknowledgement({ warnings, chosen, onClose }: { warnings: Warnings; chosen: Violation[]; onClose: () => void }) {
  const [note, setNote] = useState("");
  const only = chosen.length === 1 && chosen[0];
  return (
    <Dialog title={words.acknowledgeCount(chosen.length)} onClose={onClose}>
      <Form submit={words.acknowledge} onSubmit={() => warnings.acknowledge(chosen, note).then(onClose)} onCancel={onClose}>
        {only && (
          <div class={`warning alone ${isUrgent(only.kind) ? "bad" : "warn"}`}>
            <WarningText warning={only} />
          </div>
        )}
        <TextField label={words.note} hint={words.noteHint} maxLength={200} value={note} onValue={setNote} />
      </Form>
    </Dialog>
  );
}
