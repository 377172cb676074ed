//! The comparison as JSON. Its fields are promised: add to them, and change none.

use crate::{
    diagnostics::Entry,
    report::json::{SCHEMA, write_object},
};
use mpilens_analysis::{
    compare::{Both, Comparison, Line, Measure},
    profile::Figures,
    views::Group,
};
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
struct LineEntry<'a> {
    function: Option<&'a str>,
    #[serde(flatten)]
    sides: Both<Option<Side<'a>>>,
}

#[derive(Serialize)]
struct Side<'a> {
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    #[serde(flatten)]
    figures: Figures,
}

/// `grown` holds the measures on which the gate failed.
pub fn write(
    comparison: &Comparison,
    grown: &[Measure],
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let Comparison { profiles, findings, .. } = comparison;
    write_object(out, |diff| {
        diff.field("schema", SCHEMA)?;
        diff.field("ranks", profiles.map(|profile| profile.job.world_size))?;
        diff.field("totals", comparison.totals)?;
        diff.field("failed", grown)?;
        diff.list("warnings", &comparison.caveats)?;
        diff.list("lines", comparison.lines.iter().map(line))?;
        diff.list("new_findings", findings.new.iter().map(|it| Entry::new(it, profiles.new)))?;
        diff.list("gone_findings", findings.old.iter().map(|it| Entry::new(it, profiles.old)))
    })
}

fn line<'a>(line: &'a Line) -> LineEntry<'a> {
    let side = |group: &'a Group| {
        let frame = group.site.user_frame();
        let (procedure, file) = (frame.procedure.as_deref(), frame.file.as_deref());
        Side { procedure, file, line: frame.line, figures: group.figures }
    };
    LineEntry {
        function: line.new.as_ref().or(line.old.as_ref()).map(|group| &*group.site.function),
        sides: line.as_ref().map(|group| group.as_ref().map(side)),
    }
}
