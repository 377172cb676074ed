// Reads the numbers that cli/src/html/packed.rs writes: five bits a character, lowest first,
// with a sixth bit that says more follow.

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {Packed} text */
export function unpack(text) {
  const digits = new Uint8Array(128);
  for (let digit = 0; digit < ALPHABET.length; digit++) digits[ALPHABET.charCodeAt(digit)] = digit;
  const numbers = new Float64Array(text.length);
  let length = 0;
  let weight = 1;
  for (let at = 0; at < text.length; at++) {
    const digit = digits[text.charCodeAt(at)];
    numbers[length] += (digit & 31) * weight;
    weight *= 32;
    if (digit < 32) {
      length++;
      weight = 1;
    }
  }
  return numbers.subarray(0, length);
}
