//! The comparison as text.

use crate::{
    diagnostics,
    report::text::{
        short_place,
        table::{
            Column::{Name, Number},
            Table,
        },
    },
    terminal::HEADING,
};
use mpilens_analysis::{
    compare::{Both, Comparison, Line, Measure, depends_on_timing},
    efficiency::Efficiency,
    profile::Figures,
    units::{self, bytes, count, percent, plural, seconds},
};
use std::io::{self, Write};

/// How many changed lines are listed, unless all are asked for.
const LISTED_LINES: usize = 25;
/// A line's time is listed when it moved by this share of the time in MPI, and by this many
/// seconds. Less is noise.
const NOTABLE_SHARE: f64 = 0.1;
const NOTABLE_SECONDS: f64 = 0.05;

pub fn write(
    comparison: &Comparison,
    all: bool,
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let ranks = comparison.profiles.map(|it| plural(it.selected_ranks().count() as u64, "rank"));
    writeln!(out, "{HEADING}{}{HEADING:#}", outcome(comparison))?;
    efficiencies(comparison).write(width, out)?;
    writeln!(out, "\nSummed over {} in the old run and {} in the new", ranks.old, ranks.new)?;
    totals(comparison).write(width, out)?;

    let whole = comparison.totals.old.seconds.max(comparison.totals.new.seconds);
    let notable = NOTABLE_SECONDS.max(NOTABLE_SHARE * whole);
    let mut lines: Vec<&Line> = comparison.lines.iter().collect();
    lines.retain(|line| all || counts_changed(line) || time_moved(line) >= notable);
    lines.sort_by(|a, b| {
        (counts_changed(b).cmp(&counts_changed(a))).then(time_moved(b).total_cmp(&time_moved(a)))
    });
    let hidden = if all { Vec::new() } else { lines.split_off(LISTED_LINES.min(lines.len())) };
    let names = [Name("Line"), Name("Was"), Name("Function")];
    let mut table =
        Table::new(names.into_iter().chain(["Calls", "Sent", "Received", "Time"].map(Number)));
    lines.iter().for_each(|line| table.row(cells(line)));
    table.write(width, out)?;
    if !hidden.is_empty() {
        writeln!(out, "Left out: {} (--all).", plural(hidden.len() as u64, "changed line"))?;
    }
    if !comparison.lines.iter().any(counts_changed) {
        writeln!(out, "\nNo line changed in calls or bytes.")?;
    }

    let Comparison { profiles, findings, .. } = comparison;
    for (title, profile, findings) in [
        ("New findings", profiles.new, &findings.new),
        ("Findings that are gone", profiles.old, &findings.old),
    ] {
        if !findings.is_empty() {
            writeln!(out, "\n{HEADING}{title}{HEADING:#}")?;
        }
        findings.iter().try_for_each(|it| writeln!(out, "{}", diagnostics::short(it, profile)))?;
    }
    Ok(())
}

/// Why the gate failed.
pub fn failure(comparison: &Comparison, measure: Measure) -> String {
    let totals = comparison.totals;
    let from_to = |Both { old, new }: Both<String>| format!("from {old} to {new}");
    match measure {
        Measure::Elapsed => {
            format!("elapsed time grew {}", from_to(totals.map(|it| seconds(it.elapsed_seconds))))
        }
        Measure::Calls => format!("calls grew {}", from_to(totals.map(|it| count(it.calls)))),
        Measure::Time => {
            format!("time in MPI grew {}", from_to(totals.map(|it| seconds(it.seconds))))
        }
        Measure::Bytes => format!(
            "bytes grew: sent {}, received {}",
            from_to(totals.map(|it| count(it.bytes_sent))),
            from_to(totals.map(|it| count(it.bytes_received)))
        ),
        Measure::Findings => {
            format!("findings grew: {}", plural(comparison.findings.new.len() as u64, "new one"))
        }
    }
}

fn outcome(comparison: &Comparison) -> String {
    let elapsed = comparison.totals.map(|it| it.elapsed_seconds);
    let mut text = format!("Elapsed time {} -> {}", seconds(elapsed.old), seconds(elapsed.new));
    if elapsed.old != elapsed.new {
        text += &format!(" ({})", change(elapsed));
    }
    if let Both { old: Some(old), new: Some(new) } = comparison.totals.map(|it| it.efficiency) {
        let [old, new] = [old, new].map(|it| percent(it.parallel));
        text += &format!(", parallel efficiency {old} -> {new}");
    }
    text
}

/// Those that both runs have.
fn efficiencies(comparison: &Comparison) -> Table {
    let mut table = Table::new([Name("Efficiency"), Number("Old"), Number("New")]);
    let mut row = |name: &str, of: fn(Efficiency) -> Option<f64>| {
        let shares = comparison.totals.map(|it| it.efficiency.and_then(of));
        if let Both { old: Some(old), new: Some(new) } = shares {
            table.row([name.to_owned(), percent(old), percent(new)]);
        }
    };
    row("Load balance", |it| Some(it.load_balance));
    row("Communication", |it| Some(it.communication));
    row("  Serialisation", |it| it.serialisation);
    row("  Transfer", |it| it.transfer);
    table
}

fn totals(comparison: &Comparison) -> Table {
    let totals = comparison.totals;
    let mut table = Table::new([Name("Measure"), Number("Old"), Number("New"), Number("Change")]);
    let mut row = |name: &str, shown: Both<String>, value: Both<f64>| {
        table.row([name.to_owned(), shown.old, shown.new, change(value)]);
    };
    let mut whole = |name, value: Both<u64>, unit: fn(u64) -> String| {
        row(name, value.map(unit), value.map(|value| value as f64));
    };
    whole("Calls", totals.map(|it| it.calls), count);
    whole("Polls", totals.map(|it| it.polls), count);
    whole("Bytes sent", totals.map(|it| it.bytes_sent), bytes);
    whole("Bytes received", totals.map(|it| it.bytes_received), bytes);
    whole("Findings", totals.map(|it| it.findings), count);
    row("Time in MPI", totals.map(|it| seconds(it.seconds)), totals.map(|it| it.seconds));
    table
}

fn change(Both { old, new }: Both<f64>) -> String {
    match new - old {
        0.0 => String::new(),
        _ if old == 0.0 => "new".to_owned(),
        by => format!("{:+.1}%", by / old * 100.0),
    }
}

fn figures(line: &Line) -> Both<Figures> {
    line.as_ref().map(|group| group.as_ref().map_or_else(Figures::default, |group| group.figures))
}

fn counts_changed(line: &Line) -> bool {
    let polls = line.old.iter().chain(&line.new).any(|group| depends_on_timing(group.site));
    let steady = |it: Figures| ((!polls).then_some(it.calls), it.bytes_sent, it.bytes_received);
    let Both { old, new } = figures(line).map(steady);
    old != new
}

fn time_moved(line: &Line) -> f64 {
    let counts = !line.old.iter().chain(&line.new).any(|group| group.site.starts_or_ends_mpi());
    let Both { old, new } = figures(line);
    if counts { (new.seconds - old.seconds).abs() } else { 0.0 }
}

fn cells(line: &Line) -> [String; 7] {
    let places = line.as_ref().map(|group| Some(short_place(group.as_ref()?.site.user_frame())));
    let was = match &places {
        Both { old, new } if old == new => String::new(),
        Both { old, .. } => old.clone().unwrap_or("(new)".to_owned()),
    };
    let function = line.old.iter().chain(&line.new).next().map(|it| it.site.function.clone());
    let figures = figures(line);
    let arrow = |Both { old, new }: Both<String>| format!("{old} -> {new}");
    let cell = |value: Both<u64>, unit: fn(u64) -> String| match value.map(unit) {
        _ if value == Both::default() => String::new(),
        shown if value.old == value.new => shown.new,
        // Rounding would hide the change.
        shown if shown.old == shown.new => arrow(value.map(|bytes| format!("{} B", count(bytes)))),
        shown => arrow(shown),
    };
    [
        places.new.unwrap_or("(gone)".to_owned()),
        was,
        function.unwrap_or_default(),
        cell(figures.map(|it| it.calls), count),
        cell(figures.map(|it| it.bytes_sent), bytes),
        cell(figures.map(|it| it.bytes_received), bytes),
        arrow(figures.map(|it| units::seconds(it.seconds))),
    ]
}
