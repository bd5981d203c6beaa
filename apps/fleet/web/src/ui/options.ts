import type { Option } from "./Field.tsx";

/** A select's options, from the words for its values. */
export function optionsOf<Value extends string>(names: Record<Value, string>): Option<Value>[] {
  return (Object.keys(names) as Value[]).map((value) => ({ value, label: names[value] }));
}
