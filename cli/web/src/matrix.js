// Who sent how much to whom. Ranks are merged into squares until each square can be seen.

import { Axis } from "./axis.js";
import { absence, choice, element, panel } from "./dom.js";
import { bytes, count, counted, greatest, rankRange } from "./format.js";
import { unpack } from "./packed.js";
import { Plot } from "./plot.js";
import { channels, colour } from "./theme.js";

const LEAST_SQUARE_PIXELS = 4;

/** @param {Page} page */
export function matrixPanel({ matrix: { group, cells: packed }, job }) {
  const cells = unpack(packed);
  const lead = "Point-to-point and one-sided traffic. Rows send, columns receive.";
  if (cells.length === 0) {
    const why = "No rank sent point-to-point or one-sided data. Collectives have no single peer.";
    return panel("matrix", "Rank by rank", lead, absence(why));
  }
  const side = Math.ceil(job.worldSize / group);
  const x = new Axis(side, (index) => `${index * group}`, { discrete: true });
  const y = new Axis(side, (index) => `rank ${index * group}`, { discrete: true });
  /** @type {"bytes" | "messages"} */
  let measure = "bytes";
  let squares = mergeCells(cells, x, y);
  const [low, high] = [element("span"), element("span")];

  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    squares = mergeCells(cells, x, y);
    const all = [...squares.found.values()].filter((square) => square[measure] > 0);
    const most = greatest(all, (square) => square[measure]);
    const least = all.reduce((least, square) => Math.min(least, square[measure]), most);
    [low.textContent, high.textContent] = [least, most].map(measure === "bytes" ? bytes : count);
    context.fillStyle = colour("inset");
    context.fillRect(0, 0, x.pixels, y.pixels);
    const [pale, deep] = [channels("scale-low"), channels("scale-high")];
    for (const square of all) {
      const level = most > least ? Math.log(square[measure] / least) / Math.log(most / least) : 1;
      context.fillStyle = `rgb(${pale.map((from, at) => from + level * (deep[at] - from))})`;
      const [left, right] = [0, squares.wide].map((to) => Math.round(x.pixel(square.to + to)));
      const [top, bottom] = [0, squares.high].map((to) => Math.round(y.pixel(square.from + to)));
      const gap = right - left > 10 ? 1 : 0;
      context.fillRect(left, top, right - left - gap, bottom - top - gap);
    }
  };
  /** @param {number} column @param {number} row */
  const describe = (column, row) => {
    /** @param {number} index @param {number} size */
    const ranks = (index, size) => {
      const first = Math.floor(index / size) * size * group;
      return rankRange(first, Math.min(first + size * group, job.worldSize) - 1);
    };
    const square = squares.found.get(squares.key(row, column));
    const moved = square && `${bytes(square.bytes)} in ${counted(square.messages, "message")}`;
    return `${ranks(row, squares.high)} → ${ranks(column, squares.wide)}: ${moved ?? "nothing"}`;
  };
  const ramp = element("span", { class: "ramp", title: "Logarithmic scale" });
  const scale = element("div", { class: "legend" }, low, ramp, high);
  const measures = choice(["Bytes", "Messages"], (index) => {
    measure = index === 0 ? "bytes" : "messages";
    plot.draw();
  });
  const height = (/** @type {number} */ width) => Math.min(width, side > 32 ? 460 : 340);
  const plot = new Plot({ name: "Rank by rank", x, y, height, draw, describe }, scale, measures);
  return panel("matrix", "Rank by rank", lead, plot.element);
}

/** Sums the cells of each square in view. @param {Float64Array} cells @param {Axis} x @param {Axis} y */
function mergeCells(cells, x, y) {
  const [wide, high] = [x.binSize(LEAST_SQUARE_PIXELS), y.binSize(LEAST_SQUARE_PIXELS)];
  /** @param {number} from @param {number} to */
  const key = (from, to) => Math.floor(from / high) * x.extent + Math.floor(to / wide);
  /** @type {Map<number, {from: number, to: number, messages: number, bytes: number}>} */
  const found = new Map();
  for (let at = 0; at < cells.length; at += 4) {
    const [from, to] = [cells[at] - (cells[at] % high), cells[at + 1] - (cells[at + 1] % wide)];
    if (from + high <= y.from || from >= y.to || to + wide <= x.from || to >= x.to) continue;
    const square = found.get(key(from, to)) ?? { from, to, messages: 0, bytes: 0 };
    square.messages += cells[at + 2];
    square.bytes += cells[at + 3];
    found.set(key(from, to), square);
  }
  return { wide, high, key, found };
}
