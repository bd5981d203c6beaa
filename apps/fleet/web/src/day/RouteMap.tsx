import { Navigation2 } from "lucide-preact";
import { boundingExtent, buffer, containsCoordinate, getWidth } from "ol/extent.js";
import { unByKey } from "ol/Observable.js";
import { useEffect, useMemo, useState } from "preact/hooks";
import { useLoad } from "../api/hooks.ts";
import { allZones } from "../api/lists.ts";
import type { FleetMap } from "../map/createMap.ts";
import { MapView } from "../map/MapView.tsx";
import { Marker } from "../map/Marker.tsx";
import type { Day } from "./day.ts";
import type { Player } from "./player.ts";
import { placesIn, poseAt, type Route, routeLayer, routeOf } from "./route.ts";

export function RouteMap({ day, player }: { day: Day; player: Player }) {
  const [map, setMap] = useState<FleetMap>();
  const zones = useLoad(allZones, []);
  const route = useMemo(() => map && routeOf(day.track, map), [map, day]);
  const focus = player.focus.value;
  const hasPlaces = !!route?.places.length;

  useEffect(() => {
    if (!map || !route) return;
    const { ol } = map;
    const layer = routeLayer(route, day.stops, day.violations, map);
    const markAt = (pixel: number[]) =>
      ol
        .getFeaturesAtPixel(pixel, { hitTolerance: 4, layerFilter: (each) => each === layer })
        .find((feature) => feature.get("span"));
    ol.addLayer(layer);
    const keys = [
      ol.on("singleclick", ({ pixel }) => {
        const mark = markAt(pixel);
        if (mark) player.show(mark.get("span"));
      }),
      ol.on("pointermove", ({ pixel, dragging }) => map.pointAt(dragging ? undefined : markAt(pixel)?.get("title"))),
    ];
    return () => {
      unByKey(keys);
      ol.removeLayer(layer);
    };
  }, [map, route]);

  const showAll = (duration: number) => map?.fit(boundingExtent(route?.places ?? []), { duration });
  useEffect(() => {
    if (focus && route) map?.fit(boundingExtent(placesIn(route, focus)), { duration: 400 });
    else showAll(0);
  }, [map, focus, hasPlaces]);

  return (
    <MapView onMap={setMap} zones={zones.data} onShowAll={() => showAll(400)}>
      {map && route && <VehicleMarker map={map} route={route} player={player} />}
    </MapView>
  );
}

/** It is apart from the map, as it alone changes in each frame. */
function VehicleMarker({ map, route, player }: { map: FleetMap; route: Route; player: Player }) {
  const time = player.time.value;
  const pose = poseAt(route, time);

  useEffect(() => {
    const view = map.ol.getView();
    if (!pose || player.hovered.peek() !== null || view.getAnimating() || view.getInteracting()) return;
    const extent = view.calculateExtent();
    if (!containsCoordinate(buffer(extent, -getWidth(extent) / 50), pose.place))
      view.animate({ center: pose.place, duration: 250 });
  }, [time]);

  if (!pose) return null;
  return (
    <Marker map={map} at={pose.place}>
      <span class="route-vehicle" style={{ rotate: `${pose.heading ?? 0}rad` }}>
        {pose.heading === undefined ? <span class="dot" /> : <Navigation2 aria-hidden />}
      </span>
    </Marker>
  );
}
