import type { ComponentProps } from "preact";
import { Field } from "../ui/Field.tsx";
import { Picker } from "../ui/Picker.tsx";

/** A picker that a form cannot do without. */
export function ChoiceField(props: ComponentProps<typeof Picker>) {
  return <Field label={props.label}>{({ id }) => <Picker id={id} required {...props} />}</Field>;
}
