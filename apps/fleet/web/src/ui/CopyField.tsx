import "./lists.css";
import { Check, Copy } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { defineWords } from "../i18n/language.ts";
import { Button } from "./Button.tsx";
import { Field } from "./Field.tsx";

const words = defineWords({ copy: ["Copy", "コピー", "复制"], copied: ["Copied", "コピー済み", "已复制"] });

type Props = { label: string; hint?: ComponentChildren; value: string; takesFocus?: boolean };

export function CopyField({ label, hint, value, takesFocus }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [isCopied, setCopied] = useState(false);
  useEffect(() => void (takesFocus && input.current?.focus()), []);

  async function copy() {
    input.current?.select();
    try {
      await navigator.clipboard.writeText(value);
      setCopied(true);
    } catch {
      // A page that came by plain HTTP has only the old way.
      setCopied(document.execCommand("copy"));
    }
    setTimeout(() => setCopied(false), 2000);
  }
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <div class="joined copy-field">
          <input {...ids} ref={input} readOnly value={value} onFocus={(event) => event.currentTarget.select()} />
          <Button icon={isCopied ? Check : Copy} onClick={copy}>
            {isCopied ? words.copied : words.copy}
          </Button>
        </div>
      )}
    </Field>
  );
}
