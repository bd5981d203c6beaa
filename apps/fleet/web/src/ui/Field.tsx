import { Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { common } from "../i18n/common.ts";

type Labelled = { label: string; hint?: ComponentChildren };
type ControlIds = { id: string; "aria-describedby"?: string };

/** A label and a hint around any control, which is to take the ids that it is given. */
export function Field({ label, hint, children }: Labelled & { children: (ids: ControlIds) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

type InputProps = {
  value: string;
  onValue: (value: string) => void;
  type?: "text" | "email" | "password" | "number" | "url" | "date" | "time" | "datetime-local";
  required?: boolean;
  disabled?: boolean;
  readOnly?: boolean;
  autofocus?: boolean;
  autocomplete?: string;
  placeholder?: string;
  pattern?: string;
  list?: string;
  inputMode?: string;
  minLength?: number;
  maxLength?: number;
  min?: number | string;
  max?: number | string;
  step?: number | "any";
};

export function TextField({ label, hint, onValue, type = "text", ...input }: Labelled & InputProps) {
  // Preact's types tie each `type` to its roles, and so take no union of them.
  const kind = type as "text";
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input {...ids} {...input} type={kind} onInput={(event) => onValue(event.currentTarget.value)} />}
    </Field>
  );
}

export type Option<T> = { value: T; label: string };

type SelectProps<T> = { value: T; options: readonly Option<T>[]; onValue: (value: T) => void; disabled?: boolean };

/** Values may be strings, numbers or null. Outside a `Field`, give it an `aria-label`. */
export function Select<T>({ value, options, onValue, ...rest }: SelectProps<T> & (ControlIds | { "aria-label": string })) {
  const choose = (index: number) => options[index] && onValue(options[index].value);
  return (
    <select {...rest} value={String(value)} onChange={(event) => choose(event.currentTarget.selectedIndex)}>
      {options.map((option) => (
        <option key={String(option.value)} value={String(option.value)}>
          {option.label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<T>({ label, hint, ...select }: Labelled & SelectProps<T>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <Select {...ids} {...select} />}
    </Field>
  );
}

type CheckboxProps = Labelled & { value: boolean; onValue: (value: boolean) => void; disabled?: boolean };

export function Checkbox({ label, hint, value, onValue, disabled }: CheckboxProps) {
  return (
    <label class="checkbox">
      <input type="checkbox" checked={value} disabled={disabled} onChange={(event) => onValue(event.currentTarget.checked)} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

type SearchProps = { value: string; onValue: (value: string) => void; label?: string };

export function SearchBox({ value, onValue, label = common.search }: SearchProps) {
  return (
    <div class="search-box">
      <Search aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onValue(event.currentTarget.value)}
      />
    </div>
  );
}
