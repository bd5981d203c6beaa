import { boundingExtent } from "ol/extent.js";
import { unByKey } from "ol/Observable.js";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Violation, Zone } from "../api/types.ts";
import { kindName } from "../i18n/terms.ts";
import type { FleetMap } from "../map/createMap.ts";
import { MapView } from "../map/MapView.tsx";
import { Marker } from "../map/Marker.tsx";
import type { Board } from "./board.ts";
import { VehicleLayer } from "./VehicleLayer.ts";

type Props = {
  board: Board;
  zones: Zone[] | undefined;
  urgentIds: ReadonlySet<number>;
  selectedId: number | null;
  located: Violation | undefined;
  isFollowing: boolean;
  onSelect: (id: number | null) => void;
  onPan: () => void;
  children?: ComponentChildren;
};

const STREET_ZOOM = 14;

export function LiveMap({ board, zones, urgentIds, selectedId, located, isFollowing, onSelect, onPan, children }: Props) {
  const [map, setMap] = useState<FleetMap>();
  const layer = useMemo(() => map && new VehicleLayer(map, board), [map, board]);
  const locatedAt = located?.lat != null && located.lon != null ? map?.toMap(located.lat, located.lon) : undefined;

  function placeOf(id: number | null) {
    const vehicle = board.get(id);
    return vehicle && layer?.painter.place(vehicle) ? [vehicle.x, vehicle.y] : undefined;
  }

  /** Tells whether there was anything to show. */
  function showAll(duration = 0) {
    const places = board.vehicles.filter(board.isShown).map(({ id }) => placeOf(id));
    const known = places.filter((place) => !!place);
    map?.fit(boundingExtent(known), { duration, maxZoom: 15 });
    return known.length > 0;
  }

  useEffect(() => layer?.show(), [layer]);
  useEffect(() => layer?.emphasise({ selectedId, urgentIds }), [layer, selectedId, urgentIds]);

  // In a new company, the first position may come much later than the page.
  useEffect(() => {
    if (!map || showAll()) return;
    const tryAgain = () => showAll() && board.listeners.delete(tryAgain);
    board.listeners.add(tryAgain);
    return () => void board.listeners.delete(tryAgain);
  }, [map]);

  useEffect(() => {
    const center = locatedAt ?? placeOf(selectedId);
    const view = map?.ol.getView();
    if (center && view) view.animate({ center, zoom: Math.max(view.getZoom() ?? 0, STREET_ZOOM), duration: 400 });
  }, [map, selectedId, located?.id]);

  useEffect(() => {
    if (!map || !isFollowing) return;
    let followed: unknown;
    const follow = () => {
      const now = board.get(selectedId)?.now;
      const center = now !== followed && placeOf(selectedId);
      followed = now;
      if (center) map.ol.getView().animate({ center, duration: 300 });
    };
    follow();
    board.listeners.add(follow);
    return () => void board.listeners.delete(follow);
  }, [map, selectedId, isFollowing]);

  useEffect(() => {
    if (!map || !layer) return;
    const { ol } = map;
    const keys = [
      ol.on("singleclick", ({ pixel }) => onSelect(layer.painter.vehicleAt(pixel)?.id ?? null)),
      ol.on("pointerdrag", onPan),
      ol.on("pointermove", ({ pixel, dragging }) =>
        map.pointAt(dragging ? undefined : layer.painter.vehicleAt(pixel)?.listed.vehicle),
      ),
    ];
    return () => unByKey(keys);
  }, [map, layer, onSelect, onPan]);

  const onShowAll = () => {
    onPan();
    showAll(400);
  };
  return (
    <MapView onMap={setMap} zones={zones} onShowAll={onShowAll}>
      {map && located && locatedAt && (
        <Marker map={map} at={locatedAt}>
          <span class="map-flag">{kindName(located.kind)}</span>
        </Marker>
      )}
      {children}
    </MapView>
  );
}
