//! The probe's results as a table.

use super::{Probe, Verdict};
use crate::terminal::printable;
use anstyle::{AnsiColor, Style};
use std::io::{self, Write};

pub fn write_text(probe: &Probe, out: &mut impl Write) -> io::Result<()> {
    let library = printable(&probe.library);
    let set = if probe.descriptors { "descriptors (set B)" } else { "plain addresses (set A)" };
    writeln!(out, "{library}, whose mpi_f08 takes {set}. With integer :: a(4, 6):\n")?;
    for case in &probe.cases {
        let verdict = match case.verdict {
            Verdict::Right => "right",
            Verdict::Wrong => "wrong data, and no error",
            Verdict::Error => "error",
            Verdict::Crash => "crash",
            Verdict::Hang => "hang",
            Verdict::NotLegal => "not legal on set A",
        };
        let style =
            if case.verdict.is_fault() { AnsiColor::Red.on_default().bold() } else { Style::new() };
        writeln!(out, "  {:<17}{:<39}{style}{verdict}{style:#}", case.name, case.description)?;
    }
    let legal = probe.cases.iter().filter(|case| case.verdict != Verdict::NotLegal).count();
    match probe.cases.iter().filter(|case| case.verdict.is_fault()).count() {
        0 => writeln!(out, "\nAll {legal} legal cases are right."),
        faults => writeln!(
            out,
            "\n{faults} of {legal} legal cases fail. `mpilens run` finds such calls in your \
             program,\nand `mpilens run --repair` makes them right."
        ),
    }
}
