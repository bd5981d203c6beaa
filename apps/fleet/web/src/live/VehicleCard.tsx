import { History, LocateFixed, Route, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Violation } from "../api/types.ts";
import { companyLink } from "../app/session.ts";
import { TimeLeftBadge, useTimeLeft } from "../drivers/TimeLeft.tsx";
import { words as driverWords } from "../drivers/words.ts";
import { today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatAgo, formatDateTime, formatFuel, formatNumber, formatSpeed } from "../i18n/format.ts";
import { statusNames } from "../i18n/terms.ts";
import { Button, LinkButton } from "../ui/Button.tsx";
import { violationLink } from "../violations/ViolationTable.tsx";
import type { Board } from "./board.ts";
import { StatusDot } from "./VehiclesPanel.tsx";
import { words } from "./words.ts";

type Props = {
  board: Board;
  id: number;
  located: Violation | undefined;
  isFollowing: boolean;
  onFollow: (isFollowing: boolean) => void;
  onClose: () => void;
};

export function VehicleCard({ board, id, located, isFollowing, onFollow, onClose }: Props) {
  board.version.value;
  const timesLeft = useTimeLeft();
  const vehicle = board.get(id);
  if (!vehicle) return null;

  const { now, listed } = vehicle;
  const driver = board.driverName(vehicle);
  const timeLeft = timesLeft.get(now.driver_id ?? -1);
  const fuel =
    listed.fuel_percent != null ? `${formatNumber(listed.fuel_percent)}%` : listed.fuel_l != null && formatFuel(listed.fuel_l);
  const facts: [string, ComponentChildren][] = [
    [common.driver, driver ? <a href={companyLink(`/drivers/${now.driver_id}`)}>{driver}</a> : common.noDriver],
    [common.speed, now.status !== "silent" && now.speed_kmh != null && formatSpeed(now.speed_kmh)],
    [driverWords.untilBreak, timeLeft && <TimeLeftBadge seconds={timeLeft.until_break_s} />],
    [words.lastFix, now.time && <span title={formatDateTime(now.time)}>{formatAgo(now.time)}</span>],
    [words.odometer, listed.odometer_km != null && `${formatNumber(listed.odometer_km)} km`],
    [common.fuel, fuel],
  ];

  return (
    <section class="vehicle-card" aria-label={words.selected}>
      <header>
        <div>
          <h2>{listed.vehicle}</h2>
          <small>
            <StatusDot status={now.status} /> {[statusNames[now.status], listed.group].filter(Boolean).join(" · ")}
          </small>
        </div>
        <Button small variant="quiet" icon={X} label={common.close} onClick={onClose} />
      </header>
      <dl>
        {facts
          .filter(([, value]) => value)
          .map(([label, value]) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      <div class="row">
        {located ? (
          <LinkButton small variant="primary" icon={History} href={violationLink(located)}>
            {words.atWarning}
          </LinkButton>
        ) : (
          <LinkButton small variant="primary" icon={Route} href={companyLink(`/vehicles/${id}/${today()}`)}>
            {words.day}
          </LinkButton>
        )}
        <Button
          small
          icon={LocateFixed}
          aria-pressed={isFollowing}
          disabled={now.lat == null}
          onClick={() => onFollow(!isFollowing)}
        >
          {words.follow}
        </Button>
      </div>
    </section>
  );
}
