//! The scaling as JSON. Its fields are promised: add to them, and change none.

use crate::report::json::{SCHEMA, write_object};
use mpilens_analysis::{
    profile::Site,
    scaling::{Loss, Scaling},
    symbols::Frame,
};
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
struct LossEntry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    seconds: &'a [f64],
    lost_seconds: f64,
}

pub fn write<'a>(scaling: &'a Scaling, out: &mut dyn Write) -> anyhow::Result<()> {
    write_object(out, |object| {
        object.field("schema", SCHEMA)?;
        object.field("mode", scaling.mode)?;
        object.list("warnings", &scaling.caveats)?;
        object.list("runs", &scaling.sizes)?;
        let line = |it: &'a Loss<&Site>| entry(Some(&it.place.function), it.place.user_frame(), it);
        object.list("lines", scaling.lines.iter().map(line))?;
        object.list("procedures", scaling.procedures.iter().map(|it| entry(None, it.place, it)))
    })
}

fn entry<'a, T>(function: Option<&'a str>, frame: &'a Frame, loss: &'a Loss<T>) -> LossEntry<'a> {
    LossEntry {
        function,
        procedure: frame.procedure.as_deref(),
        file: frame.file.as_deref(),
        line: frame.line,
        seconds: &loss.seconds,
        lost_seconds: loss.lost_seconds,
    }
}
