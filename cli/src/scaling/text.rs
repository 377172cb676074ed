//! The scaling as tables.

use super::FACTORS;
use crate::report::text::{
    procedure_name, short_place,
    table::{
        Column::{Name, Number},
        Table,
    },
};
use mpilens_analysis::{
    scaling::{Loss, Mode, Scaling},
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

    let sizes = format!("by the mean rank's time on {from} and on {to}");
    if scaling.lines.is_empty() {
        writeln!(
            out,
            "
No line of MPI scales notably worse than the ideal."
        )?;
    }
    let lines = Losses {
        noun: "line",
        titles: ["Line", "Function"],
        sizes: &sizes,
        elapsed: largest.elapsed_seconds,
    };
    lines.write(
        &scaling.lines,
        |it| [short_place(it.user_frame()), it.function.clone()],
        width,
        out,
    )?;
    let procedures = Losses { noun: "procedure", titles: ["Procedure", "Longest line"], ..lines };
    procedures.write(
        &scaling.procedures,
        |it| [procedure_name(it), it.line.map(|_| short_place(it)).unwrap_or_default()],
        width,
        out,
    )
}

struct Losses<'a> {
    noun: &'static str,
    titles: [&'static str; 2],
    sizes: &'a str,
    /// Of the largest run.
    elapsed: f64,
}

impl Losses<'_> {
    fn write<T>(
        &self,
        all: &[Loss<T>],
        names: impl Fn(&T) -> [String; 2],
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        if all.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "
The {}s that scale worst, {}:",
            self.noun, self.sizes
        )?;
        let numbers = ["Smallest", "Largest", "Lost", "Of the run"].map(Number);
        let mut table = Table::new(self.titles.map(Name).into_iter().chain(numbers));
        for loss in all.iter().take(LISTED_LINES) {
            let times = [loss.seconds[0], loss.seconds[loss.seconds.len() - 1], loss.lost_seconds];
            let share = percent(loss.lost_seconds / self.elapsed);
            table.row(names(&loss.place).into_iter().chain(times.map(seconds)).chain([share]));
        }
        table.write(width, out)?;
        if let more @ 1.. = all.len().saturating_sub(LISTED_LINES) {
            writeln!(out, "Left out: {} (--format json).", plural(more as u64, self.noun))?;
        }
        Ok(())
    }
}
