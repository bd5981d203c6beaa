import type { Score, Summary } from "../api/types.ts";
import { formatDistance, formatDuration, formatNumber } from "../i18n/format.ts";
import { locale } from "../i18n/language.ts";
import { kindName } from "../i18n/terms.ts";
import { formatPoints } from "./ScoreBadge.tsx";
import { words } from "./words.ts";

type Deduction = Score["deductions"][number];

export const factorName = (factor: string) => (factor === "driving_time" ? words.drivingTimeRules : kindName(factor));

/** Those with anything to count, the dearest first. */
export const incurred = (score: Score) => score.deductions.filter(({ amount }) => amount > 0).sort((a, b) => b.points - a.points);

const plain = (value: number) => formatNumber(value, Number.isInteger(value) ? 0 : 1);

function explain({ factor, amount, rate, weight, most }: Deduction, distanceKm: number): [what: string, rule: string] {
  const isSpeeding = factor === "speeding";
  const what = isSpeeding
    ? words.speedingAmount(formatDuration(amount), formatNumber(rate, 2))
    : words.countAmount(amount, formatDistance(distanceKm), formatNumber(rate, 2));
  const cost = (isSpeeding ? words.speedingWeight : words.countWeight)(words.points(plain(weight)));
  const full = weight * rate;
  return [what, full > most ? words.capped(cost, formatPoints(full), plain(most)) : words.upTo(cost, plain(most))];
}

export function Deductions({ summary: { score, distance_km } }: { summary: Summary }) {
  const clean = score.deductions.filter(({ amount }) => amount === 0).map(({ factor }) => factorName(factor));
  const highest = Math.max(...score.deductions.map(({ most }) => most));
  return (
    <>
      <ul class="deductions">
        {incurred(score).map((deduction) => {
          const { factor, points, most } = deduction;
          const [what, rule] = explain(deduction, distance_km);
          return (
            <li key={factor}>
              <h3>{factorName(factor)}</h3>
              <span class="meter bad" style={{ "--share": points / most, width: `${(100 * most) / highest}%` }} />
              <strong>{`${points > 0 ? "−" : ""}${formatPoints(points)}`}</strong>
              <p>
                {what} <span class="muted">{rule}</span>
              </p>
            </li>
          );
        })}
      </ul>
      {clean.length > 0 && (
        <p class="muted">{words.clean(new Intl.ListFormat(locale.value, { style: "narrow" }).format(clean))}</p>
      )}
    </>
  );
}
