import { useComputed } from "@preact/signals";
import { Navigation } from "lucide-preact";
import { common } from "../i18n/common.ts";
import { formatDistance, formatDuration, formatSpeed, formatTime } from "../i18n/format.ts";
import { Empty } from "../ui/Feedback.tsx";
import { Card } from "../ui/Page.tsx";
import type { Day, Stop, Trip } from "./day.ts";
import type { Player } from "./player.ts";
import { spanOf } from "./track.ts";
import { words } from "./words.ts";

export function Legs({ day, player }: { day: Day; player: Player }) {
  const legs = [...day.trips, ...day.stops].sort((a, b) => spanOf(a).from - spanOf(b).from);
  const hasOneDriver = new Set(day.trips.map(({ driver }) => driver)).size < 2;
  return (
    <Card flush title={words.legs}>
      {legs.length === 0 && <Empty title={words.noLegs} />}
      <ol class="legs">
        {legs.map((leg) => (
          <Leg key={`${leg.start_time} ${leg.end_time}`} leg={leg} player={player} showsDriver={!hasOneDriver} />
        ))}
      </ol>
    </Card>
  );
}

function Leg({ leg, player, showsDriver }: { leg: Trip | Stop; player: Player; showsDriver: boolean }) {
  const { from, to } = spanOf(leg);
  const isCurrent = useComputed(() => player.time.value >= from && player.time.value < to);
  const isStop = "number" in leg;
  const details = [formatDuration((to - from) / 1000)];
  if (!isStop) details.push(words.upTo(formatSpeed(leg.top_speed_kmh)));
  if (!isStop && showsDriver) details.push(leg.driver ?? common.noDriver);
  return (
    <li>
      <button type="button" class="list-row" aria-current={isCurrent.value} onClick={() => player.show({ from, to })}>
        <span class={isStop ? "leg-mark stop" : "leg-mark"} aria-hidden>
          {isStop ? leg.number : <Navigation />}
        </span>
        <span class="lines">
          <span class="line">
            {isStop ? (
              <span>{words.stop(leg.number)}</span>
            ) : (
              <strong>{`${words.trip} · ${formatDistance(leg.distance_km)}`}</strong>
            )}
            <small>{`${formatTime(from)}–${leg.is_ongoing ? "" : formatTime(to)}`}</small>
          </span>
          <small class="truncate">{details.join(" · ")}</small>
        </span>
      </button>
    </li>
  );
}
