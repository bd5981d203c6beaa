// A zone's shape while it is being drawn.

import type { Zone } from "../../api/types.ts";
import type { LatLon } from "../../map/frame.ts";
import { type shapeNames, words } from "./words.ts";

export type ShapeKind = keyof typeof shapeNames;

/** Its points are text, a line for each, as they may be typed as well as drawn. */
export type Outline = { kind: ShapeKind; text: string; radius: string };

const LEAST_POINTS = { circle: 1, polygon: 3, corridor: 2 };

export const emptyOutline = (kind: ShapeKind): Outline => ({ kind, text: "", radius: kind === "circle" ? "200" : "30" });

/** Reads "35.681, 139.767", also in full-width signs. */
export function parsePoint(text: string): LatLon | undefined {
  const parts = text
    .normalize("NFKC")
    .trim()
    .split(/[\s,;、]+/);
  const [lat = NaN, lon = NaN] = parts.map((part) => (part ? Number(part) : NaN));
  return parts.length === 2 && Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? [lat, lon] : undefined;
}

/** Six decimals are a tenth of a metre. */
export const pointsText = (points: number[][]) =>
  points.map((point) => point.map((degrees) => Number(degrees.toFixed(6))).join(", ")).join("\n");

export const pointsOf = ({ text }: Outline): LatLon[] =>
  text
    .split("\n")
    .map(parsePoint)
    .filter((point) => point !== undefined);

export const kindOf = (shape: Zone["shape"]): ShapeKind =>
  "circle" in shape ? "circle" : "corridor" in shape ? "corridor" : "polygon";

export function outlineOf(shape: Zone["shape"]): Outline {
  if ("circle" in shape)
    return { kind: "circle", text: pointsText([shape.circle.centre]), radius: String(shape.circle.radius_m) };
  if ("corridor" in shape)
    return { kind: "corridor", text: pointsText(shape.corridor.line), radius: String(shape.corridor.radius_m) };
  return { ...emptyOutline("polygon"), text: pointsText(shape.polygon) };
}

/** What there is of it so far. */
export function shapeOf(outline: Outline): Zone["shape"] | undefined {
  const points = pointsOf(outline);
  const radius_m = Math.max(0, Number(outline.radius));
  if (!points[0]) return undefined;
  if (outline.kind === "circle") return { circle: { centre: points[0], radius_m } };
  return outline.kind === "corridor" ? { corridor: { line: points, radius_m } } : { polygon: points };
}

/** Why it cannot be saved yet. */
export function faultOf(outline: Outline): string | undefined {
  const badLine = outline.text.split("\n").findIndex((line) => line.trim() && !parsePoint(line));
  if (badLine >= 0) return words.badLine(badLine + 1);
  const count = pointsOf(outline).length;
  if (outline.kind === "circle") return count === 1 ? undefined : words.oneCentre;
  return count < LEAST_POINTS[outline.kind] ? words.tooFew(LEAST_POINTS[outline.kind]) : undefined;
}
