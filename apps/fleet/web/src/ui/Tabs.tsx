import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

type Tab<T> = { value: T; label: ComponentChildren; href?: string };
type Props<T> = { label: string; tabs: readonly Tab<T>[]; value: T; onValue?: (value: T) => void };

/** A tab with an `href` is a link, and any other calls `onValue`. */
export function Tabs<T extends string>({ label, tabs, value, onValue }: Props<T>) {
  const bar = useRef<HTMLElement>(null);
  useEffect(() => {
    const current = bar.current?.querySelector<HTMLElement>("[aria-current]");
    if (current) bar.current?.scrollTo({ left: current.offsetLeft - (bar.current.clientWidth - current.offsetWidth) / 2 });
  }, [value]);
  return (
    <nav ref={bar} class="tabs no-print" aria-label={label}>
      {tabs.map((tab) =>
        tab.href ? (
          <a key={tab.value} href={tab.href} aria-current={tab.value === value ? "page" : undefined}>
            {tab.label}
          </a>
        ) : (
          <button
            key={tab.value}
            type="button"
            aria-current={tab.value === value || undefined}
            onClick={() => onValue?.(tab.value)}
          >
            {tab.label}
          </button>
        ),
      )}
    </nav>
  );
}
