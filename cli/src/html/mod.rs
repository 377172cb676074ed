//! The report as one HTML page that needs nothing else.
//!
//! The page draws itself from the data gathered here, whose shape `web/src/types.d.ts` gives. The
//! program's text appears only inside that JSON. What grows with the ranks or the run is merged
//! until it fits a budget, and never cut off.

mod computation;
mod data;
mod matrix;
mod packed;
mod sites;
mod timeline;

use anyhow::Context;
use mpilens_analysis::{Analysis, Progress};
use std::io::Write;

macro_rules! web_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../../web/", $name))),*] };
}

const TEMPLATE: &str = include_str!("../../web/page.html");
const STYLES: &[&str] = &web_files!["theme.css", "page.css", "panels.css"];
#[rustfmt::skip]
const MODULES: &[&str] = &web_files![
    "src/axis.js", "src/computation.js", "src/culprits.js",
    "src/dom.js", "src/figures.js", "src/findings.js", "src/flame.js",
    "src/format.js", "src/lanes.js", "src/matrix.js", "src/overview.js", "src/packed.js",
    "src/plot.js", "src/ranks.js", "src/raster.js", "src/sections.js", "src/sites.js",
    "src/source.js", "src/table.js", "src/theme.js", "src/timeline.js", "src/main.js"
];

pub fn write(analysis: &Analysis, progress: Progress, out: &mut dyn Write) -> anyhow::Result<()> {
    // Only a less-than sign can end a script element, and in JSON it stands only in strings.
    let data = serde_json::to_string(&data::page(analysis, progress))?.replace('<', "\\u003c");
    let page = TEMPLATE.replace("{style}", &STYLES.concat()).replace("{script}", &script());
    let (before, after) = page.split_once("{data}").context("the page has no place for data")?;
    Ok(write!(out, "{before}{data}{after}")?)
}

/// Concatenates the JavaScript modules into one script, without their imports.
fn script() -> String {
    let mut in_import = false;
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let own_lines = lines.filter(|line| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    });
    own_lines.collect()
}
