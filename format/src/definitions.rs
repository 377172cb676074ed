//! The things that records and totals refer to by number. Numbers are local to one process.

use crate::{Access, AccessId, Layout, LayoutId, RecordedName, limits};
use minicbor::{Decode, Encode};
use mpilens_bindings::{descriptor, descriptor::Shape, symbol::Binding};
use std::collections::BTreeMap;

pub type ModuleId = u32;
pub type SiteId = u32;
pub type BufferId = u32;
pub type RegionId = u32;
pub type FindingId = u32;
pub type CommunicatorId = u32;
pub type StackId = u32;
pub type FileId = u32;
/// From 1.
pub type SignatureId = u32;

/// A definition may be saved more than once, always with the same content.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub enum Definition {
    #[n(0)]
    Module(#[n(0)] ModuleId, #[n(1)] Module),
    #[n(1)]
    Site(#[n(0)] SiteId, #[n(1)] Site),
    #[n(2)]
    Buffer(#[n(0)] BufferId, #[n(1)] Buffer),
    #[n(3)]
    Region(#[n(0)] RegionId, #[n(1)] Region),
    #[n(4)]
    Finding(#[n(0)] FindingId, #[n(1)] Finding),
    #[n(5)]
    Communicator(#[n(0)] CommunicatorId, #[n(1)] Communicator),
    #[n(6)]
    Signature(#[n(0)] SignatureId, #[n(1)] Signature),
    #[n(7)]
    Access(#[n(0)] AccessId, #[n(1)] Access),
    #[n(8)]
    Layout(#[n(0)] LayoutId, #[n(1)] Layout),
    #[n(9)]
    Stack(#[n(0)] StackId, #[n(1)] Stack),
    /// The name that the program gave `MPI_File_open`. It is empty for all names past a limit.
    #[n(10)]
    File(#[n(0)] FileId, #[n(1)] String),
    /// This process's sources and destinations in the communicator's topology.
    #[n(11)]
    Neighbours(#[n(0)] CommunicatorId, #[n(1)] Members),
}

/// The program, or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Module {
    /// Absolute. The bytes need not be UTF-8.
    #[cbor(n(0), with = "minicbor::bytes")]
    pub path: Vec<u8>,
    /// Empty where the linker wrote none.
    #[cbor(n(1), with = "minicbor::bytes")]
    pub build_id: Vec<u8>,
    /// The file's length and its time of change in seconds since 1970, or 0 if unknown.
    #[n(2)]
    pub file_bytes: u64,
    #[n(3)]
    pub modified: u64,
}

/// One routine reached by one stack, inside one region.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Site {
    /// The C name, without the large-count `_c`.
    #[n(0)]
    pub routine: String,
    #[n(1)]
    pub binding: Binding,
    #[n(2)]
    pub large_count: bool,
    #[n(3)]
    pub region: Option<RegionId>,
    /// Innermost first, and never empty.
    #[n(4)]
    pub stack: Vec<Frame>,
    /// In a call from Python, the script's frames, innermost first. `stack` then ends below them.
    #[cbor(n(5), default)]
    pub script: Vec<ScriptFrame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct ScriptFrame {
    #[n(0)]
    pub file: String,
    #[n(1)]
    pub function: String,
    #[n(2)]
    pub line: u32,
}

impl ScriptFrame {
    /// Whether the frame belongs to Python's importer or to mpi4py, and not to the user.
    pub fn is_plumbing(&self) -> bool {
        self.file.starts_with("<frozen ") || self.file.contains("/mpi4py/")
    }
}

/// Where a sample found a thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Stack {
    /// Innermost first, without those of MPI. Empty for all stacks past a limit.
    #[n(0)]
    pub frames: Vec<Frame>,
    /// Whether the first frame had called MPI.
    #[n(1)]
    pub is_in_mpi: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Frame {
    /// `None` for code that no file holds.
    #[n(0)]
    pub module: Option<ModuleId>,
    /// A return address, as an ELF virtual address in the module. The call ends just before it.
    #[n(1)]
    pub address: u64,
}

/// A buffer argument in one shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Buffer {
    /// The standard's name for the argument, such as `sendbuf`.
    #[n(0)]
    pub argument: String,
    #[n(1)]
    pub shape: BufferShape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[cbor(flat)]
pub enum BufferShape {
    /// A plain pointer, or a descriptor of unknown layout.
    #[n(0)]
    Unknown,
    #[n(1)]
    Described(#[n(0)] Shape),
    /// Stands for all further shapes at a site that had too many.
    #[n(2)]
    Others,
}

/// The predefined datatypes of a transfer, in order. The sequence repeats as far as its bytes go.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Signature(pub Vec<SignatureRun>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct SignatureRun {
    /// Such as `MPI_DOUBLE`.
    #[n(0)]
    pub datatype: String,
    /// Of one item.
    #[n(1)]
    pub bytes: u64,
    #[n(2)]
    pub count: u64,
}

/// A region that the program marked. One name under two parents is two regions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Region {
    #[n(0)]
    pub name: String,
    /// Always a lower number.
    #[n(1)]
    pub parent: Option<RegionId>,
}

/// The first occurrence of a fault at a site. The totals count the occurrences.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Finding {
    #[n(0)]
    pub site: SiteId,
    #[n(1)]
    pub name: RecordedName,
    #[n(2)]
    pub buffer: Option<BufferId>,
    #[n(3)]
    pub repaired: bool,
    /// What the check saw, under keys of its own.
    #[n(4)]
    pub facts: Vec<(String, Fact)>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub enum Fact {
    #[n(0)]
    Number(#[n(0)] i64),
    #[n(1)]
    Numbers(#[n(0)] Vec<i64>),
    #[n(2)]
    Text(#[n(0)] String),
    #[n(3)]
    Site(#[n(0)] SiteId),
}

/// A communicator, or a window or file, which has the members of the one that made it.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Communicator {
    /// The same on all members, and different for every other communicator of the job.
    #[n(0)]
    pub identity: u64,
    #[n(1)]
    pub kind: CommunicatorKind,
    #[n(2)]
    pub parent: Option<CommunicatorId>,
    /// How many were made from the same parent before it.
    #[n(3)]
    pub ordinal: u64,
    /// The call that made it.
    #[n(4)]
    pub site: Option<SiteId>,
    #[n(5)]
    pub members: Members,
    /// The other side of an intercommunicator.
    #[n(6)]
    pub remote: Option<Members>,
    /// What this process exposes in a window.
    #[n(7)]
    pub memory: Option<WindowMemory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct WindowMemory {
    /// `None` in a dynamic window.
    #[n(0)]
    pub bytes: Option<u64>,
    /// The bytes in which displacements count.
    #[n(1)]
    pub unit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum CommunicatorKind {
    #[n(0)]
    World,
    /// `MPI_COMM_SELF`.
    #[n(1)]
    Alone,
    #[n(2)]
    Made,
    #[n(3)]
    Window,
    #[n(4)]
    File,
    /// Made where the shim could not see it: its identity follows from its members alone.
    #[n(5)]
    Unseen,
}

/// World ranks in the order of a group, as runs, so that a regular group is small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Members(pub Vec<MemberRun>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct MemberRun {
    /// `None` for processes of another job.
    #[n(0)]
    pub first: Option<u32>,
    #[n(1)]
    pub step: i32,
    #[n(2)]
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

    pub(crate) fn is_within_limits(&self) -> bool {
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
    pub layouts: BTreeMap<LayoutId, Layout>,
    pub signatures: BTreeMap<SignatureId, Signature>,
    pub accesses: BTreeMap<AccessId, Access>,
    pub stacks: BTreeMap<StackId, Stack>,
    pub files: BTreeMap<FileId, String>,
    pub neighbours: BTreeMap<CommunicatorId, Members>,
}

impl Definitions {
    pub fn add(&mut self, definition: Definition) {
        match definition {
            Definition::Module(id, module) => drop(self.modules.insert(id, module)),
            Definition::Site(id, site) => drop(self.sites.insert(id, site)),
            Definition::Buffer(id, buffer) => drop(self.buffers.insert(id, buffer)),
            Definition::Region(id, region) => drop(self.regions.insert(id, region)),
            Definition::Layout(id, layout) => drop(self.layouts.insert(id, layout)),
            Definition::Finding(id, finding) => drop(self.findings.insert(id, finding)),
            Definition::Communicator(id, made) => drop(self.communicators.insert(id, made)),
            Definition::Stack(id, stack) => drop(self.stacks.insert(id, stack)),
            Definition::Neighbours(id, ranks) => drop(self.neighbours.insert(id, ranks)),
            Definition::File(id, name) => drop(self.files.insert(id, name)),
            Definition::Access(id, access) => drop(self.accesses.insert(id, access)),
            Definition::Signature(id, signature) => drop(self.signatures.insert(id, signature)),
        }
    }
}

impl Definition {
    pub(crate) fn is_within_limits(&self) -> bool {
        let (id, is_sound) = match self {
            Self::Module(id, _) | Self::Finding(id, _) | Self::Signature(id, _) => (id, true),
            Self::Access(id, _) | Self::File(id, _) => (id, true),
            Self::Neighbours(id, ranks) => (id, ranks.is_within_limits()),
            Self::Stack(id, stack) => (id, stack.frames.len() <= limits::STACK_DEPTH),
            Self::Site(id, site) => (
                id,
                (1..=limits::STACK_DEPTH).contains(&site.stack.len())
                    && site.script.len() <= limits::STACK_DEPTH,
            ),
            Self::Buffer(id, Buffer { shape: BufferShape::Described(shape), .. }) => {
                (id, shape.dimensions.len() <= descriptor::MAX_RANK)
            }
            Self::Buffer(id, _) => (id, true),
            Self::Layout(id, layout) => (id, layout.is_sound()),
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
