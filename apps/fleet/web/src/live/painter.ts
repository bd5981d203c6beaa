import type { Frame } from "../map/frame.ts";
import { token } from "../ui/theme.ts";
import type { Board, Vehicle } from "./board.ts";
import { Sprites } from "./sprites.ts";

/** What the map shows: its top left corner and the size of a pixel in map units, and its size in pixels. */
export type Viewport = { left: number; top: number; resolution: number; width: number; height: number };
export type Emphasis = { selectedId: number | null; urgentIds: ReadonlySet<number> };

type Box = { x: number; y: number; width: number };

const MOST_LABELS = 80;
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
    for (const vehicle of urgent) this.#drawRing(vehicle, radius + 6, token("bad-fill"));
    const selected = this.#visible.filter(({ id }) => id === selectedId);
    for (const vehicle of selected) this.#drawRing(vehicle, 19, token("accent-fill"));
    this.#drawMarkers(selected, 11);

    const isSparse = this.#visible.length <= MOST_LABELS;
    const labelled = new Set([...selected, ...urgent.slice(0, MOST_LABELS), ...(isSparse ? this.#visible : [])]);
    const taken: Box[] = [];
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
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    this.#context.reset();
    this.#context.scale(devicePixelRatio, devicePixelRatio);
  }

  #drawMarkers(vehicles: Vehicle[], radius: number) {
    const ratio = devicePixelRatio;
    const sprites = this.#sprites.get(radius * ratio) ?? new Sprites(radius * ratio);
    this.#sprites.set(radius * ratio, sprites);
    // In a crowd, most markers would be hidden by others. Each small cell gets only one.
    const columns = Math.ceil((this.#viewport.width + 2 * MARGIN) / radius);
    const isTaken = new Uint8Array(columns * Math.ceil((this.#viewport.height + 2 * MARGIN) / radius));
    const isCrowd = vehicles.length > MOST_LABELS;

    const context = this.#context;
    context.save();
    context.resetTransform();
    for (const vehicle of vehicles) {
      const x = this.#pixelX(vehicle);
      const y = this.#pixelY(vehicle);
      const cell = Math.floor((y + MARGIN) / radius) * columns + Math.floor((x + MARGIN) / radius);
      if (isCrowd && isTaken[cell]) continue;
      isTaken[cell] = 1;
      const sprite = sprites.get(vehicle.now.status, vehicle.now.heading);
      context.drawImage(sprite, Math.round(x * ratio) - sprites.side / 2, Math.round(y * ratio) - sprites.side / 2);
    }
    context.restore();
  }

  #drawRing(vehicle: Vehicle, radius: number, color: string) {
    const context = this.#context;
    context.beginPath();
    context.arc(this.#pixelX(vehicle), this.#pixelY(vehicle), radius, 0, 2 * Math.PI);
    context.fillStyle = `${color}26`;
    context.fill();
    context.strokeStyle = color;
    context.lineWidth = 1.5;
    context.stroke();
  }

  /** A label that would cover another is left out. */
  #drawLabel(vehicle: Vehicle, isSelected: boolean, taken: Box[]) {
    const context = this.#context;
    const letters = [...vehicle.listed.vehicle];
    const name = letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : vehicle.listed.vehicle;
    context.font = `600 11px ${token("font")}`;
    const width = context.measureText(name).width + 12;
    const x = Math.round(this.#pixelX(vehicle) - width / 2);
    const y = Math.round(this.#pixelY(vehicle)) + (isSelected ? 22 : 13);
    if (taken.some((box) => x < box.x + box.width && box.x < x + width && Math.abs(box.y - y) < LABEL_HEIGHT)) return;
    taken.push({ x, y, width });

    context.beginPath();
    context.roundRect(x, y, width, LABEL_HEIGHT, 5);
    context.fillStyle = isSelected ? token("accent-fill") : `${token("surface")}e6`;
    context.fill();
    context.fillStyle = isSelected ? "#fff" : token("text");
    context.fillText(name, x + 6, y + 13);
  }
}
