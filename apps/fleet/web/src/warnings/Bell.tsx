import { signal } from "@preact/signals";
import { Bell as BellIcon, WifiOff } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { address } from "../app/router.ts";
import { company, companyLink } from "../app/session.ts";
import { feedOf } from "../live/feed.ts";
import { words } from "./words.ts";

const isHidden = signal(document.hidden);

document.addEventListener("visibilitychange", () => {
  isHidden.value = document.hidden;
});

/** It is on each of a company's pages, and keeps the stream open. */
export function Bell() {
  const feed = feedOf(company().id);
  // Over HTTP/1, a browser has only six connections for all tabs of a site. So in the background, only Live keeps one.
  const isListening = !isHidden.value || address.value.path.endsWith("/live");
  useEffect(() => (isListening ? feed.listen() : undefined), [feed, isListening]);

  const count = feed.warnings.list.value?.length ?? 0;
  return (
    <>
      {feed.isLost.value && (
        <span class="stream-lost" role="status" title={words.lostDetail}>
          <WifiOff aria-hidden />
          {words.lost}
        </span>
      )}
      <a class="nav-link" href={companyLink("/live", { tab: "warnings" })} title={words.warnings}>
        <BellIcon aria-hidden />
        <span>{words.warnings}</span>
        {count > 0 && <span class="count">{count > 99 ? "99+" : count}</span>}
      </a>
    </>
  );
}
