//! The scaling as JSON. Its fields are promised: add to them, and change none.

use crate::report::json::{SCHEMA, write_object};
use mpilens_analysis::scaling::{Line, Scaling};
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
struct LineEntry<'a> {
    function: &'a str,
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    seconds: &'a [f64],
    lost_seconds: f64,
}

pub fn write(scaling: &Scaling, out: &mut dyn Write) -> anyhow::Result<()> {
    write_object(out, |object| {
        object.field("schema", SCHEMA)?;
        object.field("mode", scaling.mode)?;
        object.list("warnings", &scaling.caveats)?;
        object.list("runs", &scaling.sizes)?;
        object.list("lines", scaling.lines.iter().map(line))
    })
}

fn line<'a>(Line { site, seconds, lost_seconds }: &'a Line) -> LineEntry<'a> {
    let frame = site.user_frame();
    LineEntry {
        function: &site.function,
        procedure: frame.procedure.as_deref(),
        file: frame.file.as_deref(),
        line: frame.line,
        seconds,
        lost_seconds: *lost_seconds,
    }
}
