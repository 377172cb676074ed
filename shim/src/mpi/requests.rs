//! The open requests, and the messages that probes have matched, shared by all threads.
//!
//! A handle does not identify a request. Libraries give one handle to all requests that finished
//! at once, and hand a finished one to another thread before its last owner has told us. So a
//! handle may have a queue, and a request that has a handle to itself can be named by its number.

use super::{Handle, request_queue::Queue};
use crate::{
    plan::Plan,
    process::{
        memory,
        threading::{CallLock, calls_are_concurrent},
    },
    receive_watch::ReceiveWatch,
    repair::Copies,
};
use mpilens_format::SiteId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

const BUCKETS: usize = 256;

static TABLE: [Bucket; BUCKETS] = [const { Bucket(CallLock::new(Requests::new())) }; BUCKETS];
/// From the handle that a conversion gave, to the one that it was given. Libraries use handles
/// again, so there are about as many as the program has ever had open at once.
static ALIASES: CallLock<FxHashMap<Handle, Handle>> =
    CallLock::new(FxHashMap::with_hasher(FxBuildHasher));
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);

#[repr(align(64))]
struct Bucket(CallLock<Requests>);

/// A handle is in only one of the three.
struct Requests {
    /// The usual case, which takes no hashing.
    alone: Option<(Handle, Request)>,
    /// Nor does the first queue, which keeps its room for the next exchange.
    first: (Handle, Queue),
    further: FxHashMap<Handle, Queue>,
}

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
    /// What the library was given in place of sections, under repair.
    pub copies: Option<Box<Copies>>,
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

/// What to do with a request after [`visit`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Keep,
    Remove,
    RemoveUnlessPersistent,
}

impl Request {
    /// One that has not been posted yet.
    #[inline(always)]
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            plan,
            number: 0,
            ordinal: 0,
            variable: 0,
            state: State::Inactive,
            is_persistent: false,
            is_counted: false,
            watch: None,
            copies: None,
        }
    }

    #[inline(always)]
    pub(super) fn has_own_handle(&self) -> bool {
        self.is_persistent || self.plan.awaits_peer
    }

    /// Whether it would be a leak if MPI ended now.
    pub(super) fn is_unfinished(&self) -> bool {
        self.is_counted && matches!(self.state, State::Active | State::Cancelling)
    }

    /// Names the request so that it is found even after another has been given its handle.
    #[inline(always)]
    pub fn claim(&self) -> Claim {
        if self.has_own_handle() { Claim::Numbered(self.number) } else { Claim::Sharing }
    }

    #[inline(always)]
    pub(super) fn meets(&self, fate: Fate) -> bool {
        fate == Fate::Remove || fate == Fate::RemoveUnlessPersistent && !self.is_persistent
    }
}

/// Reserves numbers for a request with `legs` transfers.
#[inline(always)]
pub fn next_number(legs: u64) -> u64 {
    if calls_are_concurrent() {
        return NEXT_NUMBER.fetch_add(legs, Relaxed);
    }
    let number = NEXT_NUMBER.load(Relaxed);
    NEXT_NUMBER.store(number + legs, Relaxed);
    number
}

/// `request` is made in its place, which is quicker than moving it there.
#[inline(always)]
pub fn add(handle: Handle, request: impl FnOnce() -> Request) {
    TABLE[handle.bucket(BUCKETS)].0.with(|requests| {
        if requests.alone.is_none() && requests.first.1.is_empty() && requests.further.is_empty() {
            requests.alone = Some((handle, request()));
        } else {
            requests.enqueue(handle, request());
        }
    });
}

/// Notes that the program has converted a handle to the other language.
pub fn add_alias(converted: Handle, original: Handle) {
    ALIASES
        .with(|aliases| memory::roomy(aliases).map(|aliases| aliases.insert(converted, original)));
}

/// Shows `look` the request that the program keeps at `variable`. `look` runs under a lock.
#[inline(always)]
pub fn visit(
    handle: Handle,
    variable: usize,
    claim: Claim,
    fate: Fate,
    mut look: impl FnMut(&mut Request),
) {
    let was_alone = TABLE[handle.bucket(BUCKETS)]
        .0
        .with(|requests| requests.visit_alone(handle, claim, fate, &mut look));
    if !was_alone {
        visit_anywhere(handle, variable, claim, fate, &mut look);
    }
}

/// Shows `look` the request with this handle, if it is the only one in its place. Returns false
/// if it is not, or if `look` gives no fate.
#[inline(always)]
pub fn try_alone(handle: Handle, look: impl FnOnce(&mut Request) -> Option<Fate>) -> bool {
    let visited = TABLE[handle.bucket(BUCKETS)].0.with(
        #[inline(always)]
        |requests| {
            let (_, request) = requests.alone.as_mut().filter(|(alone, _)| *alone == handle)?;
            if look(request).map(|fate| request.meets(fate))? {
                requests.alone = None;
            }
            Some(())
        },
    );
    visited.is_some()
}

#[inline(never)]
fn visit_anywhere(
    handle: Handle,
    variable: usize,
    claim: Claim,
    fate: Fate,
    look: &mut dyn FnMut(&mut Request),
) {
    let mut visit = |handle: Handle| {
        TABLE[handle.bucket(BUCKETS)].0.with(|requests| {
            requests.visit_queued(handle, variable, claim, fate, look)
                || requests.visit_alone(handle, claim, fate, look)
        })
    };
    if !visit(handle) {
        ALIASES.with(|aliases| aliases.get(&handle).copied()).map(visit);
    }
}

impl Requests {
    const fn new() -> Self {
        let further = FxHashMap::with_hasher(FxBuildHasher);
        Self { alone: None, first: (Handle::NONE, Queue::new()), further }
    }

    #[inline(never)]
    fn enqueue(&mut self, handle: Handle, request: Request) {
        if self.first.1.is_empty() && !self.further.contains_key(&handle) {
            self.first.0 = handle;
        }
        let queue = match &mut self.first {
            (owner, queue) if *owner == handle => queue,
            _ => match memory::roomy(&mut self.further) {
                Some(further) => further.entry(handle).or_default(),
                // The library may be using its copies.
                None => return std::mem::forget(request),
            },
        };
        if let Some((_, older)) = self.alone.take_if(|(alone, _)| *alone == handle) {
            queue.push(older);
        }
        queue.push(request);
    }

    /// Returns whether the request was found.
    #[inline(always)]
    fn visit_alone(
        &mut self,
        handle: Handle,
        claim: Claim,
        fate: Fate,
        look: &mut (impl FnMut(&mut Request) + ?Sized),
    ) -> bool {
        let Some((_, request)) = self.alone.as_mut().filter(|(alone, _)| *alone == handle) else {
            return false;
        };
        if matches!(claim, Claim::Sharing) && request.has_own_handle() {
            return false;
        }
        look(request);
        if request.meets(fate) {
            self.alone = None;
        }
        true
    }

    #[inline(always)]
    fn visit_queued(
        &mut self,
        handle: Handle,
        variable: usize,
        claim: Claim,
        fate: Fate,
        look: &mut dyn FnMut(&mut Request),
    ) -> bool {
        if self.first.0 == handle {
            return self.first.1.visit(variable, claim, fate, look);
        }
        let Some(queue) = self.further.get_mut(&handle) else { return false };
        let is_found = queue.visit(variable, claim, fate, look);
        if queue.is_empty() {
            self.further.remove(&handle);
        }
        is_found
    }
}

/// Empties the table. Gives the sites of the requests that were never finished, with counts.
pub fn drain_unfinished() -> Vec<(SiteId, u64)> {
    let mut unfinished = BTreeMap::<SiteId, u64>::new();
    let mut count = |(site, count)| *unfinished.entry(site).or_default() += count;
    let leaked = |open: Request| open.is_unfinished().then(|| (open.plan.site, 1));
    for bucket in &TABLE {
        bucket.0.with(|requests| {
            let Requests { alone, first, further } = std::mem::replace(requests, Requests::new());
            alone.and_then(|(_, request)| leaked(request)).map(&mut count);
            for queue in further.into_values().chain([first.1]) {
                let counted = queue.only_counted.into_iter();
                let counted = counted.filter_map(|(site, count)| Some((site?, count)));
                queue.open.into_iter().filter_map(leaked).chain(counted).for_each(&mut count);
            }
        });
    }
    unfinished.into_iter().collect()
}
