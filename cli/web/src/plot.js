// A canvas with two axes that zooms, pans and tells what lies under the pointer or the keyboard's
// cursor. The timeline, the ranks and the matrix differ only in what they draw.

/** @import { Axis } from "./axis.js" */
import { drawAxes } from "./axis.js";
import { button, element } from "./dom.js";

/**
 * @typedef {object} Picture
 * @property {string} name
 * @property {Axis} x
 * @property {Axis} y
 * @property {(width: number) => number} height
 * @property {(context: CanvasRenderingContext2D) => void} draw In the pixels of the axes.
 * @property {(x: number, y: number) => string} describe In the values of the axes.
 */

const MARGIN = { left: 84, top: 10, right: 8, bottom: 24 };
const LEAST_DRAG = 6;
/** A sideways drag that rises or falls by fewer pixels keeps all rows. */
const WOBBLE = 32;
const HINT = "Drag to zoom. Keys: arrows move, + and − zoom, 0 resets.";
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Plot {
  /** @param {Picture} picture @param {...HTMLElement} tools */
  constructor(picture, ...tools) {
    this.picture = picture;
    this.canvas = element("canvas");
    this.marker = element("div", { class: "marker", hidden: "" });
    const label = `${picture.name}. ${HINT}`;
    this.area = element("div", { tabindex: "0", role: "application", "aria-label": label });
    this.area.append(this.marker);
    const { top, right, bottom, left } = MARGIN;
    this.area.style.inset = `${top}px ${right}px ${bottom}px ${left}px`;
    this.readout = element("p", { class: "readout", "aria-live": "polite" }, HINT);
    /** @type {[number, number] | null} */
    this.cursor = null;
    /** @type {[number, number] | null} Where a drag began. */
    this.anchor = null;
    this.frame = element("div", { class: "plot" }, this.canvas, this.area);
    const zoom = element("div", { class: "choice" }, [
      button("+", () => this.zoom(2), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(1 / 2), { "aria-label": "Zoom out" }),
      button("Reset", () => this.reset()),
    ]);
    const toolbar = element("div", { class: "tools" }, tools, zoom);
    this.element = element("div", {}, toolbar, this.frame, this.readout);
    this.followPointer();
    this.area.addEventListener("keydown", (event) => this.press(event));
    this.area.addEventListener("blur", () => this.point(null));
    new ResizeObserver(() => requestAnimationFrame(() => this.resize())).observe(this.frame);
    addEventListener("theme", () => this.draw());
  }

  resize() {
    const { x, y, height } = this.picture;
    const width = Math.max(1, this.frame.clientWidth - MARGIN.left - MARGIN.right);
    if (width === x.pixels) return;
    [x.pixels, y.pixels] = [width, height(width)];
    this.frame.style.height = `${y.pixels + MARGIN.top + MARGIN.bottom}px`;
    this.draw();
  }

  draw() {
    const { x, y } = this.picture;
    this.canvas.width = Math.round(this.frame.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(this.frame.clientHeight * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(MARGIN.left, MARGIN.top);
    context.font = `12px ${getComputedStyle(this.frame).fontFamily}`;
    context.textBaseline = "middle";
    drawAxes(context, x, y);
    context.beginPath();
    context.rect(0, 0, x.pixels, y.pixels);
    context.clip();
    this.picture.draw(context);
    this.frame.dataset.view = [x.from, x.to, y.from, y.to].join(" ");
    this.point(this.cursor);
  }

  /** @returns {[number, number]} */
  get pivot() {
    return this.cursor ?? [this.picture.x.pixels / 2, this.picture.y.pixels / 2];
  }

  /** @param {number} factor */
  zoom(factor) {
    const { x, y } = this.picture;
    x.zoom(factor, this.pivot[0]);
    // Rows that can already be told apart stay as they are while time is stretched.
    if (x.discrete || factor < 1 || y.binSize(12) > 1) y.zoom(factor, this.pivot[1]);
    this.draw();
  }

  reset() {
    for (const axis of [this.picture.x, this.picture.y]) axis.show(0, axis.extent);
    this.draw();
  }

  /** @param {[number, number] | null} cursor @param {[number, number] | null} anchor Of a drag. */
  point(cursor, anchor = cursor) {
    const { x, y, describe } = this.picture;
    this.cursor = cursor;
    this.marker.hidden = !cursor;
    this.readout.textContent = cursor ? describe(x.value(cursor[0]), y.value(cursor[1])) : HINT;
    this.readout.classList.toggle("active", cursor !== null);
    if (!cursor || !anchor) return;
    Object.assign(this.marker.style, {
      left: `${Math.min(cursor[0], anchor[0])}px`,
      top: `${Math.min(cursor[1], anchor[1])}px`,
      width: `${Math.abs(cursor[0] - anchor[0])}px`,
      height: `${Math.abs(cursor[1] - anchor[1])}px`,
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { x, y } = this.picture;
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key].map((steps) => steps * (event.shiftKey ? 16 : 1));
      this.cursor = [x.step(this.pivot[0], right), y.step(this.pivot[1], down)];
      this.draw();
    } else if (event.key === "+" || event.key === "=") this.zoom(2);
    else if (event.key === "-") this.zoom(1 / 2);
    else if (event.key === "Escape" && this.anchor) {
      this.anchor = null;
      this.point(this.cursor);
    } else if (event.key === "0" || event.key === "Escape") this.reset();
    else return;
    event.preventDefault();
  }

  followPointer() {
    const { x, y } = this.picture;
    /** @param {MouseEvent} event @returns {[number, number]} */
    const at = (event) => {
      const box = this.area.getBoundingClientRect();
      return [event.clientX - box.left, event.clientY - box.top];
    };
    this.area.addEventListener("pointerdown", (event) => {
      this.anchor = at(event);
      this.area.setPointerCapture(event.pointerId);
    });
    this.area.addEventListener("pointermove", (event) =>
      this.point(at(event), this.anchor ?? at(event)),
    );
    this.area.addEventListener("pointerleave", () => this.point(null));
    this.area.addEventListener("pointerup", (event) => {
      const [start, end] = [this.anchor ?? at(event), at(event)];
      this.anchor = null;
      const [across, down] = [0, 1].map((axis) => Math.abs(end[axis] - start[axis]));
      if (across >= LEAST_DRAG) x.showBetween(start[0], end[0]);
      // Ignore the small vertical movement of a horizontal drag.
      if (down >= Math.max(LEAST_DRAG, Math.min(WOBBLE, across / 4)))
        y.showBetween(start[1], end[1]);
      this.draw();
    });
    this.area.addEventListener("dblclick", () => this.reset());
    // A plain wheel scrolls the page. Browsers report a pinch as a wheel with Ctrl.
    this.area.addEventListener("wheel", (event) => {
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (event.ctrlKey) this.zoom(event.deltaY < 0 ? 1.25 : 0.8);
      else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        x.show(x.from + (sideways / x.pixels) * x.span, x.span);
        this.draw();
      } else return;
      event.preventDefault();
    });
  }
}
