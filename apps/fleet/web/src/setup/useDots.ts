import Feature from "ol/Feature.js";
import { MultiPoint } from "ol/geom.js";
import VectorLayer from "ol/layer/Vector.js";
import VectorSource from "ol/source/Vector.js";
import { Circle, Fill, Stroke, Style } from "ol/style.js";
import { useEffect } from "preact/hooks";
import type { FleetMap } from "../map/createMap.ts";
import type { LatLon } from "../map/frame.ts";
import { token } from "../ui/theme.ts";

/** Marks places on a map. `color` names a token. */
export function useDots(
  map: FleetMap | undefined,
  places: LatLon[] | undefined,
  { radius, color }: { radius: number; color: string },
) {
  useEffect(() => {
    if (!map || !places) return;
    const dots = new Feature(new MultiPoint(places.map((place) => map.toMap(...place))));
    const stroke = new Stroke({ color: token("surface"), width: radius / 3 });
    const style = new Style({ image: new Circle({ radius, stroke, fill: new Fill({ color: token(color) }) }) });
    const layer = new VectorLayer({ source: new VectorSource({ features: [dots] }), style, zIndex: 2 });
    map.ol.addLayer(layer);
    return () => void map.ol.removeLayer(layer);
  }, [map, places]);
}
