// Copying a small picture is many times faster than drawing its shape.

import { token } from "../ui/theme.ts";
import type { Status } from "./board.ts";

const HEADINGS = 36;

/** The markers of one size, each drawn when it is first needed. */
export class Sprites {
  /** The side of each, in the canvas's pixels. */
  readonly side: number;
  readonly #radius: number;
  readonly #drawn: Partial<Record<Status, OffscreenCanvas[]>> = {};

  constructor(radius: number) {
    this.#radius = radius;
    this.side = 2 * Math.ceil(radius * 1.5);
  }

  get(status: Status, heading: number | null | undefined): OffscreenCanvas {
    const turn = status === "driving" && heading != null ? Math.round((heading * HEADINGS) / 360) % HEADINGS : HEADINGS;
    this.#drawn[status] ??= [];
    const drawn = this.#drawn[status];
    drawn[turn] ??= this.#draw(status, turn);
    return drawn[turn];
  }

  #draw(status: Status, turn: number) {
    const canvas = new OffscreenCanvas(this.side, this.side);
    const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.translate(this.side / 2, this.side / 2);
    context.scale(this.#radius, this.#radius);
    if (turn === HEADINGS) {
      context.arc(0, 0, 0.7, 0, 2 * Math.PI);
    } else {
      context.rotate((2 * Math.PI * turn) / HEADINGS);
      context.moveTo(0, -1.2);
      context.lineTo(0.88, 0.92);
      context.lineTo(0, 0.48);
      context.lineTo(-0.88, 0.92);
      context.closePath();
    }
    context.lineJoin = "round";
    context.lineWidth = 0.36;
    context.strokeStyle = token("surface");
    context.stroke();
    context.fillStyle = token(status);
    context.fill();
    return canvas;
  }
}
