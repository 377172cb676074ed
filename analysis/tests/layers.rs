//! Imports run one way.

#[path = "../../shim/tests/imports/mod.rs"]
mod imports;

use std::{fs, path::Path};

/// From the bottom up, each with the names that `lib.rs` exports from it.
const LAYERS: &[&[&str]] = &[
    &["units"],
    &["search"],
    &["progress", "Progress"],
    &["ranks", "RankSet", "NotRanks"],
    &["job"],
    &["symbols"],
    &["source"],
    &["pack"],
    &["profile"],
    &["views"],
    &["clocks"],
    &["transfers"],
    &["status"],
    &["matching"],
    &["unbuffered"],
    &["one_sided"],
    &["waits"],
    &["placement"],
    &["reasons"],
    &["whatif"],
    &["efficiency"],
    &["findings"],
    &["analysis", "Analysis"],
    &["packing"],
    &["advice"],
    &["compare"],
    &["scaling"],
];

#[test]
fn each_module_imports_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in fs::read_dir(source).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module != "lib" {
            let height = LAYERS.iter().position(|names| names[0] == module);
            let height = height.unwrap_or_else(|| panic!("{module} is not among the layers"));
            imports::check(&path, 1, &LAYERS[..=height].concat());
        }
    }
}
