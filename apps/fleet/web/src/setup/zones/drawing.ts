// Clicks add points and drags move them. There is no gesture to finish with, so a finger does as well as a mouse.

import Collection from "ol/Collection.js";
import { type Coordinate, distance } from "ol/coordinate.js";
import Feature from "ol/Feature.js";
import { Circle, type Geometry, LineString, MultiPoint, type Polygon } from "ol/geom.js";
import Modify from "ol/interaction/Modify.js";
import VectorLayer from "ol/layer/Vector.js";
import { unByKey } from "ol/Observable.js";
import VectorSource from "ol/source/Vector.js";
import { Circle as Dot, Fill, Stroke, Style } from "ol/style.js";
import type { FleetMap } from "../../map/createMap.ts";
import { unitsPerMetre } from "../../map/frame.ts";
import { zoneGeometry, zoneStyle } from "../../map/zones.ts";
import { token } from "../../ui/theme.ts";
import { type Outline, pointsOf, pointsText, shapeOf } from "./outline.ts";

/** How near to a point a pointer has to be to mean it. */
const REACH_PX = matchMedia("(pointer: coarse)").matches ? 20 : 10;

/** A circle's are its centre and a point of its edge. */
function handlesOf(geometry: Geometry): Coordinate[] {
  if (geometry instanceof Circle) {
    const [x = 0, y = 0] = geometry.getCenter();
    return [geometry.getCenter(), [x + geometry.getRadius(), y]];
  }
  return geometry instanceof LineString
    ? geometry.getCoordinates()
    : ((geometry as Polygon).getCoordinates()[0]?.slice(0, -1) ?? []);
}

function dragged(outline: Outline, geometry: Geometry, map: FleetMap): Outline {
  if (!(geometry instanceof Circle)) return { ...outline, text: pointsText(handlesOf(geometry).map(map.fromMap)) };
  const centre = map.fromMap(geometry.getCenter());
  return { ...outline, text: pointsText([centre]), radius: String(Math.round(geometry.getRadius() / unitsPerMetre(centre[0]))) };
}

/** Shows an outline, and tells how the user changes it, until the function that it gives is called. */
export function drawOutline(map: FleetMap, outline: Outline, is_danger: boolean, onChange: (outline: Outline) => void) {
  const shape = shapeOf(outline);
  const geometry = shape && zoneGeometry(shape, map);
  const features = new Collection<Feature>(geometry ? [new Feature(geometry)] : []);

  const stroke = new Stroke({ color: token(is_danger ? "bad" : "accent"), width: 2 });
  const handle = new Dot({ radius: 6, stroke, fill: new Fill({ color: token("surface") }) });
  const layer = new VectorLayer({
    source: new VectorSource({ features }),
    zIndex: 5,
    style: (_, resolution) =>
      shape &&
      geometry && [
        zoneStyle({ name: "", shape, is_danger }, resolution),
        new Style({ stroke }),
        new Style({ image: handle, geometry: new MultiPoint(handlesOf(geometry)) }),
      ],
  });
  const modify = new Modify({ features, pixelTolerance: REACH_PX, style: new Style({ image: handle }) });
  modify.on("modifyend", () => geometry && onChange(dragged(outline, geometry, map)));

  const listeners = [
    map.ol.on("click", ({ coordinate, pixel }) => {
      // Such as the second of a double click, or one on the first corner to close the ring.
      const isOnHandle =
        geometry && handlesOf(geometry).some((at) => distance(map.ol.getPixelFromCoordinate(at), pixel) <= REACH_PX);
      if (isOnHandle) return;
      const before = outline.kind === "circle" ? [] : pointsOf(outline);
      onChange({ ...outline, text: pointsText([...before, map.fromMap(coordinate)]) });
    }),
    // False keeps the map from zooming.
    map.ol.on("dblclick", () => false),
  ];
  map.ol.addLayer(layer);
  map.ol.addInteraction(modify);
  return () => {
    unByKey(listeners);
    map.ol.removeInteraction(modify);
    map.ol.removeLayer(layer);
  };
}
