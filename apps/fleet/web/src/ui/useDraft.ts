import { useState } from "preact/hooks";

/** What a form holds. `bind(key)` gives a field its `value` and `onValue`. */
export function useDraft<Draft extends object>(initial: Draft) {
  const [draft, setDraft] = useState(initial);
  const bind = <Key extends keyof Draft>(key: Key) => ({
    value: draft[key],
    onValue: (value: Draft[Key]) => setDraft((draft) => ({ ...draft, [key]: value })),
  });
  return [draft, bind] as const;
}

export type Bind<Draft extends object> = ReturnType<typeof useDraft<Draft>>[1];

/** What a number field shows. */
export const numberText = (value: number | null | undefined) => String(value ?? "");

/** What a number field means. */
export const typedNumber = (text: string) => (text === "" ? undefined : Number(text));
