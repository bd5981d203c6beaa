import { Eye } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { words } from "./words.ts";

/** It can be shown, and so need not be typed twice. */
export function NewPassword({ label, value, onValue }: { label: string; value: string; onValue: (value: string) => void }) {
  const [isShown, setShown] = useState(false);
  return (
    <Field label={label} hint={words.passwordHint}>
      {(ids) => (
        <div class="joined">
          <input
            {...ids}
            style={{ flex: 1 }}
            type={(isShown ? "text" : "password") as "text"}
            autocomplete="new-password"
            spellcheck={false}
            required
            minLength={10}
            value={value}
            onInput={(event) => onValue(event.currentTarget.value)}
          />
          <Button icon={Eye} label={words.showPassword} aria-pressed={isShown} onClick={() => setShown(!isShown)} />
        </div>
      )}
    </Field>
  );
}
