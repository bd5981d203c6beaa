import "uplot/dist/uPlot.min.css";
import { effect } from "@preact/signals";
import uPlot from "uplot";
import type { Violation } from "../api/types.ts";
import { company } from "../app/session.ts";
import { formatNumber, formatSeconds, formatTime } from "../i18n/format.ts";
import { isUrgent } from "../i18n/terms.ts";
import { tint, token } from "../ui/theme.ts";
import type { Player } from "./player.ts";
import { spanOf } from "./track.ts";

export type Trace = {
  data: uPlot.AlignedData;
  color: string;
  /** The axis reaches at least this far. */
  least: number;
  violations: Violation[];
  hasTimeAxis: boolean;
};

/** A band over each violation, with a wedge at its start, as most last only seconds. */
function markViolations(plot: uPlot, violations: Violation[]) {
  const { ctx, bbox } = plot;
  const unit = devicePixelRatio;
  ctx.save();
  for (const violation of violations) {
    const { from, to } = spanOf(violation);
    const start = plot.valToPos(from, "x", true);
    const [left, right] = [Math.max(bbox.left, start), Math.min(bbox.left + bbox.width, plot.valToPos(to, "x", true))];
    if (left > right) continue;
    const color = isUrgent(violation.kind) ? "bad-fill" : "idling";
    // Those of driving time last for hours, and would tint the whole chart.
    const height = violation.kind.endsWith("_driving") ? 3 * unit : bbox.height;
    ctx.fillStyle = tint(color, 0.3);
    ctx.fillRect(left, bbox.top, Math.max(right - left, 1.5 * unit), height);
    if (start < left) continue;
    ctx.fillStyle = token(color);
    ctx.fill(new Path2D(`M${left} ${bbox.top}l${-4 * unit} ${-7 * unit}h${8 * unit}z`));
  }
  ctx.restore();
}

function options({ color, least, violations, hasTimeAxis }: Trace, player: Player): Omit<uPlot.Options, "width" | "height"> {
  const axis = {
    stroke: token("muted"),
    font: `11px ${token("font")}`,
    grid: { stroke: token("line"), width: 1 },
    ticks: { show: false },
  };
  const clock: uPlot.Axis.Values = (_plot, times, _axis, _space, step) => times.map(step < 60_000 ? formatSeconds : formatTime);
  return {
    ms: 1,
    tzDate: (time) => uPlot.tzDate(new Date(time), company().time_zone),
    padding: [8, 16, hasTimeAxis ? 0 : 6, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false, dist: 6 }, bind: { dblclick: () => null } },
    scales: { y: { range: (_plot, _min, max) => [0, Math.max(least, (max ?? 0) * 1.05)] } },
    axes: [
      { ...axis, space: 64, size: hasTimeAxis ? 22 : 0, gap: 6, values: hasTimeAxis ? clock : () => [] },
      { ...axis, space: 22, size: 44, values: (_plot, values) => values.map((value) => formatNumber(value, value % 1 ? 1 : 0)) },
    ],
    series: [{}, { stroke: token(color), fill: tint(color, 0.1), width: 1.25, points: { show: false } }],
    hooks: {
      drawAxes: [(plot) => markViolations(plot, violations)],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width) player.zoomTo({ from: plot.posToVal(left, "x"), to: plot.posToVal(left + width, "x") });
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        },
      ],
    },
  };
}

/** Draws a trace that fills `box` and follows the player, until the result is called. */
export function showPlot(box: HTMLElement, trace: Trace, player: Player): () => void {
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const plot = new uPlot({ ...options(trace, player), ...size() }, trace.data, box);
  const { over } = plot;
  const playhead = over.appendChild(Object.assign(document.createElement("div"), { className: "playhead" }));

  const timeAt = (event: MouseEvent) => plot.posToVal(event.clientX - over.getBoundingClientRect().left, "x");
  over.onpointermove = (event) => {
    player.hovered.value = timeAt(event);
  };
  over.onpointerleave = () => {
    player.hovered.value = null;
  };
  over.onclick = (event) => player.seek(timeAt(event));
  over.ondblclick = () => player.zoomTo(null);

  const resizes = new ResizeObserver(() => plot.setSize(size()));
  resizes.observe(box);
  const stops = [
    effect(() => plot.setScale("x", { min: player.view.value.from, max: player.view.value.to })),
    effect(() => {
      const { from, to } = player.view.value;
      const share = (player.time.value - from) / (to - from);
      playhead.hidden = share < 0 || share > 1;
      playhead.style.left = `${100 * share}%`;
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    resizes.disconnect();
    plot.destroy();
  };
}
