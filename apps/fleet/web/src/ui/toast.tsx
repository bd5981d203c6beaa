import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { describeError } from "../api/errors.ts";
import { common } from "../i18n/common.ts";
import { Button } from "./Button.tsx";
import { TONE_ICONS, type Tone } from "./Feedback.tsx";

type Toast = { key: string; title: string; tone: Tone; detail?: string; href?: string };

const MOST_TOASTS = 3;
const SHOWN_MS: Record<Tone, number> = { good: 4000, info: 6000, warn: 8000, bad: 15_000 };

const toasts = signal<Toast[]>([]);

function dismiss(isOver: (toast: Toast) => boolean) {
  toasts.value = toasts.value.filter((shown) => !isOver(shown));
}

export const dismissToast = (key: string) => dismiss((shown) => shown.key === key);

/** It takes the place of one with the same key. */
export function toast(title: string, options: Partial<Omit<Toast, "title">> = {}) {
  const added: Toast = { key: title, tone: "good", title, ...options };
  const isShown = toasts.value.some(({ key }) => key === added.key);
  toasts.value = isShown
    ? toasts.value.map((shown) => (shown.key === added.key ? added : shown))
    : [...toasts.value, added].slice(-MOST_TOASTS);
  setTimeout(() => dismiss((shown) => shown === added), SHOWN_MS[added.tone]);
}

export function toastError(error: unknown) {
  const { title, detail } = describeError(error);
  toast(title, { tone: "bad", detail });
}

export function Toasts() {
  return (
    <div class="toasts no-print" aria-live="polite">
      {toasts.value.map(({ key, title, tone, detail, href }) => {
        const Icon = TONE_ICONS[tone];
        return (
          <div key={key} class={`toast ${tone}`}>
            <Icon aria-hidden />
            <div>
              {href ? (
                <a href={href} onClick={() => dismissToast(key)}>
                  {title}
                </a>
              ) : (
                <strong>{title}</strong>
              )}
              {detail && <p>{detail}</p>}
            </div>
            <Button small variant="quiet" icon={X} label={common.close} onClick={() => dismissToast(key)} />
          </div>
        );
      })}
    </div>
  );
}
