import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

type Props<Item> = { label: string; items: readonly Item[]; rowHeight: number; row: (item: Item) => ComponentChildren };

/** Rows beyond each edge, so that the Tab key always finds a next one. */
const SPARE_ROWS = 4;

/** Renders only the rows that can be seen. It scrolls, and takes the height that its flex column has left. */
export function VirtualList<Item extends { id: string | number }>({ label, items, rowHeight, row }: Props<Item>) {
  const box = useRef<HTMLDivElement>(null);
  const lastItems = useRef(items);
  const [topRow, setTopRow] = useState(0);
  const readScroll = () => setTopRow(Math.floor((box.current?.scrollTop ?? 0) / rowHeight));

  // What the user has scrolled to stays in place when rows come or go above it.
  useLayoutEffect(() => {
    const anchor = lastItems.current[topRow];
    lastItems.current = items;
    if (!box.current || topRow === 0) return;
    const movedTo = items.findIndex(({ id }) => id === anchor?.id);
    if (movedTo >= 0 && movedTo !== topRow) box.current.scrollTop += (movedTo - topRow) * rowHeight;
    readScroll();
  }, [items]);

  const first = Math.max(0, topRow - SPARE_ROWS);
  const shown = items.slice(first, topRow + Math.ceil(screen.height / rowHeight) + SPARE_ROWS);
  return (
    <div ref={box} class="virtual-list" onScroll={readScroll}>
      <ul aria-label={label} style={{ height: `${items.length * rowHeight}px` }}>
        {shown.map((item, index) => (
          <li
            key={item.id}
            aria-posinset={first + index + 1}
            aria-setsize={items.length}
            style={{ top: `${(first + index) * rowHeight}px`, height: `${rowHeight}px` }}
          >
            {row(item)}
          </li>
        ))}
      </ul>
    </div>
  );
}
