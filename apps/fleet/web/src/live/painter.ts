import type { Frame } from "../map/frame.ts";
import { tint, token } from "../ui/theme.ts";
import type { Board, Vehicle } from "./board.ts";
import { Sprites } from "./sprites.ts";
import { Stamper } from "./stamper.ts";

/** What the map shows: its top left corner and the size of a pixel in map units, and its size in pixels. */
export type Viewport = { left: number; top: number; resolution: number; width: number; height: number };
export type Emphasis = { selectedId: number | null; urgentIds: ReadonlySet<number> };

/** It is as high as a label. */
type Box = { x: number; y: number; width: number };

const MOST_LABELS = 80;
const MOST_DRAWN_SINGLY = 500;
const LABEL_HEIGHT = 18;
const MARGIN = 16;
const REACH = 18;

/** Markers shrink as more are in view. */
const markerRadius = (count: number) => (count <= 300 ? 9 : count <= 2000 ? 6 : 4);

/** Draws all vehicles on one canvas. */
export class Painter {
  readonly canvas = document.createElement("canvas");
  readonly #context = this.canvas.getContext("2d") as CanvasRenderingContext2D;
  readonly #board: Board;
  readonly #frame: Frame;
  readonly #sprites = new Map<number, Sprites>();
  #viewport: Viewport = { left: 0, top: 0, resolution: 1, width: 0, height: 0 };
  #visible: Vehicle[] = [];
  #stamper: Stamper | undefined;

  constructor(board: Board, frame: Frame) {
    this.#board = board;
    this.#frame = frame;
    this.canvas.className = "vehicle-layer";
    for (const vehicle of board.vehicles) vehicle.placed = null;
  }

  /** Brings a vehicle's `x` and `y` up to date, and tells whether it has a position. */
  readonly place = (vehicle: Vehicle): boolean => {
    const { now } = vehicle;
    if (now.lat == null || now.lon == null) return false;
    if (vehicle.placed !== now) [vehicle.x = 0, vehicle.y = 0] = this.#frame.toMap(now.lat, now.lon);
    vehicle.placed = now;
    return true;
  };

  /** The nearest to a pixel, if one is within reach of a finger. */
  vehicleAt([x = 0, y = 0]: number[]): Vehicle | undefined {
    let nearest: Vehicle | undefined;
    let least = REACH ** 2;
    for (const vehicle of this.#visible) {
      const squared = (this.#pixelX(vehicle) - x) ** 2 + (this.#pixelY(vehicle) - y) ** 2;
      if (squared < least) [nearest, least] = [vehicle, squared];
    }
    return nearest;
  }

  paint(viewport: Viewport, { selectedId, urgentIds }: Emphasis) {
    this.#viewport = viewport;
    this.#clear();
    this.#visible = this.#board.vehicles.filter(
      (vehicle) => (this.#board.isShown(vehicle) || vehicle.id === selectedId) && this.place(vehicle) && this.#isInView(vehicle),
    );
    const radius = markerRadius(this.#visible.length);
    this.#drawMarkers(this.#visible, radius);

    const urgent = urgentIds.size ? this.#visible.filter(({ id }) => urgentIds.has(id)) : [];
    for (const vehicle of urgent) this.#drawRing(vehicle, radius + 6, "bad-fill");
    const selected = this.#visible.filter(({ id }) => id === selectedId);
    for (const vehicle of selected) this.#drawRing(vehicle, 19, "accent-fill");
    this.#drawMarkers(selected, 11);

    const isSparse = this.#visible.length <= MOST_LABELS;
    const labelled = new Set([...selected, ...urgent.slice(0, MOST_LABELS), ...(isSparse ? this.#visible : [])]);
    const markerBox = (vehicle: Vehicle) => ({
      x: this.#pixelX(vehicle) - 5,
      y: this.#pixelY(vehicle) - LABEL_HEIGHT / 2,
      width: 10,
    });
    const taken: Box[] = [...labelled].map(markerBox);
    for (const vehicle of labelled) this.#drawLabel(vehicle, vehicle.id === selectedId, taken);
  }

  #pixelX = ({ x }: Vehicle) => (x - this.#viewport.left) / this.#viewport.resolution;
  #pixelY = ({ y }: Vehicle) => (this.#viewport.top - y) / this.#viewport.resolution;

  #isInView(vehicle: Vehicle) {
    const x = this.#pixelX(vehicle);
    const y = this.#pixelY(vehicle);
    return x > -MARGIN && y > -MARGIN && x < this.#viewport.width + MARGIN && y < this.#viewport.height + MARGIN;
  }

  #clear() {
    const width = Math.round(this.#viewport.width * devicePixelRatio);
    const height = Math.round(this.#viewport.height * devicePixelRatio);
    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.#stamper = undefined;
    }
    this.#context.reset();
    this.#context.scale(devicePixelRatio, devicePixelRatio);
  }

  #drawMarkers(vehicles: Vehicle[], radius: number) {
    const ratio = devicePixelRatio;
    const sprites = this.#sprites.get(radius * ratio) ?? new Sprites(radius * ratio);
    this.#sprites.set(radius * ratio, sprites);
    const { width, height } = this.canvas;
    if (vehicles.length > MOST_DRAWN_SINGLY) this.#stamper ??= new Stamper(width, height, Math.ceil(2 * MARGIN * ratio));
    const stamper = vehicles.length > MOST_DRAWN_SINGLY ? this.#stamper : undefined;

    const context = this.#context;
    context.save();
    context.resetTransform();
    for (const vehicle of vehicles) {
      const sprite = sprites.get(vehicle.now.status, vehicle.now.heading);
      const left = Math.round(this.#pixelX(vehicle) * ratio) - sprites.side / 2;
      const top = Math.round(this.#pixelY(vehicle) * ratio) - sprites.side / 2;
      if (stamper) stamper.stamp(sprite, left, top);
      else context.drawImage(sprite, left, top);
    }
    stamper?.flush(context);
    context.restore();
  }

  #drawRing(vehicle: Vehicle, radius: number, color: string) {
    const context = this.#context;
    context.beginPath();
    context.arc(this.#pixelX(vehicle), this.#pixelY(vehicle), radius, 0, 2 * Math.PI);
    context.fillStyle = tint(color, 0.15);
    context.fill();
    context.strokeStyle = token(color);
    context.lineWidth = 1.5;
    context.stroke();
  }

  /** Below the marker, or else above it. One that would cover something either way is left out. */
  #drawLabel(vehicle: Vehicle, isSelected: boolean, taken: Box[]) {
    const context = this.#context;
    const letters = [...vehicle.listed.vehicle];
    const name = letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : vehicle.listed.vehicle;
    context.font = `600 11px ${token("font")}`;
    const width = context.measureText(name).width + 12;
    const x = Math.round(this.#pixelX(vehicle) - width / 2);
    const [middle, distance] = [Math.round(this.#pixelY(vehicle)), isSelected ? 22 : 12];
    const isFree = (y: number) =>
      isSelected || !taken.some((box) => x < box.x + box.width && box.x < x + width && Math.abs(box.y - y) < LABEL_HEIGHT);
    const y = [middle + distance, middle - distance - LABEL_HEIGHT].find(isFree);
    if (y === undefined) return;
    taken.push({ x, y, width });

    context.beginPath();
    context.roundRect(x, y, width, LABEL_HEIGHT, 5);
    context.fillStyle = isSelected ? token("accent-fill") : tint("surface", 0.9);
    context.fill();
    context.fillStyle = isSelected ? "#fff" : token("text");
    context.fillText(name, x + 6, y + 13);
  }
}
