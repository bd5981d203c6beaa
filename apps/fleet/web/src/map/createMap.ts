import ScaleLine from "ol/control/ScaleLine.js";
import { type Extent, isEmpty } from "ol/extent.js";
import { defaults as defaultInteractions } from "ol/interaction/defaults.js";
import Graticule from "ol/layer/Graticule.js";
import TileLayer from "ol/layer/Tile.js";
import OlMap from "ol/Map.js";
import XYZ from "ol/source/XYZ.js";
import { Fill, Stroke, Text } from "ol/style.js";
import View from "ol/View.js";
import type { Tiles } from "../api/types.ts";
import { token } from "../ui/theme.ts";
import { createFrame, type Frame } from "./frame.ts";

export type FleetMap = Frame & {
  ol: OlMap;
  /** Shows all of an extent in the map's coordinates. A map that is hidden does so when it appears. */
  fit(extent: Extent, options?: { duration?: number; maxZoom?: number }): void;
  /** Names what the pointer is over, and shows that it can be clicked. */
  pointAt(title: string | undefined): void;
};

function graticule() {
  const text = { font: `10px ${token("font")}`, fill: new Fill({ color: token("silent") }) };
  return new Graticule({
    strokeStyle: new Stroke({ color: token("map-grid"), width: 1 }),
    showLabels: true,
    targetSize: 160,
    intervals: [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005],
    lonLabelPosition: 1,
    latLabelPosition: 0,
    lonLabelStyle: new Text({ ...text, textBaseline: "top", textAlign: "start", offsetX: 4, offsetY: 4 }),
    latLabelStyle: new Text({ ...text, textBaseline: "bottom", textAlign: "start", offsetX: 4, offsetY: -2 }),
    lonLabelFormatter: (lon) => `${Number(Math.abs(lon).toFixed(4))}°${lon < 0 ? "W" : "E"}`,
    latLabelFormatter: (lat) => `${Number(Math.abs(lat).toFixed(4))}°${lat < 0 ? "S" : "N"}`,
  });
}

export function createMap(target: HTMLElement, tiles: Tiles | null): FleetMap {
  const view = new View({ center: [0, 0], zoom: 2, maxZoom: 19, enableRotation: false });
  const ol = new OlMap({
    target,
    view,
    controls: [new ScaleLine()],
    interactions: defaultInteractions({ altShiftDragRotate: false, pinchRotate: false }),
  });
  // The grid has a canvas of its own, under the tiles: it shows wherever they fail to load.
  ol.addLayer(graticule());
  if (tiles) {
    // Public tile servers refuse requests that do not say which site they are from.
    const source = new XYZ({ url: tiles.url, maxZoom: 18, referrerPolicy: "origin" });
    ol.addLayer(new TileLayer({ source, className: "map-tiles" }));
  }

  const fit: FleetMap["fit"] = (extent, options) => {
    if (isEmpty(extent)) return;
    const [width = 0, height = 0] = ol.getSize() ?? [];
    if (!width || !height) return void ol.once("change:size", () => fit(extent, options));
    const margin = Math.min(64, width / 8, height / 8);
    view.fit(extent, { padding: [margin, margin, margin, margin], maxZoom: 16, ...options });
  };
  function pointAt(title: string | undefined) {
    target.title = title ?? "";
    target.style.cursor = title ? "pointer" : "";
  }
  return { ...createFrame(tiles?.is_gcj02 ?? false), ol, fit, pointAt };
}
