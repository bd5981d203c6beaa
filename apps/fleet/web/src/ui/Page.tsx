import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Fleet`;
  }, [title]);
}

type Props = { title: string; subtitle?: ComponentChildren; actions?: ComponentChildren; children?: ComponentChildren };

export function Page({ title, subtitle, actions, children }: Props) {
  useTitle(title);
  return (
    <div class="page">
      <header class="page-header no-print">
        <div>
          <h1>{title}</h1>
          {subtitle && <p class="muted">{subtitle}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

/** With `flush`, the content reaches the edges, as a table or a map should. */
export function Card({ title, subtitle, actions, flush, children }: Partial<Props> & { flush?: boolean }) {
  const id = useId();
  return (
    <section class={flush ? "card flush" : "card"} aria-labelledby={title && id}>
      {(title || actions) && (
        <header>
          {title && (
            <div>
              <h2 id={id}>{title}</h2>
              {subtitle && <p class="muted">{subtitle}</p>}
            </div>
          )}
          {actions && <div class="row no-print">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** A row of headline figures. */
export function Figures({ figures }: { figures: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="figures">
      {figures.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
