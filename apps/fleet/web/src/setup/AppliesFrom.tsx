import { useState } from "preact/hooks";
import { monthOf, today } from "../i18n/calendar.ts";
import { SelectField, TextField } from "../ui/Field.tsx";
import { words } from "./words.ts";

/** Lets a change hold from a past day. `query` is for the call that makes it. */
export function useAppliesFrom() {
  const [when, setWhen] = useState<"now" | "day" | "always">("now");
  const [day, setDay] = useState(monthOf(today()).from);
  const options = [
    { value: "now", label: words.fromNow },
    { value: "day", label: words.fromDay },
    { value: "always", label: words.always },
  ] as const;
  return {
    query: { from: { now: undefined, day, always: "always" }[when] },
    fields: (
      <div class="columns applies-from">
        <SelectField
          label={words.applies}
          hint={when !== "now" && words.reworks}
          options={options}
          value={when}
          onValue={setWhen}
        />
        {when === "day" && <TextField label={words.firstDay} type="date" required max={today()} value={day} onValue={setDay} />}
      </div>
    ),
  };
}
