//! The open requests, and the messages that probes have matched, shared by all threads.
//!
//! A handle does not identify a request. Libraries give one handle to all requests that finished
//! at once, and hand a finished one to another thread before its last owner has told us. So each
//! handle has a queue, and a request that has a handle to itself can be named by its number.

use super::Handle;
use crate::{hooks::ReceiveWatch, plan::Plan};
use mpilens_format::SiteId;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

const SHARDS: usize = 16;
/// Further requests under one handle are only counted. Being finished, they have nothing to tell.
const MAX_SHARING: usize = 1 << 14;
/// How far from either end of a queue to look for the variable that a request was stored in.
const SEARCH: usize = 8;
const MAX_ALIASES: usize = 1 << 14;

#[repr(align(128))]
struct Shard(Mutex<Queues>);

struct Queues {
    by_handle: FxHashMap<Handle, Queue>,
    /// Emptied queues are kept for the next use of their handle, until there are this many.
    sweep_at: usize,
}

#[derive(Default)]
struct Queue {
    open: VecDeque<Request>,
    only_counted: Vec<(SiteId, u64)>,
}

static TABLE: [Shard; SHARDS] = [const {
    Shard(Mutex::new(Queues { by_handle: FxHashMap::with_hasher(FxBuildHasher), sweep_at: 0 }))
}; SHARDS];
/// From the handle that a conversion gave, to the one that it was given.
static ALIASES: Mutex<FxHashMap<Handle, Handle>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);

pub struct Request {
    pub plan: Arc<Plan>,
    /// Of its first leg. A second leg has the next number.
    pub number: u64,
    pub ordinal: u64,
    /// Where the program had the handle stored.
    pub variable: usize,
    pub state: State,
    pub is_persistent: bool,
    /// False if it was posted while recording was paused.
    pub is_counted: bool,
    pub watch: Option<ReceiveWatch>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Not started, or already seen to have finished.
    Inactive,
    Active,
    Cancelling,
    /// A failed call may have finished it without saying so.
    InDoubt,
}

impl Request {
    #[inline]
    fn has_own_handle(&self) -> bool {
        self.is_persistent || self.plan.awaits_peer
    }
}

/// Which request under a handle is meant.
#[derive(Clone, Copy, Default)]
pub enum Claim {
    /// Whichever has the handle now.
    #[default]
    Current,
    Numbered(u64),
    /// One of those that may share their handle.
    Sharing,
}

/// Reserves numbers for a request with `legs` transfers.
#[inline]
pub fn next_number(legs: usize) -> u64 {
    NEXT_NUMBER.fetch_add(legs.max(1) as u64, Relaxed)
}

#[inline]
fn shard(handle: Handle) -> &'static Mutex<Queues> {
    &TABLE[handle.bucket(SHARDS)].0
}

#[inline]
pub fn add(handle: Handle, request: Request) {
    let queues = &mut *shard(handle).lock();
    if queues.by_handle.len() >= queues.sweep_at {
        queues
            .by_handle
            .retain(|_, queue| !queue.open.is_empty() || !queue.only_counted.is_empty());
        queues.sweep_at = 2 * queues.by_handle.len() + 64;
    }
    let queue = queues.by_handle.entry(handle).or_default();
    if queue.open.len() == MAX_SHARING
        && let Some(oldest) = queue.open.pop_front()
    {
        match queue.only_counted.iter_mut().find(|(site, _)| *site == oldest.plan.site) {
            Some((_, count)) => *count += 1,
            None => queue.only_counted.push((oldest.plan.site, 1)),
        }
    }
    if queue.open.capacity() == 0 {
        queue.open.reserve_exact(1);
    }
    queue.open.push_back(request);
}

/// Notes that the program has converted a handle to the other language.
pub fn add_alias(converted: Handle, original: Handle) {
    let mut aliases = ALIASES.lock();
    if aliases.len() == MAX_ALIASES {
        aliases.clear();
    }
    aliases.insert(converted, original);
}

/// What to do with a request after [`visit`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Keep,
    Remove,
    RemoveUnlessPersistent,
}

/// Shows `look` the request that the program keeps at `variable`. `look` runs under a lock.
#[inline]
pub fn visit<T>(
    handle: Handle,
    variable: usize,
    claim: Claim,
    fate: Fate,
    mut look: impl FnMut(&mut Request) -> T,
) -> Option<T> {
    let mut visit_under = |handle| {
        let mut queues = shard(handle).lock();
        let queue = queues.by_handle.get_mut(&handle)?;
        let Some(index) = queue.choose(variable, claim) else {
            return (fate != Fate::Keep && queue.take_counted()).then_some(None);
        };
        let request = &mut queue.open[index];
        let seen = look(request);
        if fate == Fate::Remove || fate == Fate::RemoveUnlessPersistent && !request.is_persistent {
            queue.open.remove(index);
        }
        Some(Some(seen))
    };
    let mut handle = handle;
    for is_alias in [false, true] {
        if let Some(seen) = visit_under(handle) {
            return seen;
        }
        handle = *ALIASES.lock().get(&handle).filter(|_| !is_alias)?;
    }
    None
}

impl Claim {
    /// Names `request` so that it is found even after another has been given its handle.
    #[inline]
    pub fn on(request: &Request) -> Self {
        match (request.is_persistent, request.has_own_handle()) {
            (true, _) => Self::Current,
            (false, true) => Self::Numbered(request.number),
            (false, false) => Self::Sharing,
        }
    }
}

impl Queue {
    #[inline]
    fn choose(&self, variable: usize, claim: Claim) -> Option<usize> {
        let all = || self.open.iter().enumerate();
        match claim {
            Claim::Numbered(number) => {
                let numbered = self.open.iter().rposition(|open| open.number == number);
                numbered.or(self.open.len().checked_sub(1))
            }
            Claim::Current if self.open.back()?.has_own_handle() => Some(self.open.len() - 1),
            Claim::Current | Claim::Sharing => {
                let mut near_ends = all().take(SEARCH).chain(all().rev().take(SEARCH));
                near_ends
                    .find(|(_, open)| open.variable == variable && !open.has_own_handle())
                    .or_else(|| all().find(|(_, open)| !open.has_own_handle()))
                    .map(|(index, _)| index)
            }
        }
    }

    fn take_counted(&mut self) -> bool {
        let Some((_, count)) = self.only_counted.last_mut() else { return false };
        *count -= 1;
        self.only_counted.pop_if(|(_, count)| *count == 0);
        true
    }
}

/// Empties the table. Gives the sites of the requests that were never finished, with counts.
pub fn drain_unfinished() -> Vec<(SiteId, u64)> {
    let mut unfinished = Vec::new();
    for shard in &TABLE {
        for (_, queue) in std::mem::take(&mut shard.0.lock().by_handle) {
            let active = queue.open.iter().filter(|open| {
                open.is_counted && matches!(open.state, State::Active | State::Cancelling)
            });
            unfinished.extend(active.map(|open| (open.plan.site, 1)).chain(queue.only_counted));
        }
    }
    unfinished
}
