import { formatNumber } from "../i18n/format.ts";
import { Badge, type Tone } from "../ui/Feedback.tsx";

export const scoreTone = (points: number): Tone => (points >= 80 ? "good" : points >= 60 ? "warn" : "bad");

export const formatPoints = (points: number | null | undefined) => formatNumber(points, 1);

export function ScoreBadge({ points }: { points: number | null | undefined }) {
  return points == null ? formatPoints(points) : <Badge tone={scoreTone(points)}>{formatPoints(points)}</Badge>;
}
