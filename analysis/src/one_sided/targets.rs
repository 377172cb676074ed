//! Turns a record's displacement and datatype into bytes of the target's window.

use super::{Cause, Fault, Party};
use crate::{
    matching::records::{self, Index},
    profile::{Profile, Rank, SiteShare},
};
use mpilens_format::{Blocks, Definitions, Layout, WindowMemory, calls::Terms};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The cache of comparisons is cleared at this size.
const MAX_COMPARISONS: usize = 1 << 16;

/// The single records of a process, and the tick up to which none is lost.
pub struct Records {
    pub calls: records::Records,
    pub whole_until: u64,
}

impl Records {
    pub fn open(rank: &Rank) -> (Definitions, Self) {
        let run = rank.open().ok();
        let index = run.as_ref().map(|run| Index::of(run, rank.threads.len()));
        let damaged = index.as_ref().map_or(Some(0), |index| index.whole_until);
        let ends = [damaged, rank.records_end.map(|it| it.ticks)];
        let whole_until = ends.into_iter().flatten().min().unwrap_or(u64::MAX);
        let calls = records::Records::new(Arc::new(index.unwrap_or_default()));
        (run.map(|run| run.definitions).unwrap_or_default(), Self { calls, whole_until })
    }
}

/// The bytes of a window that an access names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach {
    pub start: i64,
    pub end: i64,
    /// The index of a layout, and the number of items. `None` without gaps.
    items: Option<(u32, u64)>,
}

impl Reach {
    pub fn is_dense(&self) -> bool {
        self.items.is_none()
    }
}

/// Two reaches, moved so that the first starts at 0.
type Comparison = [(i64, i64, Option<(u32, u64)>); 2];

pub struct Targets<'a> {
    /// By identity and owner.
    windows: FxHashMap<(u64, u32), (WindowMemory, Option<&'a SiteShare>)>,
    layouts: Vec<&'a Layout>,
    indices: FxHashMap<*const Layout, u32>,
    comparisons: FxHashMap<Comparison, Option<(i64, i64)>>,
}

impl<'a> Targets<'a> {
    pub fn new(profile: &'a Profile, definitions: &[Definitions]) -> Self {
        let windows = profile.ranks.iter().zip(definitions).flat_map(|(rank, definitions)| {
            definitions.communicators.values().filter_map(|made| {
                let maker = made.site.and_then(|site| rank.sites.get(site));
                Some(((made.identity, rank.rank()), (made.memory?, maker)))
            })
        });
        let (indices, comparisons) = Default::default();
        Self { windows: windows.collect(), layouts: Vec::new(), indices, comparisons }
    }

    /// `None` where the target's window or the datatype's layout is not known.
    pub fn reach(
        &mut self,
        memory: (u64, u32),
        terms: &Terms,
        own: &'a Definitions,
    ) -> Option<Reach> {
        let unit = i64::try_from(self.windows.get(&memory)?.0.unit).ok()?;
        let base = (terms.target_start as i64).checked_mul(unit)?;
        let bytes = i64::try_from(terms.target_bytes).ok().filter(|&bytes| bytes > 0)?;
        let end = base.checked_add(bytes)?;
        if terms.target_layout == Layout::DENSE {
            return Some(Reach { start: base, end, items: None });
        }
        let layout = own.layouts.get(&terms.target_layout)?;
        let (low, high) = layout.blocks.bounds()?;
        let count = u64::try_from(bytes.checked_sub(high)?.checked_div(layout.extent)?).ok()? + 1;
        let index = *self.indices.entry(layout).or_insert_with(|| {
            self.layouts.push(layout);
            self.layouts.len() as u32 - 1
        });
        let start = base.checked_add(low).filter(|&start| start < end)?;
        Some(Reach { start, end, items: Some((index, count)) })
    }

    /// The part of `reach` that an access of only `moves` bytes touches, if that is known.
    pub fn touched(&self, reach: Reach, moves: u64) -> Option<Reach> {
        match reach.items {
            None => {
                let end = reach.end.min(reach.start.saturating_add_unsigned(moves));
                (moves > 0).then_some(Reach { end, ..reach })
            }
            Some((index, count)) => {
                (moves >= self.layouts[index as usize].size.saturating_mul(count)).then_some(reach)
            }
        }
    }

    pub fn outside(
        &self,
        party: Party<'a>,
        memory: (u64, u32),
        terms: &Terms,
        Reach { start, end, .. }: Reach,
    ) -> Option<Fault<'a>> {
        let &(WindowMemory { bytes, unit }, maker) = self.windows.get(&memory)?;
        let (window_bytes, displacement) = (bytes?, terms.target_start as i64);
        let cause = Cause::OutsideWindow { window_bytes, unit, displacement, maker };
        // A negative displacement is an invalid argument.
        (displacement >= 0 && (start < 0 || end as u64 > window_bytes)).then_some(Fault {
            party,
            target: memory.1,
            bytes: (start, end),
            cause,
        })
    }

    /// The first range of bytes that both certainly touch.
    pub fn shared_bytes(&mut self, one: &Reach, other: &Reach) -> Option<(i64, i64)> {
        if one.is_dense() && other.is_dense() {
            let shared = (one.start.max(other.start), one.end.min(other.end));
            return (shared.0 < shared.1).then_some(shared);
        }
        let moved = |at: i64| at.saturating_sub(one.start);
        let key = [one, other].map(|it| (moved(it.start), moved(it.end), it.items));
        if self.comparisons.len() == MAX_COMPARISONS {
            self.comparisons.clear();
        }
        let compare = || {
            let [(own, own_start), (its, its_start)] = [0, 1].map(|at| {
                let (start, end, items) = key[at];
                let blocks =
                    items.map_or(Some(Blocks::new(vec![(start, end)])), |(index, count)| {
                        let layout = self.layouts[index as usize];
                        layout.blocks.repeated(count, layout.extent)
                    });
                let blocks = blocks.unwrap_or_default();
                let offset = blocks.bounds().map_or(0, |(low, _)| start.saturating_sub(low));
                (blocks, offset)
            });
            let (start, end) = own.shared_with(&its, its_start.checked_sub(own_start)?)?;
            start.checked_add(own_start).zip(end.checked_add(own_start))
        };
        let (start, end) = (*self.comparisons.entry(key).or_insert_with(compare))?;
        start.checked_add(one.start).zip(end.checked_add(one.start))
    }
}
