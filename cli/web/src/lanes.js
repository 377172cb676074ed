// The timeline's data: one lane for each thread, made of blocks in order of time. Times are
// nanoseconds since the first rank had started MPI.

import { unpack } from "./packed.js";

/**
 * @typedef {object} Lane
 * @property {number} rank
 * @property {number} thread
 * @property {boolean} isExact Whether times are those recorded, or rounded to save room.
 * @property {Stretch[]} stretches In order of time.
 * @property {Float64Array} blocks `BLOCK` numbers for each: see the offsets below.
 */

/** @typedef {object} Stretch
 * @property {number} from
 * @property {number} until
 * @property {number | null} share In calls that can wait, by the totals. Null where there are records.
 */

const RECORDED = 101;

export const [START, END, SITE, CALLS, PERCENT_IN_MPI, BLOCK] = [0, 1, 2, 3, 4, 5];

/** @param {Packed} packed @returns {Lane[]} */
export function readLanes(packed) {
  const numbers = unpack(packed);
  const lanes = [];
  for (let at = 0; at < numbers.length; ) {
    const [rank, thread, unit, count, length] = numbers.subarray(at, at + 5);
    const stretches = [];
    for (at += 5; stretches.length < count; at += 3) {
      const [from, until, percent] = numbers.subarray(at, at + 3);
      stretches.push({ from, until, share: percent === RECORDED ? null : percent / 100 });
    }
    const blocks = numbers.subarray(at, at + length * BLOCK);
    let time = 0;
    // Stored as the gap before each block and its length.
    for (let block = 0; block < blocks.length; block += BLOCK) {
      blocks[block + START] = time + blocks[block + START] * unit;
      time = blocks[block + START] + blocks[block + END] * unit;
      blocks[block + END] = time;
    }
    lanes.push({ rank, thread, isExact: unit === 1, stretches, blocks });
    at += blocks.length;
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
