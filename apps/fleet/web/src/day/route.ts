// The day's route in the map's coordinates.

import type { Coordinate } from "ol/coordinate.js";
import Feature from "ol/Feature.js";
import { type Geometry, LineString, MultiLineString, Point } from "ol/geom.js";
import VectorLayer from "ol/layer/Vector.js";
import VectorSource from "ol/source/Vector.js";
import { Circle, Fill, RegularShape, Stroke, Style, Text } from "ol/style.js";
import type { Violation } from "../api/types.ts";
import { isUrgent, kindName } from "../i18n/terms.ts";
import type { Frame } from "../map/frame.ts";
import { token } from "../ui/theme.ts";
import type { Stop } from "./day.ts";
import { GAP_MS, indexAt, type Span, spanOf, type Track } from "./track.ts";
import { words } from "./words.ts";

/** The fixes that have a position. */
export type Route = { times: number[]; places: Coordinate[] };

export function routeOf(track: Track, frame: Frame): Route {
  const route: Route = { times: [], places: [] };
  for (const [index, time] of track.time.entries()) {
    const [lat, lon] = [track.lat[index], track.lon[index]];
    if (lat == null || lon == null) continue;
    route.times.push(time);
    route.places.push(frame.toMap(lat, lon));
  }
  return route;
}

export const placesIn = ({ times, places }: Route, { from, to }: Span) =>
  places.slice(indexAt(times, from), indexAt(times, to) + 1);

/** In map units. A standing vehicle's position wanders by less. */
const LEAST_MOVE = 15;

/** Where the vehicle was, and its heading in radians if it was moving. */
export function poseAt({ times, places }: Route, time: number): { place: Coordinate; heading?: number } | undefined {
  const index = indexAt(times, time);
  const [here, next = here] = places.slice(index, index + 2) as [number, number][];
  const [since = time, until = time] = times.slice(index, index + 2);
  if (!here || !next) return undefined;
  const share = time > since && until > since && until - since <= GAP_MS ? (time - since) / (until - since) : 0;
  const place = [here[0] + (next[0] - here[0]) * share, here[1] + (next[1] - here[1]) * share];

  const [x = 0, y = 0] = places[indexAt(times, since - 3000)] ?? here;
  const [east, north] = [next[0] - x, next[1] - y];
  return { place, heading: Math.hypot(east, north) > LEAST_MOVE ? Math.atan2(east, north) : undefined };
}

function styled(geometry: Geometry, style: Style | Style[], properties: { span?: Span; title?: string } = {}) {
  const feature = new Feature({ geometry, ...properties });
  feature.setStyle(style);
  return feature;
}

const line = (color: string, width: number, zIndex: number, lineDash?: number[]) =>
  new Style({ stroke: new Stroke({ color: token(color), width, lineDash }), zIndex });

function lineFeatures({ times, places }: Route) {
  const driven: Coordinate[][] = [];
  const gaps: Coordinate[][] = [];
  for (const [index, place] of places.entries()) {
    const part = driven.at(-1);
    if (part && (times[index] ?? 0) - (times[index - 1] ?? 0) <= GAP_MS) {
      part.push(place);
    } else {
      if (part) gaps.push([...part.slice(-1), place]);
      driven.push([place]);
    }
  }
  return [
    styled(new MultiLineString(driven), [line("surface", 6, 0), line("accent", 3, 1)]),
    styled(new MultiLineString(gaps), line("silent", 2, 0, [3, 6])),
  ];
}

const ABOVE_STOPS = 1000;

function violationFeatures(violation: Violation, route: Route, frame: Frame) {
  const { kind, lat, lon } = violation;
  if (lat == null || lon == null) return [];
  const span = spanOf(violation);
  const fill = new Fill({ color: token(isUrgent(kind) ? "bad-fill" : "idling") });
  const image = new RegularShape({ points: 3, radius: 9, fill, stroke: new Stroke({ color: token("surface"), width: 1.5 }) });
  const mark = styled(new Point(frame.toMap(lat, lon)), new Style({ image, zIndex: ABOVE_STOPS }), {
    span,
    title: kindName(kind),
  });
  const isStretch = kind === "speeding" || kind === "danger_zone";
  return isStretch ? [mark, styled(new LineString(placesIn(route, span)), line("bad-fill", 3.5, 2))] : [mark];
}

function stopFeatures(stop: Stop, frame: Frame) {
  if (stop.lat == null || stop.lon == null) return [];
  const style = new Style({
    image: new Circle({
      radius: 9,
      fill: new Fill({ color: token("stopped") }),
      stroke: new Stroke({ color: token("surface"), width: 1.5 }),
    }),
    text: new Text({
      text: String(stop.number),
      font: `600 10px ${token("font")}`,
      fill: new Fill({ color: token("surface") }),
      offsetY: 1,
    }),
    // Each covers the one before whole, with its number.
    zIndex: 3 + stop.number,
  });
  return [styled(new Point(frame.toMap(stop.lat, stop.lon)), style, { span: spanOf(stop), title: words.stop(stop.number) })];
}

/** The marks of stops and violations have the properties `span` and `title`. */
export function routeLayer(route: Route, stops: Stop[], violations: Violation[], frame: Frame) {
  const features = [
    ...lineFeatures(route),
    ...violations.flatMap((violation) => violationFeatures(violation, route, frame)),
    ...stops.flatMap((stop) => stopFeatures(stop, frame)),
  ];
  return new VectorLayer({ source: new VectorSource({ features }), zIndex: 2 });
}
