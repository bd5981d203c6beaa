import "./histogram.css";
import { formatDuration, formatNumber } from "../i18n/format.ts";

type Props = {
  label: string;
  /** The time spent in each band, from 0 up. */
  seconds: readonly number[];
  /** The width of a band. */
  step: number;
  unit: string;
};

const FEWEST_BANDS = 8;
const MOST_LABELS = 10;

export function Histogram({ label, seconds, step, unit }: Props) {
  const count = Math.max(FEWEST_BANDS, seconds.findLastIndex(Boolean) + 1);
  const bands = Array.from({ length: count }, (_, index) => ({ from: index * step, time: seconds[index] ?? 0 }));
  const total = bands.reduce((sum, { time }) => sum + time, 0);
  const longest = Math.max(1, ...seconds);
  const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(count / MOST_LABELS)));
  return (
    <figure class="histogram" aria-label={label}>
      <div class="bars">
        {bands.map(({ from, time }, index) => {
          const text = `${formatNumber(from)}–${formatNumber(from + step)} ${unit}: ${formatDuration(time)}`;
          const percent = Math.round((100 * time) / total);
          return (
            <div key={from} role="img" aria-label={text} title={text}>
              {percent > 0 && <span class="share">{percent}%</span>}
              <span class="bar" style={{ "--share": time / longest }} />
              {index % labelEvery === 0 && <span class="tick">{formatNumber(from)}</span>}
            </div>
          );
        })}
      </div>
      <figcaption>{unit}</figcaption>
    </figure>
  );
}
