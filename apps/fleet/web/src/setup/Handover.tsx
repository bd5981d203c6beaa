import type { ComponentChildren } from "preact";
import { CopyField } from "../ui/CopyField.tsx";
import { Notice } from "../ui/Feedback.tsx";
import { Form } from "../ui/Form.tsx";
import { words } from "./words.ts";

type Props = { label: string; secret: string; hint?: ComponentChildren; onDone: () => void };

/** Shows a secret that the server tells only once. */
export function Handover({ label, secret, hint, onDone }: Props) {
  return (
    <Form submit={words.done} onSubmit={onDone}>
      <Notice tone="warn">{words.secretOnce}</Notice>
      <CopyField label={label} hint={hint} value={secret} takesFocus />
    </Form>
  );
}
