// Numbers with their units.

/** @param {number} value */
const threeDigits = (value) => (value >= 99.95 ? count(Math.round(value)) : value.toPrecision(3));

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} seconds @returns {[number, string]} */
export function timeUnit(seconds) {
  if (seconds >= 0.9995) return [1, "s"];
  if (seconds >= 0.9995e-3) return [1e-3, "ms"];
  return seconds >= 0.9995e-6 ? [1e-6, "µs"] : [1e-9, "ns"];
}

/** @param {number} seconds */
export function duration(seconds) {
  const [scale, unit] = timeUnit(seconds);
  return seconds === 0 ? "0 s" : `${threeDigits(seconds / scale)} ${unit}`;
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.max(0, Math.floor(Math.log2(value * 1.0005) / 10));
  const scaled = value / 1024 ** power;
  const unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power];
  return `${Number.isInteger(scaled) ? scaled : threeDigits(scaled)} ${unit}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = whole > 0 ? (100 * part) / whole : 0;
  if (value > 0 && value < 0.1) return "<0.1%";
  return `${value.toFixed(value === 0 || value >= 9.95 ? 0 : 1)}%`;
}

/** @param {number} first @param {number} last */
export const rankRange = (first, last) =>
  first === last ? `rank ${first}` : `ranks ${first} to ${last}`;

/** @template T @param {T[]} items @param {(item: T) => number} of */
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** @template T @param {T[]} items @param {(item: T) => number} of */
export const greatest = (items, of) => items.reduce((most, item) => Math.max(most, of(item)), 0);
