// For a crowd, even `drawImage` is too slow. This copies the sprites' pixels itself.

/** A sprite's visible pixels, and where each lies from its corner. */
type Stamp = { offsets: number[]; colors: number[] };

const HALF_OPAQUE = 0x80_00_00_00;

export class Stamper {
  readonly #image: ImageData;
  readonly #pixels: Int32Array;
  readonly #border: number;
  /** Asking the image for it is slow. */
  readonly #stride: number;
  readonly #stamps = new Map<OffscreenCanvas, Stamp>();

  /** Sprites may reach over the edges by `border`, which spares each pixel a check. */
  constructor(width: number, height: number, border: number) {
    this.#stride = width + 2 * border;
    this.#image = new ImageData(this.#stride, height + 2 * border);
    this.#pixels = new Int32Array(this.#image.data.buffer);
    this.#border = border;
  }

  stamp(sprite: OffscreenCanvas, left: number, top: number) {
    const { offsets, colors } = this.#stamps.get(sprite) ?? this.#read(sprite);
    const pixels = this.#pixels;
    const corner = (top + this.#border) * this.#stride + left + this.#border;
    for (let index = 0; index < offsets.length; index++) {
      const at = corner + (offsets[index] as number);
      const color = colors[index] as number;
      // Nothing is blended: a faint edge shows only where there is nothing yet.
      if (color & HALF_OPAQUE || pixels[at] === 0) pixels[at] = color;
    }
  }

  /** Replaces all that is on a canvas with what has been stamped since the last time. */
  flush(context: CanvasRenderingContext2D) {
    context.putImageData(this.#image, -this.#border, -this.#border);
    this.#pixels.fill(0);
  }

  #read(sprite: OffscreenCanvas): Stamp {
    const { width, height } = sprite;
    const context = sprite.getContext("2d") as OffscreenCanvasRenderingContext2D;
    const stamp: Stamp = { offsets: [], colors: [] };
    for (const [index, color] of new Int32Array(context.getImageData(0, 0, width, height).data.buffer).entries()) {
      if (color === 0) continue;
      stamp.offsets.push(Math.floor(index / width) * this.#stride + (index % width));
      stamp.colors.push(color);
    }
    this.#stamps.set(sprite, stamp);
    return stamp;
  }
}
