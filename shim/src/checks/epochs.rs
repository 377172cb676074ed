//! `rma-epoch`: the epochs that this process has open on one window, and the calls that they allow.
//!
//! A fence opens an epoch only if an access follows it, so a lock or a start after a fence is legal
//! as long as no access has relied on that fence.

use mpilens_bindings::window::EpochCall;
use mpilens_format::{EpochFault, SiteId, calls::Peer};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Epochs {
    fence: Fence,
    /// By world rank.
    locks: FxHashMap<u32, SiteId>,
    /// Counts locks on `MPI_PROC_NULL` and on processes of other jobs, which have no world rank.
    other_locks: u32,
    lock_all: Option<SiteId>,
    /// With its targets in order, if they are known.
    start: Option<(SiteId, Option<Vec<u32>>)>,
    post: Option<SiteId>,
}

#[derive(Clone, Copy, Default)]
enum Fence {
    #[default]
    Never,
    /// The last fence, at this site, asserted `MPI_MODE_NOSUCCEED`.
    Last(SiteId),
    Unused,
    /// The site of the first access since the last fence.
    Used(SiteId),
}

/// A synchronisation call with its arguments.
#[derive(Clone, Copy)]
pub struct Step {
    pub call: EpochCall,
    pub site: SiteId,
    pub target: Peer,
    pub asserts_no_precede: bool,
    pub asserts_no_succeed: bool,
}

/// The error, and the site of the earlier call involved, if any.
pub type Violation = (EpochFault, Option<SiteId>);

impl Epochs {
    /// Notes an access to the process with world rank `target`.
    pub fn access(&mut self, site: SiteId, target: u32, has_request: bool) -> Option<Violation> {
        if self.lock_all.is_some() || self.locks.contains_key(&target) {
            return None;
        }
        if let Some(lock) = self.first_lock() {
            return Some((EpochFault::NotLocked, Some(lock)));
        }
        match (&self.start, self.fence) {
            (Some((start, Some(targets))), _) if targets.binary_search(&target).is_err() => {
                return Some((EpochFault::NotInGroup, Some(*start)));
            }
            (Some(_), _) | (None, Fence::Used(_)) => {}
            (None, Fence::Never) => return Some((EpochFault::NoEpoch, None)),
            (None, Fence::Last(fence)) => return Some((EpochFault::AfterLastFence, Some(fence))),
            (None, Fence::Unused) => self.fence = Fence::Used(site),
        }
        has_request.then_some((EpochFault::NeedsLock, None))
    }

    /// Before the call.
    pub fn check(&self, step: &Step) -> Option<Violation> {
        use EpochCall::*;
        let (start, unfenced) = (self.start.as_ref().map(|it| it.0), self.unfenced());
        let overlaps = |open: Option<SiteId>| open.map(|it| (EpochFault::AlreadyOpen, Some(it)));
        let needs = |is_open: bool| (!is_open).then_some((EpochFault::NotOpen, None));
        let lock_on = |rank| self.locks.get(&rank).copied();
        match step.call {
            Fence => overlaps(self.any_lock().or(start).or(self.post)).or_else(|| {
                let access = unfenced.filter(|_| step.asserts_no_precede)?;
                Some((EpochFault::FalseAssertion, Some(access)))
            }),
            Lock => overlaps(lock_on(step.target.rank()?).or(self.lock_all).or(start).or(unfenced)),
            LockAll | Start => overlaps(self.any_lock().or(start).or(unfenced)),
            Post => overlaps(self.post),
            Unlock => needs(lock_on(step.target.rank()?).is_some()),
            UnlockAll => needs(self.lock_all.is_some()),
            Flush { .. } => needs(lock_on(step.target.rank()?).or(self.lock_all).is_some()),
            FlushAll { .. } => needs(self.any_lock().is_some() || self.other_locks > 0),
            Complete => needs(start.is_some()),
            Wait => needs(self.post.is_some()),
            Sync => None,
        }
    }

    /// After the call has succeeded. `group` is that of a start, in order.
    pub fn apply(&mut self, step: &Step, group: Option<Vec<u32>>) {
        use EpochCall::*;
        match (step.call, step.target.rank()) {
            (EpochCall::Fence, _) if step.asserts_no_succeed => {
                self.fence = self::Fence::Last(step.site);
            }
            (EpochCall::Fence, _) => self.fence = self::Fence::Unused,
            (Lock, Some(rank)) => drop(self.locks.insert(rank, step.site)),
            (Lock, None) => self.other_locks = self.other_locks.saturating_add(1),
            (Unlock, Some(rank)) => drop(self.locks.remove(&rank)),
            (Unlock, None) => self.other_locks = self.other_locks.saturating_sub(1),
            (LockAll, _) => self.lock_all = Some(step.site),
            (UnlockAll, _) => self.lock_all = None,
            (Start, _) => self.start = Some((step.site, group)),
            (Complete, _) => self.start = None,
            (Post, _) => self.post = Some(step.site),
            (Wait, _) => self.post = None,
            (Flush { .. } | FlushAll { .. } | Sync, _) => {}
        }
    }

    /// The group of the start that is open.
    pub fn targets(&self) -> Option<Vec<u32>> {
        self.start.as_ref()?.1.clone()
    }

    /// A call whose epoch is still open.
    pub fn open(&self) -> Option<SiteId> {
        self.any_lock().or(self.start.as_ref().map(|it| it.0)).or(self.post).or(self.unfenced())
    }

    fn unfenced(&self) -> Option<SiteId> {
        if let Fence::Used(access) = self.fence { Some(access) } else { None }
    }

    fn any_lock(&self) -> Option<SiteId> {
        self.lock_all.or_else(|| self.first_lock())
    }

    fn first_lock(&self) -> Option<SiteId> {
        self.locks.values().next().copied()
    }
}
