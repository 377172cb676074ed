//! Tells, when a request is posted, how it will end.
//!
//! Receives match in posting order, but only their completion names the source of a wildcard, or
//! shows a cancellation. The completion is nearly always a few calls ahead. For requests that stay
//! open longer, the whole file is scanned once.

use super::records::{Head, Records};
use mpilens_format::calls::{Kind, Stage, Transfer};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Names a transfer within its process.
pub type Key = u64;

/// The send and the receive of an `MPI_Isendrecv` share their request.
pub fn key_of(transfer: &Transfer) -> Key {
    transfer.request << 2 | u64::from(transfer.kind == Kind::Receive)
}

/// The key of the blocking transfer with this number.
pub fn blocking_key(number: u64) -> Key {
    number << 2 | 2
}

/// The call that ended a request, and the transfer as that call saw it.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub call: Head,
    pub transfer: Transfer,
}

pub struct Lookahead {
    records: Records,
    calls: VecDeque<Head>,
    transfers: VecDeque<Transfer>,
    /// How many calls and transfers have passed through the two queues.
    taken: (usize, usize),
    /// For each request that `calls` end: the numbers of that call and transfer.
    ends: FxHashMap<Key, (usize, usize)>,
    /// `None` until the whole file is scanned. A request that never ends has no outcome.
    long_lived: Option<FxHashMap<Key, Option<Outcome>>>,
    most_calls: usize,
    may_cancel: bool,
}

impl Lookahead {
    /// `may_cancel` says whether the process ever called `MPI_Cancel`.
    pub fn new(records: Records, most_calls: usize, may_cancel: bool) -> Self {
        let (calls, transfers, taken, ends, long_lived) = Default::default();
        Self { records, calls, transfers, taken, ends, long_lived, most_calls, may_cancel }
    }

    pub fn next_order(&self) -> Option<u64> {
        self.calls.front().map(|call| call.order).or_else(|| self.records.next_order())
    }

    /// The next call. Its transfers replace those in `transfers`.
    #[inline]
    pub fn take(&mut self, transfers: &mut Vec<Transfer>) -> Option<Head> {
        transfers.clear();
        let Some(call) = self.calls.pop_front() else {
            let mut call = Head::default();
            self.records.take(|head, its_transfers| {
                call = *head;
                transfers.extend_from_slice(its_transfers);
            })?;
            return Some(call);
        };
        let (front, back) = self.transfers.as_slices();
        match front.get(..call.transfers) {
            Some(all) => transfers.extend_from_slice(all),
            None => transfers.extend(front.iter().chain(back).take(call.transfers)),
        }
        self.transfers.drain(..call.transfers);
        self.taken = (self.taken.0 + 1, self.taken.1 + call.transfers);
        if self.ends.len() > 2 * self.transfers.len() + self.most_calls {
            // Drop the completions of requests whose posting was not recorded.
            self.ends.retain(|_, &mut (call, _)| call >= self.taken.0);
        }
        Some(call)
    }

    /// The outcome of a transfer that the latest call posted. `None` if its end is not recorded, or
    /// adds no information.
    pub fn outcome(&mut self, posted: &Transfer) -> Option<Outcome> {
        if !matters(posted, self.may_cancel) {
            return None;
        }
        let key = key_of(posted);
        loop {
            if let Some((call, transfer)) = self.ends.remove(&key) {
                let call = self.calls[call.checked_sub(self.taken.0)?];
                return Some(Outcome { call, transfer: self.transfers[transfer - self.taken.1] });
            }
            if self.long_lived.is_none() && self.calls.len() >= self.most_calls {
                self.long_lived = Some(self.scout());
            }
            if let Some(outcome) = self.long_lived.as_mut().and_then(|known| known.remove(&key)) {
                return outcome;
            }
            self.read_to_next_end()?;
        }
    }

    fn read_to_next_end(&mut self) -> Option<()> {
        let known = self.ends.len();
        loop {
            self.records.take(|&call, transfers| {
                let number = self.taken.0 + self.calls.len();
                for (index, transfer) in (self.taken.1 + self.transfers.len()..).zip(transfers) {
                    if ends(transfer) && matters(transfer, self.may_cancel) {
                        self.ends.insert(key_of(transfer), (number, index));
                    }
                }
                self.calls.push_back(call);
                self.transfers.extend(transfers);
            })?;
            if self.ends.len() > known || self.calls.len() >= self.most_calls {
                return Some(());
            }
        }
    }

    #[cold]
    fn scout(&self) -> FxHashMap<Key, Option<Outcome>> {
        let (mut open, mut long_lived) = (FxHashMap::default(), FxHashMap::default());
        let mut records = self.records.again();
        let mut number = 0;
        let mut visit = |&call: &Head, transfers: &[Transfer]| {
            number += 1;
            for &transfer in transfers.iter().filter(|it| matters(it, self.may_cancel)) {
                let key = key_of(&transfer);
                if transfer.stage == Stage::Posted {
                    open.insert(key, number);
                } else if ends(&transfer)
                    && open.remove(&key).is_some_and(|posted| number - posted >= self.most_calls)
                {
                    long_lived.insert(key, Some(Outcome { call, transfer }));
                }
            }
        };
        while records.take(&mut visit).is_some() {}
        long_lived.extend(open.into_keys().map(|key| (key, None)));
        long_lived
    }
}

fn ends(transfer: &Transfer) -> bool {
    matches!(transfer.stage, Stage::Completed | Stage::Cancelled)
}

fn matters(transfer: &Transfer, may_cancel: bool) -> bool {
    match transfer.kind {
        Kind::Send => may_cancel,
        kind => kind == Kind::Receive || kind.is_collective(),
    }
}
