// The timeline's data: one lane for each thread, made of blocks in order of time. Times are
// nanoseconds since the first rank had started MPI.

import { unpack } from "./packed.js";

/**
 * @typedef {object} Lane
 * @property {number} rank
 * @property {number} thread
 * @property {boolean} isExact Whether times are those recorded, or rounded to save room.
 * @property {number} from Where its records begin.
 * @property {number} until Where they end.
 * @property {Float64Array} blocks `BLOCK` numbers for each: see the offsets below.
 */

export const [START, END, SITE, CALLS, PERCENT_IN_MPI, BLOCK] = [0, 1, 2, 3, 4, 5];

/** @param {Packed} packed @returns {Lane[]} */
export function readLanes(packed) {
  const numbers = unpack(packed);
  const lanes = [];
  for (let at = 0; at < numbers.length; ) {
    const [rank, thread, unit, from, until, length] = numbers.subarray(at, at + 6);
    const blocks = numbers.subarray(at + 6, at + 6 + length * BLOCK);
    let time = 0;
    // Stored as the gap before each block and its length.
    for (let block = 0; block < blocks.length; block += BLOCK) {
      blocks[block + START] = time + blocks[block + START] * unit;
      time = blocks[block + START] + blocks[block + END] * unit;
      blocks[block + END] = time;
    }
    lanes.push({ rank, thread, isExact: unit === 1, from, until, blocks });
    at += 6 + blocks.length;
  }
  return lanes;
}

/** The offset of the first block that ends at or after `time`. @param {Lane} lane @param {number} time */
export function firstBlockFrom({ blocks }, time) {
  let [low, high] = [0, blocks.length / BLOCK];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (blocks[middle * BLOCK + END] < time) low = middle + 1;
    else high = middle;
  }
  return low * BLOCK;
}
