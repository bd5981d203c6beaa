import "./lists.css";
import type { Pages } from "../api/usePages.ts";
import { common } from "../i18n/common.ts";
import { ActionButton } from "./ActionButton.tsx";

export function MoreRows({ pages }: { pages: Pages<unknown> }) {
  if (!pages.hasMore) return null;
  return (
    <div class="more-rows no-print">
      <ActionButton small act={() => pages.loadMore()}>
        {common.showMore}
      </ActionButton>
    </div>
  );
}
