//! Mutates run files at random, fixes their checksums so that the changes are accepted, and
//! requires every command to end cleanly. `MPILENS_FUZZ_CASES=N` runs more than the first few
//! seeds.

use crate::support::*;
use mpilens_format::{
    SIGNATURE,
    block::{self, HEAD_BYTES, Kind},
};
use mpilens_synthetic::Stencil;
use rayon::prelude::*;
use std::{fs, ops::Range};

const COMMANDS: [&str; 10] = [
    "report",
    "report --level 2 --redact",
    "report --level 3 --by peer",
    "report --level 3 --format json",
    "report --format html",
    "dump",
    "check -Reverything",
    "status",
    "export --format perfetto -o trace",
    "diff whole mpilens-out",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (word ^ word >> 31) as usize % limit
    }
}

/// The kind and payload of each block with a valid checksum, including those in `TotalsRoom`
/// blocks.
fn blocks(bytes: &[u8]) -> Vec<(Kind, Range<usize>)> {
    let kinds = [Kind::Header, Kind::Definitions, Kind::Calls, Kind::Totals];
    let word = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let marker = &bytes[SIGNATURE.len() + 8..][..4];
    let starts = (0..bytes.len() - HEAD_BYTES).filter(|&at| bytes[at..].starts_with(marker));
    let block = |at: usize| {
        let kind = kinds.into_iter().find(|&kind| kind as usize == word(at + 4))?;
        let payload = at + HEAD_BYTES..at + HEAD_BYTES + word(at + 8);
        (crc32fast::hash(bytes.get(payload.clone())?) as usize == word(at + 12))
            .then_some((kind, payload))
    };
    starts.filter_map(block).collect()
}

/// Changes a byte, or makes a number small or huge.
fn mutate(payload: &mut Vec<u8>, random: &mut Random) {
    let at = random.below(payload.len());
    let number = at..=(at..payload.len()).find(|&end| payload[end] < 0x80).unwrap_or(at);
    match random.below(7) {
        0 => payload[at] ^= 1 << random.below(7),
        1 => payload[at] = random.below(256) as u8,
        2 => drop(payload.splice(number, [random.below(6) as u8])),
        3 => drop(payload.splice(number, [0xff, 0xff, 0xff, random.below(16) as u8])),
        // The same in CBOR, where the byte was a small number.
        4 => drop(payload.splice(at..=at, [0x1a, random.below(2) as u8, 0xff, 0xff, 0xff])),
        5 => drop(payload.splice(at..=at, [0x1b].into_iter().chain([0xff; 8]))),
        _ => drop(payload.splice(number, [0xff; 9].into_iter().chain([random.below(2) as u8]))),
    }
}

/// Writes the file anew, with its totals in a plain block so that they may grow.
fn mutated(bytes: &[u8], random: &mut Random) -> Vec<u8> {
    let payload = |(kind, range): (Kind, Range<usize>)| (kind, bytes[range].to_vec());
    let mut blocks: Vec<_> = blocks(bytes).into_iter().map(payload).collect();
    for _ in 0..=random.below(3) {
        let chosen = random.below(blocks.len());
        mutate(&mut blocks[chosen].1, random);
    }
    // Pad the file, or the totals would mark it as truncated and the normal paths would not run.
    blocks.push((Kind::TotalsRoom, vec![0; bytes.len()]));
    let framed = blocks.iter().flat_map(|(kind, payload)| block::frame(*kind, payload));
    bytes[..SIGNATURE.len() + 8].iter().copied().chain(framed).collect()
}

#[test]
fn no_content_of_a_run_file_crashes_a_command() {
    let cases = std::env::var("MPILENS_FUZZ_CASES").map_or(8, |cases| cases.parse().unwrap());
    let stencil =
        Stencil { ranks: 6, hosts: 2, steps: 2, slow: Some((1, 0.05)), ..Stencil::default() };
    let failures = (0..cases).into_par_iter().flat_map_iter(|seed| {
        let (scratch, ranks) = match seed % 2 {
            0 => (Scratch::with(stencil.play()).and("whole", stencil.play()), stencil.ranks),
            _ => (Scratch::new().and_kept("mpilens-out").and_kept("whole"), 2),
        };
        let mut random = Random(seed);
        // The last rank's file stays intact, so that there is always a job to report.
        for rank in 0..ranks - 1 {
            let path = scratch.path(&format!("mpilens-out/{rank}.mpilens"));
            fs::write(&path, mutated(&fs::read(&path).unwrap(), &mut random)).unwrap();
        }
        COMMANDS.into_iter().filter_map(move |words| {
            let Output { code, stderr, .. } = scratch.mpilens(words);
            let last_words =
                || stderr.lines().skip_while(|it| !it.contains("panicked")).collect::<String>();
            (!matches!(code, Some(0 | 1)))
                .then(|| format!("seed {seed}, {words}: {code:?} {}", last_words()))
        })
    });
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
