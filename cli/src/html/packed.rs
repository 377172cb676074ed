//! Long lists of whole numbers as short text, which `web/src/packed.js` reads.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Five bits a character, lowest first. The sixth says that more follow.
pub fn pack(numbers: impl IntoIterator<Item = u64>) -> String {
    let mut text = String::new();
    for mut number in numbers {
        while number >= 32 {
            text.push(ALPHABET[32 + number as usize % 32].into());
            number /= 32;
        }
        text.push(ALPHABET[number as usize].into());
    }
    text
}
