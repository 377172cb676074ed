//! The scaling as two tables.

use super::FACTORS;
use crate::report::text::{
    short_place,
    table::{
        Column::{Name, Number},
        Table,
    },
};
use mpilens_analysis::{
    scaling::{Mode, Scaling},
    units::{count, percent, plural, seconds},
};
use std::io::{self, Write};

const LISTED_LINES: usize = 10;

pub fn write(scaling: &Scaling, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let [base, .., largest] = &scaling.sizes[..] else { return Ok(()) };
    let [from, to] = [base, largest].map(|size| plural(size.ranks.into(), "rank"));
    let mode = if scaling.mode == Mode::Strong { "Strong" } else { "Weak" };
    let (speedup, ideal) = (largest.speedup, largest.ideal_speedup);
    writeln!(
        out,
        "{mode} scaling from {from} to {to}: speed-up {speedup:.2} of an ideal {ideal:.2}"
    )?;

    let titles = ["Ranks", "Elapsed", "Speed-up"].into_iter().chain(FACTORS.map(|(name, _)| name));
    let mut table = Table::new(titles.map(Number));
    for size in &scaling.sizes {
        let first =
            [count(size.ranks), seconds(size.elapsed_seconds), format!("{:.2}", size.speedup)];
        let factors = FACTORS.map(|(_, of)| of(size).map(percent).unwrap_or_default());
        table.row(first.into_iter().chain(factors));
    }
    table.write(width, out)?;

    if scaling.lines.is_empty() {
        return writeln!(out, "\nNo line of MPI scales notably worse than the ideal.");
    }
    writeln!(out, "\nThe lines that scale worst, by the mean rank's time on {from} and on {to}:")?;
    let numbers = ["Smallest", "Largest", "Lost", "Of the run"].map(Number);
    let mut table = Table::new([Name("Line"), Name("Function")].into_iter().chain(numbers));
    for line in scaling.lines.iter().take(LISTED_LINES) {
        let times = [line.seconds[0], line.seconds[line.seconds.len() - 1], line.lost_seconds];
        let names = [short_place(line.site.user_frame()), line.site.function.clone()];
        let share = percent(line.lost_seconds / largest.elapsed_seconds);
        table.row(names.into_iter().chain(times.map(seconds)).chain([share]));
    }
    table.write(width, out)?;
    if let more @ 1.. = scaling.lines.len().saturating_sub(LISTED_LINES) {
        writeln!(out, "Left out: {} (--format json).", plural(more as u64, "line"))?;
    }
    Ok(())
}
