import "./map.css";
import { Maximize, Minus, Plus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Zone } from "../api/types.ts";
import { company, site } from "../app/session.ts";
import { Button } from "../ui/Button.tsx";
import { isDark } from "../ui/theme.ts";
import { createMap, type FleetMap } from "./createMap.ts";
import { words } from "./words.ts";
import { zoneLayer } from "./zones.ts";

type Props = {
  /** Is given the map, and a new one when the tiles or the colours change. Keep it in state, and add layers in an effect. */
  onMap: (map: FleetMap) => void;
  zones?: readonly Zone[];
  onShowAll?: () => void;
  /** They lie over the map. */
  children?: ComponentChildren;
};

/** It fills its parent, which needs a height. */
export function MapView({ onMap, zones, onShowAll, children }: Props) {
  const target = useRef<HTMLElement>(null);
  const [map, setMap] = useState<FleetMap>();
  const tiles = company().tiles ?? site.value?.tiles ?? null;

  useLayoutEffect(() => {
    if (!target.current) return;
    const created = createMap(target.current, tiles);
    setMap(created);
    onMap(created);
    return () => created.ol.setTarget(undefined);
  }, [tiles?.url, tiles?.is_gcj02, isDark.value]);

  useEffect(() => {
    if (!map || !zones) return;
    const layer = zoneLayer(zones, map);
    map.ol.addLayer(layer);
    return () => void map.ol.removeLayer(layer);
  }, [map, zones]);

  function zoom(steps: number) {
    const view = map?.ol.getView();
    view?.animate({ zoom: (view.getZoom() ?? 0) + steps, duration: 200 });
  }

  return (
    <div class="map">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: with the focus, the arrow keys move the map */}
      <section ref={target} class="map-target" aria-label={words.map} tabIndex={0} />
      <div class="map-buttons no-print">
        <Button icon={Plus} label={words.zoomIn} onClick={() => zoom(1)} />
        <Button icon={Minus} label={words.zoomOut} onClick={() => zoom(-1)} />
        {onShowAll && <Button icon={Maximize} label={words.showAll} onClick={onShowAll} />}
      </div>
      {/* OpenLayers' own control would take the attribution for HTML. */}
      {tiles?.attribution && <small class="map-attribution truncate">{tiles.attribution}</small>}
      {children}
    </div>
  );
}
