import Layer from "ol/layer/Layer.js";
import type { Position } from "../api/types.ts";
import type { FleetMap } from "../map/createMap.ts";
import type { Board } from "./board.ts";
import { type Emphasis, Painter, type Viewport } from "./painter.ts";

/** Paints once in a frame: with the map when that moves, and else alone, so that the other layers need not be drawn again. */
export class VehicleLayer {
  readonly painter: Painter;
  readonly #map: FleetMap;
  readonly #board: Board;
  #emphasis: Emphasis = { selectedId: null, urgentIds: new Set() };
  #viewport: Viewport | undefined;
  #applied: Position[] = [];
  #request = 0;

  constructor(map: FleetMap, board: Board) {
    this.#map = map;
    this.#board = board;
    this.painter = new Painter(board, map);
  }

  /** It is on the map until the result is called. */
  show(): () => void {
    const layer = new Layer({
      zIndex: 2,
      render: ({ viewState: { center, resolution }, size: [width = 0, height = 0] }) => {
        const [x = 0, y = 0] = center;
        this.#viewport = { left: x - (width * resolution) / 2, top: y + (height * resolution) / 2, resolution, width, height };
        this.#paint();
        return this.painter.canvas;
      },
    });
    this.#map.ol.addLayer(layer);
    this.#board.listeners.add(this.#onChange);
    return () => {
      this.#board.listeners.delete(this.#onChange);
      this.#map.ol.removeLayer(layer);
      cancelAnimationFrame(this.#request);
    };
  }

  emphasise(emphasis: Emphasis) {
    this.#emphasis = emphasis;
    this.#onChange([]);
  }

  readonly #onChange = (applied: Position[]) => {
    // A hidden tab has no frames, and so would collect these for good.
    if (!document.hidden && this.#viewport) this.#applied = this.#applied.concat(applied);
    const view = this.#map.ol.getView();
    if (view.getAnimating() || view.getInteracting()) this.#map.ol.render();
    else this.#request ||= requestAnimationFrame(() => this.#paint());
  };

  #paint() {
    cancelAnimationFrame(this.#request);
    this.#request = 0;
    if (!this.#viewport) return;
    this.painter.paint(this.#viewport, this.#emphasis);
    // The benchmark times a fix from the device to here.
    dispatchEvent(new CustomEvent("fleet:drawn", { detail: this.#applied }));
    this.#applied = [];
  }
}
