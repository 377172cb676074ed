//! Numbers a process's messages within their channels, so that others can match them by a join.

use super::{
    lookahead::Lookahead,
    records::{Index, Records},
};
use crate::profile::Rank;
use mpilens_format::{
    RunFile,
    calls::{Kind, Stage, Transfer},
};
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, sync::Arc};

const LOOKAHEAD: usize = 1 << 14;
const NONE: u32 = u32::MAX;

/// For each thread, a number for each of its sends, receives and probes at any stage, in order.
pub struct MessageNumbers(FxHashMap<u32, VecDeque<u32>>);

impl MessageNumbers {
    /// Messages after lost records get no number.
    pub fn of(rank: &Rank, run: &RunFile) -> Self {
        let index = Index::of(run, rank.threads.len());
        let whole_until =
            index.whole_until.into_iter().chain(rank.records_end.map(|it| it.ticks)).min();
        let mut records = Lookahead::new(Records::new(Arc::new(index)), LOOKAHEAD, true);
        let (mut counts, mut open) = (FxHashMap::<_, u32>::default(), FxHashMap::default());
        let (mut numbers, mut transfers) = (FxHashMap::<_, VecDeque<_>>::default(), Vec::new());
        while let Some(call) = records.take(&mut transfers) {
            for transfer in transfers.iter().filter(|it| is_message(it)) {
                let is_send = transfer.kind == Kind::Send;
                let outcome =
                    (transfer.stage == Stage::Posted).then(|| records.outcome(transfer)).flatten();
                let last = outcome.map_or(*transfer, |it| it.transfer);
                let is_known = last.stage != Stage::Cancelled
                    && last.tag >= 0
                    && whole_until.is_none_or(|it| call.end <= it);
                let number = match (transfer.stage, last.peer.rank().filter(|_| is_known)) {
                    (Stage::Completed | Stage::Cancelled, _) => {
                        open.remove(&(transfer.request, is_send))
                    }
                    (_, Some(peer)) => {
                        let count = counts
                            .entry((transfer.communicator, peer, last.tag, is_send))
                            .or_default();
                        // A probe sees the next message without consuming it.
                        Some(std::mem::replace(
                            count,
                            *count + u32::from(transfer.kind != Kind::Probe),
                        ))
                    }
                    (_, None) => None,
                };
                if transfer.stage == Stage::Posted {
                    open.extend(number.map(|it| ((transfer.request, is_send), it)));
                }
                numbers.entry(call.thread).or_default().push_back(number.unwrap_or(NONE));
            }
        }
        Self(numbers)
    }

    /// Ask for each transfer of the thread in turn.
    pub fn next(&mut self, thread: u32, transfer: &Transfer) -> Option<u32> {
        is_message(transfer).then(|| self.0.get_mut(&thread)?.pop_front())?.filter(|&it| it != NONE)
    }
}

fn is_message(transfer: &Transfer) -> bool {
    matches!(transfer.kind, Kind::Send | Kind::Receive | Kind::Probe)
}
