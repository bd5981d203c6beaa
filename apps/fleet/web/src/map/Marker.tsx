import type { Coordinate } from "ol/coordinate.js";
import Overlay from "ol/Overlay.js";
import { type ComponentChildren, createPortal } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { FleetMap } from "./createMap.ts";

/** Keeps its children at a place on the map. Moving it draws no layer again. */
export function Marker({ map, at, children }: { map: FleetMap; at: Coordinate; children: ComponentChildren }) {
  const element = useMemo(() => document.createElement("div"), []);
  const overlay = useMemo(() => new Overlay({ element, stopEvent: false, className: "map-marker" }), [element]);
  useLayoutEffect(() => {
    map.ol.addOverlay(overlay);
    return () => void map.ol.removeOverlay(overlay);
  }, [map, overlay]);
  useLayoutEffect(() => overlay.setPosition(at), [overlay, ...at]);
  return createPortal(children, element);
}
