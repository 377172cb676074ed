//! What is written reads back, and corruption loses only the blocks that it touches.
//!
//! The cases are seeded. `PROPTEST_CASES` asks for more of them.

mod content;
mod corruption;
mod growth;
mod round_trip;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { 64 };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
