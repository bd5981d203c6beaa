import "./start.css";
import { Check } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { optionsOf } from "../../ui/options.ts";
import { useTitle } from "../../ui/Page.tsx";
import { stepNames, words } from "./words.ts";

/** The frame of each step from an empty install to the first position. */
export function Step({ step, title, children }: { step: keyof typeof stepNames; title: string; children: ComponentChildren }) {
  useTitle(title);
  const steps = optionsOf(stepNames);
  const current = steps.findIndex(({ value }) => value === step);
  return (
    <div class="page start">
      <ol class="steps" aria-label={words.steps}>
        {steps.map(({ value, label }, index) => (
          <li key={value} class={index < current ? "done" : undefined} aria-current={index === current ? "step" : undefined}>
            <b>{index < current ? <Check aria-hidden /> : index + 1}</b>
            {label}
          </li>
        ))}
      </ol>
      <div class="card">
        <h1>{title}</h1>
        {children}
      </div>
    </div>
  );
}
