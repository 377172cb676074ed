//! The tables of ranks, and of who sent what to whom.

use super::{
    Page, bytes_cell, seconds_cell,
    table::{
        Column::{Name, Number},
        Table,
    },
};
use mpilens_analysis::units::{bytes, count, percent, seconds};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

impl Page<'_> {
    pub(super) fn ranks(&mut self, most: usize) -> Table {
        let titles = ["Calls", "In MPI", "Share", "Waiting", "Caused", "Sent", "Received"];
        let columns = [Number("Rank"), Name("Host")].into_iter().chain(titles.map(Number));
        let mut table = Table::new(columns);
        let waits = &self.analysis.waits;
        let caused: FxHashMap<_, _> =
            waits.culprits.iter().map(|it| (it.rank, it.seconds)).collect();
        let ranks = self.profile.ranks.iter().zip(&waits.ranks).filter(|(rank, _)| rank.selected);
        for (rank, split) in self.first(ranks.collect(), most, "rank", "--level 2") {
            let in_mpi = match self.profile.selection.region {
                Some(_) => [seconds(rank.figures.seconds), String::new()],
                None => [seconds(rank.mpi_seconds), percent(rank.mpi_share())],
            };
            let who =
                [rank.rank().to_string(), rank.header.host.clone(), count(rank.figures.calls)];
            table.row(who.into_iter().chain(in_mpi).chain([
                seconds_cell(split.waiting()),
                seconds_cell(caused.get(&rank.rank()).copied().unwrap_or(0.0)),
                bytes_cell(rank.figures.bytes_sent),
                bytes_cell(rank.figures.bytes_received),
            ]));
            if !rank.complete {
                table.note(&format!("incomplete, {}", self.state(rank)));
            }
        }
        table
    }

    pub(super) fn peers(&mut self, most: usize) -> Table {
        let mut table = Table::new(["From", "To", "Messages", "Bytes", "Mean size"].map(Number));
        let mut pairs = self.profile.pairs();
        pairs.sort_by_key(|pair| Reverse(pair.traffic.bytes));
        for pair in self.first(pairs, most, "pair", "--level 2") {
            table.row([
                pair.from.to_string(),
                pair.to.to_string(),
                count(pair.traffic.messages),
                bytes(pair.traffic.bytes),
                bytes(pair.traffic.bytes / pair.traffic.messages.max(1)),
            ]);
        }
        table
    }
}
