import "./thresholds.css";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/types.ts";
import { company } from "../../app/session.ts";
import { Field, SelectField } from "../../ui/Field.tsx";
import { optionsOf } from "../../ui/options.ts";
import { numberText, typedNumber } from "../../ui/useDraft.ts";
import { ruleNames, thresholdNames, words } from "./words.ts";

export type Thresholds = Schemas["Thresholds"];
type Amount = Exclude<keyof Thresholds, "driving_rules">;

const UNITS: Record<Amount, string> = {
  speed_limit: "km/h",
  speed_cap: "km/h",
  speeding_for: "s",
  harsh_acceleration: "g",
  harsh_braking: "g",
  idling_for: "s",
  rpm_limit: "rpm",
  over_rev_for: "s",
};
const AMOUNTS = Object.keys(UNITS) as Amount[];

const unitOf = (name: Amount) => (UNITS[name] === "s" ? words.seconds : UNITS[name]);

function formatAmount(name: Amount, value: number) {
  const isDelay = name === "speeding_for" || name === "over_rev_for";
  return value === 0 && !isDelay ? words.off : `${value} ${unitOf(name)}`;
}

/** Those that are set, in a line. */
export function describeThresholds(thresholds: Thresholds | null | undefined): string {
  const amounts = AMOUNTS.flatMap((name) => {
    const value = thresholds?.[name];
    return value == null ? [] : `${thresholdNames[name]} ${formatAmount(name, value)}`;
  });
  const rules = thresholds?.driving_rules;
  return amounts.concat(rules ? `${thresholdNames.driving_rules} ${ruleNames[rules]}` : []).join(" · ");
}

/** What holds where neither a class nor a vehicle says otherwise. */
export const companyThresholds = (): Thresholds => ({ ...company().default_thresholds, ...company().thresholds });

type Props = { value: Thresholds; onValue: (value: Thresholds) => void; inherited: Thresholds; disabled?: boolean };

export function ThresholdFields({ value, onValue, inherited, disabled }: Props) {
  // "0.0", on the way to "0.05", must stay as it was typed.
  const [typed, setTyped] = useState<Partial<Record<Amount, string>>>({});

  function type(name: Amount, text: string) {
    setTyped({ ...typed, [name]: text });
    onValue({ ...value, [name]: typedNumber(text) });
  }
  return (
    <div class="stack">
      <div class="columns thresholds">
        {AMOUNTS.map((name) => (
          <Field key={name} label={thresholdNames[name]} hint={words.inherited(formatAmount(name, inherited[name] ?? 0))}>
            {(ids) => (
              <div class="joined">
                <input
                  {...ids}
                  type="number"
                  min={0}
                  max={1e6}
                  step={UNITS[name] === "s" ? 1 : "any"}
                  disabled={disabled}
                  placeholder={numberText(inherited[name])}
                  value={typed[name] ?? numberText(value[name])}
                  onInput={(event) => type(name, event.currentTarget.value)}
                />
                <span class="unit">{unitOf(name)}</span>
              </div>
            )}
          </Field>
        ))}
        <SelectField
          label={thresholdNames.driving_rules}
          disabled={disabled}
          options={[
            { value: null, label: words.inheritedRules(ruleNames[inherited.driving_rules ?? "none"]) },
            ...optionsOf(ruleNames),
          ]}
          value={value.driving_rules ?? null}
          onValue={(rules) => onValue({ ...value, driving_rules: rules ?? undefined })}
        />
      </div>
      <small>{words.explanation}</small>
    </div>
  );
}
