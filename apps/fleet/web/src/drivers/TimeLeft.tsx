import { useMemo } from "preact/hooks";
import { allPages, api } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import type { TimeLeft } from "../api/types.ts";
import { here } from "../app/session.ts";
import { formatDuration } from "../i18n/format.ts";
import { Badge } from "../ui/Feedback.tsx";
import { words } from "./words.ts";

/** With less than this, it is time to look for a place to stop. */
export const SOON_S = 30 * 60;

/** By driver, for those who have lately driven under rules on driving time. It keeps itself up to date. */
export function useTimeLeft(): ReadonlyMap<number, TimeLeft> {
  const load = () => allPages((query) => api.GET("/api/companies/{company}/time-left", { params: { path: here(), query } }));
  const { data } = useLoad(load, [], { refreshMs: 30_000 });
  return useMemo(() => new Map(data?.map((left) => [left.driver_id, left])), [data]);
}

export const formatTimeLeft = (seconds: number) => (seconds < 0 ? words.over(formatDuration(-seconds)) : formatDuration(seconds));

export function TimeLeftBadge({ seconds }: { seconds: number }) {
  if (seconds > SOON_S) return formatTimeLeft(seconds);
  return <Badge tone={seconds <= 0 ? "bad" : "warn"}>{formatTimeLeft(seconds)}</Badge>;
}
