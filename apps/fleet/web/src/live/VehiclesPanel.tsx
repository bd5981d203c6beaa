import { Siren } from "lucide-preact";
import { words as app } from "../app/words.ts";
import { common } from "../i18n/common.ts";
import { formatAgo, formatNumber, formatSpeed } from "../i18n/format.ts";
import { statusNames } from "../i18n/terms.ts";
import { Empty } from "../ui/Feedback.tsx";
import { SearchBox, Select } from "../ui/Field.tsx";
import { VirtualList } from "../ui/VirtualList.tsx";
import { words as warningWords } from "../warnings/words.ts";
import { type Board, STATUSES, type Status, type Vehicle } from "./board.ts";
import { words } from "./words.ts";

type Props = { board: Board; urgentIds: ReadonlySet<number>; selectedId: number | null; onSelect: (id: number) => void };

export const StatusDot = ({ status }: { status: Status }) => <span class="dot" style={{ "--status": `var(--${status})` }} />;

export function VehiclesPanel({ board, urgentIds, selectedId, onSelect }: Props) {
  board.version.value;
  const { search, group, status } = board.filter;
  const counts = board.counts();
  const shown = board.vehicles.filter(board.isShown);
  const statuses = STATUSES.filter((each, index) => index < 3 || counts[each] > 0 || each === status);

  const row = (vehicle: Vehicle) => {
    const { id, now, listed } = vehicle;
    const aside = now.status === "driving" ? formatSpeed(now.speed_kmh) : now.status === "silent" && formatAgo(now.time);
    return (
      <button type="button" class="list-row" aria-current={id === selectedId} onClick={() => onSelect(id)}>
        <StatusDot status={now.status} />
        <span class="lines">
          <span class="line">
            <strong class="truncate">{listed.vehicle}</strong>
            {urgentIds.has(id) && <Siren class="urgent-mark" role="img" aria-label={warningWords.warnings} />}
            <span class="aside">{aside}</span>
          </span>
          <span class="line">
            <small class="truncate">
              {[board.driverName(vehicle) ?? common.noDriver, listed.group].filter(Boolean).join(" · ")}
            </small>
            <small>{statusNames[now.status]}</small>
          </span>
        </span>
      </button>
    );
  };

  return (
    <section class="panel" aria-label={app.vehicles}>
      <header>
        <h2>
          {app.vehicles} <span class="muted">{formatNumber(board.vehicles.length)}</span>
        </h2>
        <div class="panel-filters">
          <SearchBox value={search} onValue={(search) => board.setFilter({ search })} />
          {(group || board.groups.length > 0) && (
            <Select
              aria-label={common.group}
              value={group}
              options={[{ value: null, label: words.allGroups }, ...board.groups.map((value) => ({ value, label: value }))]}
              onValue={(group) => board.setFilter({ group })}
            />
          )}
        </div>
        <fieldset class="chips" aria-label={words.status}>
          {statuses.map((each) => (
            <button
              key={each}
              type="button"
              aria-pressed={each === status}
              onClick={() => board.setFilter({ status: each === status ? null : each })}
            >
              <strong>{formatNumber(counts[each])}</strong>
              <span>
                <StatusDot status={each} /> {statusNames[each]}
              </span>
            </button>
          ))}
        </fieldset>
      </header>
      {shown.length === 0 && <Empty title={common.noMatch} />}
      <VirtualList key={JSON.stringify(board.filter)} label={app.vehicles} items={shown} rowHeight={56} row={row} />
    </section>
  );
}
