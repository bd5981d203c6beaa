import { CircleAlert, CircleCheck, Inbox, Info, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { describeError } from "../api/errors.ts";
import type { Load } from "../api/hooks.ts";
import { common } from "../i18n/common.ts";
import { Button } from "./Button.tsx";

export type Tone = "info" | "good" | "warn" | "bad";

export const TONE_ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice({ tone = "info", children }: { tone?: Tone; children: ComponentChildren }) {
  const Icon = TONE_ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon aria-hidden />
      <div>{children}</div>
    </div>
  );
}

/** Shows nothing while there is no error. */
export function ErrorNotice({ error, retry }: { error: unknown; retry?: () => void }) {
  if (!error) return null;
  const { title, detail } = describeError(error);
  return (
    <Notice tone="bad">
      <strong>{title}</strong>
      {detail && <p>{detail}</p>}
      {retry && (
        <Button small onClick={retry}>
          {common.retry}
        </Button>
      )}
    </Notice>
  );
}

export const Spinner = () => <div class="spinner" role="status" aria-label={common.loading} />;

/** Shows a spinner, the error, or what `children` makes of the data. */
export function Loaded<T>({ load, children }: { load: Load<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <ErrorNotice error={load.error} retry={load.reload} />
      {load.data === undefined ? !load.error && <Spinner /> : children(load.data)}
    </>
  );
}

type EmptyProps = { icon?: LucideIcon; title: string; text?: string; children?: ComponentChildren };

export function Empty({ icon: Icon = Inbox, title, text, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon aria-hidden />
      <strong>{title}</strong>
      {text && <p>{text}</p>}
      {children}
    </div>
  );
}

export function Badge({ tone, children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone ?? ""}`}>{children}</span>;
}
