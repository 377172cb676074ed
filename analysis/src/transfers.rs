//! Every transfer of a job in the order of time, with one block of each thread in memory.

use crate::{
    clocks::Clocks,
    profile::{Profile, Rank, SiteIndex},
};
use mpilens_format::{
    CallBlock, Communicator, CommunicatorId, CommunicatorKind,
    calls::{Call, Decoder, Kind, Record, Stage, Transfer},
};
use rustc_hash::FxHashMap;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, VecDeque},
    fmt,
    fs::File,
    rc::Rc,
};

/// A name for a communicator, window or file that all its members agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommunicatorName(CommunicatorKind, u64);

impl From<&Communicator> for CommunicatorName {
    fn from(communicator: &Communicator) -> Self {
        Self(communicator.kind, communicator.identity)
    }
}

impl fmt::Display for CommunicatorName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            CommunicatorKind::World => f.write_str("world"),
            CommunicatorKind::Alone => f.write_str("self"),
            CommunicatorKind::Window => write!(f, "win-{:016x}", self.1),
            CommunicatorKind::File => write!(f, "file-{:016x}", self.1),
            CommunicatorKind::Made | CommunicatorKind::Unseen => write!(f, "comm-{:016x}", self.1),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TimedTransfer {
    /// On the job's time line: when the call that sent it began, or the call that received it
    /// returned. A message is therefore sent before it arrives.
    pub nanoseconds: i64,
    pub rank: u32,
    pub thread: u32,
    /// The call whose arguments describe it.
    pub site: SiteIndex,
    pub communicator: Option<CommunicatorName>,
    /// Its own site and communicator are local numbers.
    pub transfer: Transfer,
}

/// The transfers of the selection. A request comes once, at the stage that holds its bytes, and
/// again if it was cancelled. What cannot be read is left out.
pub fn in_order<'a>(
    profile: &'a Profile,
    clocks: &'a Clocks,
) -> impl Iterator<Item = TimedTransfer> + 'a {
    let selected = profile.ranks.iter().enumerate().filter(|(_, rank)| rank.selected);
    let mut lanes: Vec<Lane> =
        selected.flat_map(|(position, rank)| lanes(position, rank)).collect();
    let next_of = move |index: usize, lane: &mut Lane| {
        Some(Reverse((lane.peek(profile, clocks)?.nanoseconds, index)))
    };
    let firsts = lanes.iter_mut().enumerate().filter_map(|(index, lane)| next_of(index, lane));
    let mut due: BinaryHeap<_> = firsts.collect();
    std::iter::from_fn(move || {
        let Reverse((_, index)) = due.pop()?;
        let transfer = lanes[index].ready.pop_front();
        due.extend(next_of(index, &mut lanes[index]));
        transfer
    })
}

/// The records of one thread.
struct Lane {
    position: usize,
    thread: u32,
    communicators: Rc<FxHashMap<CommunicatorId, CommunicatorName>>,
    blocks: VecDeque<CallBlock>,
    decoder: Option<Decoder<Vec<u8>>>,
    ready: VecDeque<TimedTransfer>,
}

fn lanes(position: usize, rank: &Rank) -> Vec<Lane> {
    let (Ok(run), Ok(file)) = (rank.open(), File::open(&rank.path)) else { return Vec::new() };
    let named = run.definitions.communicators.iter().map(|(&id, made)| (id, made.into()));
    let communicators = Rc::new(named.collect());
    let mut threads: BTreeMap<u32, VecDeque<CallBlock>> = BTreeMap::new();
    for block in run.with_windows().call_blocks {
        if let Ok(Some(decoder)) = block.load(&file) {
            threads.entry(decoder.thread()).or_default().push_back(block);
        }
    }
    let lane = |(thread, blocks)| {
        let communicators = Rc::clone(&communicators);
        Lane { position, thread, communicators, blocks, decoder: None, ready: VecDeque::new() }
    };
    threads.into_iter().map(lane).collect()
}

impl Lane {
    fn peek(&mut self, profile: &Profile, clocks: &Clocks) -> Option<&TimedTransfer> {
        while self.ready.is_empty() {
            let Some(mut decoder) = self.decoder.take() else {
                let block = self.blocks.pop_front()?;
                // Reopen each time: there may be more threads than the limit on open files.
                let file = File::open(&profile.ranks[self.position].path).ok()?;
                self.decoder = block.load(&file).ok()?;
                continue;
            };
            match decoder.next_record() {
                Ok(Some(Record::Call(call))) => self.take(call, profile, clocks),
                Ok(Some(Record::Trip(_))) => {}
                Ok(None) | Err(_) => continue,
            }
            self.decoder = Some(decoder);
        }
        self.ready.front()
    }

    fn take(&mut self, call: Call, profile: &Profile, clocks: &Clocks) {
        let (rank, clock) = (&profile.ranks[self.position], clocks.of(self.position));
        for &transfer in call.transfers.iter().filter(|transfer| holds_bytes(transfer)) {
            let share = rank.sites.get(transfer.site);
            let Some(share) = share.filter(|it| profile.selects_region(it.region)) else {
                continue;
            };
            let arrives = transfer.kind == Kind::Receive || transfer.stage == Stage::Completed;
            self.ready.push_back(TimedTransfer {
                nanoseconds: clock.nanoseconds(if arrives { call.end } else { call.start }),
                rank: rank.rank(),
                thread: self.thread,
                site: share.site,
                communicator: transfer
                    .communicator
                    .and_then(|id| self.communicators.get(&id))
                    .copied(),
                transfer,
            });
        }
        self.ready.make_contiguous().sort_by_key(|transfer| transfer.nanoseconds);
    }
}

/// `None` outside point-to-point calls, and for `MPI_ANY_TAG`.
pub fn tag(transfer: &Transfer) -> Option<i32> {
    let has_tag = matches!(transfer.kind, Kind::Send | Kind::Receive | Kind::Probe);
    (has_tag && transfer.tag >= 0).then_some(transfer.tag)
}

fn holds_bytes(transfer: &Transfer) -> bool {
    let only_a_status_tells = matches!(transfer.kind, Kind::Receive | Kind::File);
    let has_bytes = transfer.sent > 0 || transfer.received > 0;
    match transfer.stage {
        Stage::Whole => !matches!(transfer.kind, Kind::Probe | Kind::Epoch),
        Stage::Posted => !only_a_status_tells || has_bytes,
        Stage::Completed => only_a_status_tells || has_bytes,
        Stage::Cancelled => true,
    }
}
