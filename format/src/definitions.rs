//! The things that records and totals refer to by number. Numbers are local to one process.

use crate::limits;
use mpilens_bindings::{descriptor, descriptor::Shape, symbol::Binding};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type ModuleId = u32;
pub type SiteId = u32;
pub type BufferId = u32;
pub type RegionId = u32;
pub type FindingId = u32;
pub type CommunicatorId = u32;

/// A definition may be saved more than once, always with the same content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Definition {
    Module(ModuleId, Module),
    Site(SiteId, Site),
    Buffer(BufferId, Buffer),
    Region(RegionId, Region),
    Finding(FindingId, Finding),
    Communicator(CommunicatorId, Communicator),
}

/// The program, or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    /// Absolute. The bytes need not be UTF-8.
    pub path: Vec<u8>,
    /// Empty where the linker wrote none.
    pub build_id: Vec<u8>,
    /// The file's length and its time of change in seconds since 1970, or 0 if unknown.
    pub file_bytes: u64,
    pub modified: u64,
}

/// One routine reached by one stack, inside one region.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The C name, without the large-count `_c`.
    pub routine: String,
    pub binding: Binding,
    pub large_count: bool,
    pub region: Option<RegionId>,
    /// Innermost first, and never empty.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// `None` for code that no file holds.
    pub module: Option<ModuleId>,
    /// A return address, as the module's own headers count addresses. The call ends just before.
    pub address: u64,
}

/// A buffer argument in one shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer {
    /// The standard's name for the argument, such as `sendbuf`.
    pub argument: String,
    pub shape: BufferShape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BufferShape {
    /// A naked pointer, or a descriptor of unknown layout.
    Unknown,
    Described(Shape),
    /// Stands for all further shapes at a site that had too many.
    Others,
}

/// A region that the program marked. One name under two parents is two regions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    pub name: String,
    /// Always a lower number.
    pub parent: Option<RegionId>,
}

/// The first occurrence of a fault at a site. The totals count the occurrences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub site: SiteId,
    /// Such as `section-mistransfer`.
    pub name: String,
    pub buffer: Option<BufferId>,
    pub repaired: bool,
    /// What the check saw, under keys of its own.
    pub facts: Vec<(String, Fact)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Number(i64),
    Numbers(Vec<i64>),
    Text(String),
    Site(SiteId),
}

/// A communicator, or a window or file, which has the members of the one that made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// The same on all members, and different for every other communicator of the job.
    pub identity: u64,
    pub kind: CommunicatorKind,
    pub parent: Option<CommunicatorId>,
    /// How many were made from the same parent before it.
    pub ordinal: u64,
    /// The call that made it.
    pub site: Option<SiteId>,
    pub members: Members,
    /// The other side of an intercommunicator.
    pub remote: Option<Members>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CommunicatorKind {
    World,
    /// `MPI_COMM_SELF`.
    Alone,
    Made,
    Window,
    File,
    /// Made where the shim could not see it: its identity follows from its members alone.
    Unseen,
}

/// World ranks in the order of a group, as runs, so that a regular group is small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Members(pub Vec<MemberRun>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemberRun {
    /// `None` for processes of another job.
    pub first: Option<u32>,
    pub step: i32,
    pub count: u32,
}

impl MemberRun {
    #[inline]
    pub fn get(&self, index: u32) -> Option<u32> {
        (i64::from(self.first?) + i64::from(self.step) * i64::from(index)).try_into().ok()
    }
}

impl Members {
    pub fn len(&self) -> u64 {
        self.0.iter().map(|run| u64::from(run.count)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The world rank of member `index`, if there is one and it belongs to this job.
    pub fn get(&self, mut index: u32) -> Option<u32> {
        for run in &self.0 {
            match index.checked_sub(run.count) {
                Some(later) => index = later,
                None => return run.get(index),
            }
        }
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<u32>> {
        self.0.iter().flat_map(|run| (0..run.count).map(|index| run.get(index)))
    }

    fn is_within_limits(&self) -> bool {
        let ends_well = |run: &MemberRun| {
            let ends = [0, run.count.saturating_sub(1)];
            run.first.is_none() || ends.iter().all(|&end| run.get(end).is_some_and(is_rank))
        };
        self.len() <= limits::RANKS.into() && self.0.iter().all(ends_well)
    }
}

fn is_rank(rank: u32) -> bool {
    rank < limits::RANKS
}

impl FromIterator<Option<u32>> for Members {
    fn from_iter<I: IntoIterator<Item = Option<u32>>>(ranks: I) -> Self {
        let mut runs: Vec<MemberRun> = Vec::new();
        for rank in ranks {
            if let Some(run) = runs.last_mut() {
                if let (1, Some(first), Some(rank)) = (run.count, run.first, rank) {
                    run.step = rank.wrapping_sub(first) as i32;
                }
                if run.first.is_some() == rank.is_some() && run.get(run.count) == rank {
                    run.count += 1;
                    continue;
                }
            }
            runs.push(MemberRun { first: rank, step: 0, count: 1 });
        }
        Self(runs)
    }
}

/// All that a file defines. After damage, a number in use may have no definition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definitions {
    pub modules: BTreeMap<ModuleId, Module>,
    pub sites: BTreeMap<SiteId, Site>,
    pub buffers: BTreeMap<BufferId, Buffer>,
    pub regions: BTreeMap<RegionId, Region>,
    pub findings: BTreeMap<FindingId, Finding>,
    pub communicators: BTreeMap<CommunicatorId, Communicator>,
}

impl Definitions {
    pub fn add(&mut self, definition: Definition) {
        match definition {
            Definition::Module(id, module) => drop(self.modules.insert(id, module)),
            Definition::Site(id, site) => drop(self.sites.insert(id, site)),
            Definition::Buffer(id, buffer) => drop(self.buffers.insert(id, buffer)),
            Definition::Region(id, region) => drop(self.regions.insert(id, region)),
            Definition::Finding(id, finding) => drop(self.findings.insert(id, finding)),
            Definition::Communicator(id, made) => drop(self.communicators.insert(id, made)),
        }
    }
}

impl Definition {
    pub(crate) fn is_within_limits(&self) -> bool {
        let (id, is_sound) = match self {
            Self::Module(id, _) | Self::Finding(id, _) => (id, true),
            Self::Site(id, site) => (id, (1..=limits::STACK_DEPTH).contains(&site.stack.len())),
            Self::Buffer(id, Buffer { shape: BufferShape::Described(shape), .. }) => {
                (id, shape.dimensions.len() <= descriptor::MAX_RANK)
            }
            Self::Buffer(id, _) => (id, true),
            Self::Region(id, region) => (id, region.parent < Some(*id)),
            Self::Communicator(_, made) => {
                return made.members.is_within_limits()
                    && made.remote.as_ref().is_none_or(Members::is_within_limits);
            }
        };
        *id < limits::DEFINITIONS && is_sound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_groups_are_one_run_and_any_group_comes_back() {
        let every_other_backwards: Members = (0..1000).rev().step_by(2).map(Some).collect();
        assert_eq!(every_other_backwards.0.len(), 1);
        assert_eq!(every_other_backwards.get(499), Some(1));

        let ranks = [Some(4), Some(2), Some(0), None, None, Some(7), Some(1), Some(3)];
        let members: Members = ranks.into_iter().collect();
        assert_eq!(members.iter().collect::<Vec<_>>(), ranks);
        assert_eq!((members.get(5), members.get(8)), (Some(7), None));
    }
}
