// One direction of a plot: which part of its range is in view, and where that lies in pixels.

import { colour } from "./theme.js";

export class Axis {
  /**
   * @param {number} extent The range is from 0 to this.
   * @param {(value: number, step: number) => string} label
   * @param {{discrete?: boolean, fixed?: boolean}} options A discrete axis has one cell for each
   *   whole number. A fixed one does not zoom.
   */
  constructor(extent, label, { discrete = false, fixed = false } = {}) {
    this.extent = extent;
    this.label = label;
    this.discrete = discrete;
    this.least = fixed ? extent : Math.min(extent, discrete ? 1 : 100);
    this.from = 0;
    this.span = extent;
    this.pixels = 1;
    /** Cells that get a mark, so that they can be found among thousands. @type {number[]} */
    this.marked = [];
  }

  get to() {
    return this.from + this.span;
  }

  /** @param {number} value */
  pixel(value) {
    return ((value - this.from) / this.span) * this.pixels;
  }

  /** @param {number} pixel */
  value(pixel) {
    return this.from + (Math.min(Math.max(pixel, 0), this.pixels - 0.01) / this.pixels) * this.span;
  }

  /** @param {number} from @param {number} span */
  show(from, span) {
    /** @param {number} value */
    const snap = (value) => (this.discrete ? Math.round(value) : value);
    this.span = Math.min(Math.max(snap(span), this.least), this.extent);
    this.from = Math.min(Math.max(snap(from), 0), this.extent - this.span);
  }

  /** Shows all that lies between two pixels. @param {number} one @param {number} other */
  showBetween(one, other) {
    const [low, high] = [this.value(Math.min(one, other)), this.value(Math.max(one, other))];
    if (this.discrete) this.show(Math.floor(low), Math.floor(high) - Math.floor(low) + 1);
    else this.show(low, high - low);
  }

  /** Keeps `pixel` in place. @param {number} factor Above 1 to zoom in. @param {number} pixel */
  zoom(factor, pixel) {
    const centre = this.value(pixel);
    const whole = factor > 1 ? Math.floor : Math.ceil;
    this.show(this.from, this.discrete ? whole(this.span / factor) : this.span / factor);
    this.show(centre - (pixel / this.pixels) * this.span, this.span);
  }

  /** Moves a cursor, and the view with it at an edge. @param {number} pixel @param {number} steps */
  step(pixel, steps) {
    const size = this.discrete ? Math.max(1, Math.round(this.span / 64)) : this.span / 64;
    const here = this.discrete ? Math.floor(this.value(pixel)) + 0.5 : this.value(pixel);
    const there = here + steps * size;
    if (there < this.from || there >= this.to) this.show(this.from + steps * size, this.span);
    return this.pixel(this.value(this.pixel(there)));
  }

  /** How many values to merge into one bin, so that a bin is at least `pixels` wide. */
  binSize(pixels = 1) {
    return Math.max(1, Math.ceil((this.span * pixels) / this.pixels));
  }

  /** The pixels of the marked cells that are in view. */
  marks() {
    const inView = this.marked.filter((cell) => cell >= this.from && cell < this.to);
    return inView.map((cell) => this.pixel(cell + 0.5));
  }

  /** Round values at least `room` pixels apart. @param {number} room */
  ticks(room) {
    const least = Math.max((this.span * room) / this.pixels, this.discrete ? 1 : 0);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let index = Math.ceil(this.from / step); index * step <= this.to; index++) {
      const pixel = this.pixel(index * step + (this.discrete ? 0.5 : 0));
      if (pixel <= this.pixels) ticks.push({ pixel, text: this.label(index * step, step) });
    }
    return ticks;
  }
}

/** Draws labels and marks around the area of a plot.
 * @param {CanvasRenderingContext2D} context @param {Axis} x @param {Axis} y */
export function drawAxes(context, x, y) {
  context.fillStyle = colour("muted");
  for (const { pixel, text } of y.ticks(18)) {
    context.fillText(text, -15 - context.measureText(text).width, pixel);
  }
  for (const { pixel, text } of x.ticks(x.discrete ? 44 : 90)) {
    const width = context.measureText(text).width;
    context.fillRect(Math.round(pixel), y.pixels, 1, 4);
    context.fillText(text, Math.min(pixel - width / 2, x.pixels - width + 8), y.pixels + 15);
  }
  context.fillStyle = colour("error");
  const marks = [...x.marks().map((at) => [at, -5]), ...y.marks().map((at) => [-7, at])];
  for (const [left, top] of marks) context.fill(new Path2D(`M${left} ${top - 5}l5 5-5 5-5-5z`));
}
