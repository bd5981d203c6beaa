import Feature from "ol/Feature.js";
import { Circle, LineString, Polygon } from "ol/geom.js";
import VectorLayer from "ol/layer/Vector.js";
import VectorSource from "ol/source/Vector.js";
import { Fill, Stroke, Style, Text } from "ol/style.js";
import type { Zone } from "../api/types.ts";
import { tint, token } from "../ui/theme.ts";
import { type Frame, type LatLon, unitsPerMetre } from "./frame.ts";

export function zoneGeometry(shape: Zone["shape"], frame: Frame): Circle | Polygon | LineString {
  const toMap = (point: number[]) => frame.toMap(...(point as LatLon));
  if ("circle" in shape) {
    const { centre, radius_m } = shape.circle;
    return new Circle(toMap(centre), radius_m * unitsPerMetre(centre[0] ?? 0));
  }
  if ("corridor" in shape) return new LineString(shape.corridor.line.map(toMap));
  return new Polygon([[...shape.polygon, ...shape.polygon.slice(0, 1)].map(toMap)]);
}

/** Names are left out when a pixel is more than so many metres. */
const LABEL_RESOLUTION = 80;

export function zoneStyle({ name, shape, is_danger }: Pick<Zone, "name" | "shape" | "is_danger">, resolution: number): Style {
  const tone = is_danger ? "bad" : "accent";
  const color = token(tone);
  const text = new Text({
    text: resolution < LABEL_RESOLUTION ? name : "",
    font: `600 12px ${token("font")}`,
    fill: new Fill({ color }),
    stroke: new Stroke({ color: token("map"), width: 3 }),
    overflow: true,
    // Clear of a vehicle that stands in the middle.
    offsetY: -22,
  });
  if ("corridor" in shape) {
    const { line, radius_m } = shape.corridor;
    const width = Math.max(3, (2 * radius_m * unitsPerMetre(line[0]?.[0] ?? 0)) / resolution);
    return new Style({ text, stroke: new Stroke({ color: tint(tone, 0.25), width }) });
  }
  return new Style({ text, fill: new Fill({ color: tint(tone, 0.12) }), stroke: new Stroke({ color, width: 1.5 }) });
}

/** Each feature has its zone's id, and the zone as the property `zone`. */
export function zoneLayer(zones: readonly Zone[], frame: Frame) {
  const features = zones.map((zone) => {
    const feature = new Feature({ geometry: zoneGeometry(zone.shape, frame), zone });
    feature.setId(zone.id);
    return feature;
  });
  return new VectorLayer({
    source: new VectorSource({ features }),
    style: (feature, resolution) => zoneStyle(feature.get("zone"), resolution),
    declutter: "zones",
    zIndex: 1,
  });
}
