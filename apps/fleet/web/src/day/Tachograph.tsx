import { ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { common } from "../i18n/common.ts";
import { formatDistance, formatNumber, formatSpeed, UNKNOWN } from "../i18n/format.ts";
import { language } from "../i18n/language.ts";
import { kindName, violationDetail } from "../i18n/terms.ts";
import { Button } from "../ui/Button.tsx";
import { Badge } from "../ui/Feedback.tsx";
import { Card } from "../ui/Page.tsx";
import { isDark } from "../ui/theme.ts";
import type { Day } from "./day.ts";
import type { Player } from "./player.ts";
import { showPlot } from "./plot.ts";
import { gapEnd, indexAt, spanOf, withGaps } from "./track.ts";
import { words } from "./words.ts";

type Props = { day: Day; player: Player };

const COLUMNS = {
  speed_kmh: { color: "accent", least: 60, height: 130, name: () => common.speed, format: formatSpeed },
  rpm: {
    color: "rpm",
    least: 2000,
    height: 64,
    name: () => words.rpm,
    format: (rpm?: number | null) => (rpm == null ? UNKNOWN : `${formatNumber(rpm)} rpm`),
  },
  distance_km: { color: "driving", least: 1, height: 80, name: () => common.distance, format: formatDistance },
};

type ColumnName = keyof typeof COLUMNS;

export function Tachograph({ day, player }: Props) {
  const hasRpm = day.track.rpm.some((rpm) => rpm != null);
  const columns: ColumnName[] = hasRpm ? ["speed_kmh", "rpm", "distance_km"] : ["speed_kmh", "distance_km"];
  const isZoomed = player.isZoomed.value;
  const actions = (
    <div class="joined">
      <Button small icon={ZoomIn} label={words.zoomIn} onClick={() => player.zoomBy(1 / 3)} />
      <Button small icon={ZoomOut} label={words.zoomOut} disabled={!isZoomed} onClick={() => player.zoomBy(3)} />
      <Button small disabled={!isZoomed} onClick={() => player.zoomTo(null)}>
        {words.wholeDay}
      </Button>
    </div>
  );
  return (
    <Card title={words.tachograph} actions={actions}>
      <div class="tachograph" title={words.zoomHint}>
        <Readings day={day} player={player} columns={columns} />
        {columns.map((column) => (
          <Plot key={column} day={day} player={player} column={column} />
        ))}
      </div>
    </Card>
  );
}

/** The legend, with the values at the time that is shown. */
function Readings({ day: { track, violations }, player, columns }: Props & { columns: ColumnName[] }) {
  const time = player.time.value;
  const index = indexAt(track.time, time);
  const isInGap = gapEnd(track.time, time) !== undefined;
  // In the whole day, a pixel is longer than most violations.
  const reach = (player.view.value.to - player.view.value.from) / 400;
  const near = violations.findLast((violation) => {
    const { from, to } = spanOf(violation);
    return time >= from - reach && time <= to + reach;
  });
  return (
    <div class="readings">
      {columns.map((column) => (
        <span key={column} style={{ "--status": `var(--${COLUMNS[column].color})` }}>
          <span class="dot" /> {COLUMNS[column].name()}{" "}
          <strong>{isInGap ? UNKNOWN : COLUMNS[column].format(track[column][index])}</strong>
        </span>
      ))}
      <span class="truncate">
        {isInGap && <Badge>{words.noData}</Badge>}
        {!isInGap && near && (
          <Badge tone="warn">{[kindName(near.kind), violationDetail(near)].filter(Boolean).join(" · ")}</Badge>
        )}
      </span>
    </div>
  );
}

function Plot({ day, player, column }: Props & { column: ColumnName }) {
  const box = useRef<HTMLDivElement>(null);
  const { color, least, height, name } = COLUMNS[column];
  useEffect(() => {
    const violations = day.violations.filter(({ kind }) => column === "speed_kmh" || (column === "rpm" && kind === "over_rev"));
    const data = withGaps(day.track.time, day.track[column]);
    if (box.current)
      return showPlot(box.current, { data, color, least, violations, hasTimeAxis: column === "distance_km" }, player);
  }, [day, player, isDark.value, language.value]);
  return <div ref={box} class="plot" role="img" aria-label={name()} style={{ height: `${height}px` }} />;
}
