import { isUrgent, kindName, VIOLATION_KINDS } from "../../i18n/terms.ts";
import { Checkbox } from "../../ui/Field.tsx";
import { words } from "./words.ts";

/** To the API, no kind means all. So the last one cannot be unticked. */
export function KindsField<Kind extends string>({ value, onValue }: { value: Kind[]; onValue: (kinds: Kind[]) => void }) {
  const kinds = VIOLATION_KINDS as Kind[];
  return (
    <fieldset class="kinds">
      <legend>{words.kinds}</legend>
      <Checkbox
        label={words.allKinds}
        value={value.length === 0}
        onValue={(isAll) => onValue(isAll ? [] : kinds.filter(isUrgent))}
      />
      {value.length > 0 && (
        <div>
          {kinds.map((kind) => (
            <Checkbox
              key={kind}
              label={kindName(kind)}
              value={value.includes(kind)}
              disabled={value.length === 1 && value[0] === kind}
              onValue={(isOn) => onValue(kinds.filter((other) => (other === kind ? isOn : value.includes(other))))}
            />
          ))}
        </div>
      )}
    </fieldset>
  );
}
