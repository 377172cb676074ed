//! Imports point down only.

mod imports;

use imports::check;
use std::{fs, path::Path};

/// From the bottom up.
const LAYERS: [&str; 8] = ["sys", "trace", "mpi", "decode", "checks", "repair", "calls", "entry"];

#[test]
fn each_layer_imports_only_those_below_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(fs::read_dir(&source).unwrap().count(), LAYERS.len() + 1, "lib.rs and the layers");
    for (height, layer) in LAYERS.iter().enumerate() {
        check(&source.join(layer), 1, &LAYERS[..=height]);
    }
}
