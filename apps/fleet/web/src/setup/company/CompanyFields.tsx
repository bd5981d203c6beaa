import { useId } from "preact/hooks";
import { TextField } from "../../ui/Field.tsx";
import type { Bind } from "../../ui/useDraft.ts";
import { words } from "./words.ts";

type ZoneProps = { label: string; hint?: string; required?: boolean; value: string; onValue: (value: string) => void };

export function TimeZoneField(props: ZoneProps) {
  const id = useId();
  return (
    <>
      <TextField {...props} list={id} autocomplete="off" />
      <datalist id={id}>
        {["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
    </>
  );
}

export function CompanyFields({ bind }: { bind: Bind<{ name: string; time_zone: string; day_start: string }> }) {
  return (
    <>
      <TextField label={words.companyName} required {...bind("name")} />
      <div class="columns">
        <TimeZoneField label={words.timeZone} required {...bind("time_zone")} />
        <TextField label={words.dayStart} hint={words.dayStartHint} type="time" required {...bind("day_start")} />
      </div>
    </>
  );
}
