//! The tables of procedures, threads and files.

use super::{
    Page, seconds_cell,
    table::{
        Column::{Name, Number},
        Table,
    },
};
use mpilens_analysis::{
    symbols::Frame,
    units::{bytes, count, percent, seconds},
};
use std::cmp::Reverse;

impl Page<'_> {
    pub(super) fn procedures(&mut self, most: usize) -> Table {
        let figures = ["Time", "Share", "Least", "Mean", "Most", "On rank"].map(Number);
        let mut table =
            Table::new([Name("Procedure"), Name("Longest line")].into_iter().chain(figures));
        let all = self.profile.procedures();
        let (whole, ranks) =
            (all.iter().map(|it| it.seconds).sum::<f64>(), self.profile.selected_ranks().count());
        for it in self.first(all, most, "procedure", "--by procedure") {
            table.row([
                procedure_name(it.frame),
                it.frame.line.map(|_| it.frame.short_label()).unwrap_or_default(),
                seconds(it.seconds),
                percent(it.seconds / whole),
                seconds(it.least),
                seconds(it.seconds / ranks as f64),
                seconds(it.most.1),
                it.most.0.to_string(),
            ]);
        }
        table
    }

    pub(super) fn threads(&mut self, most: usize) -> Table {
        let titles = ["Rank", "Thread", "Calls", "In MPI", "Running", "Without a core", "Asleep"];
        let mut table = Table::new(titles.map(Number));
        let rows = self.profile.thread_rows();
        for (rank, row) in self.first(rows.collect(), most, "thread", "--level 2") {
            let thread = row.thread.map_or("-".to_owned(), |number| number.to_string());
            let times = [row.running_seconds, row.runnable_seconds, row.sleeping_seconds];
            let own = [rank.to_string(), thread, count(row.calls), seconds_cell(row.mpi_seconds)];
            table.row(own.into_iter().chain(times.map(|it| it.map(seconds).unwrap_or_default())));
        }
        table
    }

    pub(super) fn files(&mut self, most: usize) -> Table {
        let names = [Name("File"), Name("Access"), Name("Ranks")];
        let mut table =
            Table::new(names.into_iter().chain(["Bytes", "Time", "Bandwidth"].map(Number)));
        let mut all = Vec::from_iter(&self.profile.files);
        all.sort_by_key(|(_, traffic)| Reverse(traffic.bytes));
        for ((name, is_written), traffic) in self.first(all, most, "file", "--by file") {
            table.row([
                if name.is_empty() { "(further files)".to_owned() } else { name.clone() },
                if *is_written { "written" } else { "read" }.to_owned(),
                traffic.ranks.to_string(),
                bytes(traffic.bytes),
                seconds(traffic.seconds),
                traffic.bandwidth().map(|it| format!("{}/s", bytes(it as u64))).unwrap_or_default(),
            ]);
        }
        table
    }
}

/// With only its innermost class, namespace or module. Code without a name goes by its binary.
pub fn procedure_name(frame: &Frame) -> String {
    match (&frame.procedure, &frame.binary) {
        (Some(_), _) => Frame { line: None, ..frame.clone() }.short_label(),
        (None, binary) => format!("({})", binary.as_deref().unwrap_or("unknown code")),
    }
}

/// Such as `PairLJCut::compute (pair_lj_cut.cpp:112)`.
pub fn procedure_and_line(frame: &Frame) -> String {
    let line = frame.line.map(|_| format!(" ({})", frame.short_label()));
    procedure_name(frame) + &line.unwrap_or_default()
}
