//! The memory that open operations may read, and the memory that they may fill.

use super::claims::{Access, Claim, Claims, Opened};
use mpilens_format::SiteId;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

const READ: usize = 0;
const FILLED: usize = 1;

/// For each set, the addresses between which all its claims lie. They change under the lock, and
/// are read without it: most buffers lie outside them.
static BOUNDS: [[AtomicI64; 2]; 2] =
    [const { [AtomicI64::new(i64::MAX), AtomicI64::new(i64::MIN)] }; 2];

/// What one operation reads, and what it fills.
pub type Claimed = [Option<Claim>; 2];

/// The open claims of one operation, in the same order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holding([Opened; 2]);

impl Holding {
    pub const NOTHING: Self = Self([Opened::NONE; 2]);
}

pub struct OpenBuffers([Claims; 2]);

/// Whether any open claim would forbid `access` to its bytes.
#[inline(always)]
pub fn any_forbids(access: Access) -> bool {
    let is_used = |set: usize| BOUNDS[set][1].load(Relaxed) >= 0;
    is_used(FILLED) || access != Access::Read && is_used(READ)
}

/// False if no open claim forbids `access` between these addresses.
#[inline(always)]
pub fn may_forbid(access: Access, start: i64, end: i64) -> bool {
    is_near(FILLED, start, end) || access != Access::Read && is_near(READ, start, end)
}

#[inline(always)]
fn is_near(set: usize, start: i64, end: i64) -> bool {
    let [lowest, highest] = &BOUNDS[set];
    start < highest.load(Relaxed) && end > lowest.load(Relaxed)
}

#[inline(always)]
fn set_bounds(set: usize, lowest: i64, highest: i64) {
    BOUNDS[set][0].store(lowest, Relaxed);
    BOUNDS[set][1].store(highest, Relaxed);
}

impl OpenBuffers {
    pub const fn new() -> Self {
        Self([Claims::new(), Claims::new()])
    }

    pub fn clear(&mut self) {
        *self = Self::new();
        [READ, FILLED].into_iter().for_each(|set| set_bounds(set, i64::MAX, i64::MIN));
    }

    /// The site and the access of an open claim that forbids `claim`. Readers may share bytes.
    #[inline(always)]
    pub fn forbidding(&self, claim: &Claim) -> Option<(SiteId, Access)> {
        let search = |set: usize| {
            is_near(set, claim.start, claim.end).then(|| self.0[set].overlapped_by(claim))?
        };
        let found =
            search(FILLED).or_else(|| (claim.access != Access::Read).then(|| search(READ))?);
        found.map(|open| (open.site, open.access))
    }

    #[inline(always)]
    pub fn open(&mut self, [read, filled]: Claimed) -> Holding {
        Holding([self.open_in(READ, read), self.open_in(FILLED, filled)])
    }

    #[inline(always)]
    pub fn close(&mut self, holding: &mut Holding) {
        let Holding([read, filled]) = std::mem::replace(holding, Holding::NOTHING);
        self.close_in(READ, read);
        self.close_in(FILLED, filled);
    }

    #[inline(always)]
    fn open_in(&mut self, set: usize, claim: Option<Claim>) -> Opened {
        let Some(claim) = claim else { return Opened::NONE };
        let [lowest, highest] = &BOUNDS[set];
        set_bounds(
            set,
            lowest.load(Relaxed).min(claim.start),
            highest.load(Relaxed).max(claim.end),
        );
        self.0[set].open(claim)
    }

    #[inline(always)]
    fn close_in(&mut self, set: usize, opened: Opened) {
        if opened != Opened::NONE {
            self.0[set].close(opened);
            if self.0[set].is_empty() {
                set_bounds(set, i64::MAX, i64::MIN);
            }
        }
    }
}
