// Paints lanes one pixel at a time. A pixel's colour is the mean of all that it covers, so a
// thousand short calls, or a hundred ranks, look as they would from far away.

/** @import { Axis } from "./axis.js" */
/** @import { Lane } from "./lanes.js" */
import { BLOCK, END, firstBlockFrom, PERCENT_IN_MPI, SITE, START } from "./lanes.js";
import { channels } from "./theme.js";

/**
 * @param {Lane[]} lanes Those in view.
 * @param {Axis} time
 * @param {number} rows No more than there are lanes.
 * @param {string[]} colours The name of each site's colour.
 */
export function paintLanes(lanes, time, rows, colours) {
  const width = Math.ceil(time.pixels * devicePixelRatio);
  const palette = new Map([...new Set(colours)].map((name) => [name, channels(name)]));
  const [ground, outside, unknown] = ["surface", "outside", "unknown"].map(channels);
  const ofSite = colours.map((name) => palette.get(name) ?? outside);
  const image = new ImageData(width, rows);
  // The change in each channel from one pixel to the next, so a block of any length costs the same.
  const changes = new Float64Array(3 * (width + 2));

  /** Adds `weight` of the way from colour `under` to `over`, from time `at` onwards.
   * @param {number} at @param {number[]} under @param {number[]} over @param {number} weight */
  const change = (at, under, over, weight) => {
    const x = Math.min(Math.max(((at - time.from) / time.span) * width, 0), width);
    const pixel = Math.floor(x);
    for (let channel = 0; channel < 3; channel++) {
      const amount = weight * (over[channel] - under[channel]);
      changes[3 * pixel + channel] += amount * (pixel + 1 - x);
      changes[3 * pixel + 3 + channel] += amount * (x - pixel);
    }
  };

  for (let row = 0; row < rows; row++) {
    const [first, end] = [row, row + 1].map((edge) => Math.floor((edge * lanes.length) / rows));
    const share = 1 / (end - first);
    changes.fill(0);
    for (const lane of lanes.slice(first, end)) {
      for (const stretch of lane.stretches) {
        change(stretch.from, ground, outside, share);
        change(stretch.until, ground, outside, -share);
        change(stretch.from, outside, unknown, share * (stretch.share ?? 0));
        change(stretch.until, outside, unknown, -share * (stretch.share ?? 0));
      }
      const { blocks } = lane;
      for (let at = firstBlockFrom(lane, time.from); blocks[at + START] < time.to; at += BLOCK) {
        const weight = (share * blocks[at + PERCENT_IN_MPI]) / 100;
        change(blocks[at + START], outside, ofSite[blocks[at + SITE]], weight);
        change(blocks[at + END], outside, ofSite[blocks[at + SITE]], -weight);
      }
    }
    const running = [...ground];
    for (let pixel = 0; pixel < width; pixel++) {
      const offset = 4 * (row * width + pixel);
      for (let channel = 0; channel < 3; channel++) {
        running[channel] += changes[3 * pixel + channel];
        image.data[offset + channel] = running[channel];
      }
      image.data[offset + 3] = 255;
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
