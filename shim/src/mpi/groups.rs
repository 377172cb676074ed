//! Asks the library who belongs to a communicator, in world ranks.

use super::{
    Library, library, pmpi,
    translation::{self, Search},
};
use crate::sys::memory;
use mpilens_bindings::{abi::Abi, library::Family};
use mpilens_format::{MemberRun, Members};
use parking_lot::Mutex;

/// What can name the whole job: `MPI_COMM_WORLD` once it exists, or else an open session.
static WORLD: Mutex<World> = Mutex::new(World { has_communicator: false, sessions: Vec::new() });

struct World {
    has_communicator: bool,
    sessions: Vec<usize>,
}

pub fn set_world_communicator(exists: bool) {
    WORLD.lock().has_communicator = exists;
}

pub fn has_world_communicator() -> bool {
    WORLD.lock().has_communicator
}

pub fn set_session(session: usize, is_open: bool) {
    let sessions = &mut WORLD.lock().sessions;
    sessions.retain(|&known| known != session);
    sessions.extend(is_open.then_some(session));
}

/// A group that is freed when dropped.
pub struct Group(usize);

impl Group {
    fn from(fill: impl FnOnce(*mut usize) -> Option<()>) -> Option<Self> {
        let mut handle = 0;
        fill(&raw mut handle).map(|()| Self(handle))
    }

    pub fn world(library: &Library) -> Option<Self> {
        let world = WORLD.lock();
        let (has_communicator, session) = (world.has_communicator, world.sessions.first().copied());
        drop(world);
        if has_communicator {
            return Self::local(library.comm_world);
        }
        let name = c"mpi://WORLD".as_ptr();
        let session = session?;
        // SAFETY: the session is open, and every library has this process set.
        Self::from(|group| unsafe { pmpi!(ok Group_from_session_pset(session, name, group)) })
    }

    /// `communicator` must be valid.
    pub fn local(communicator: usize) -> Option<Self> {
        // SAFETY: by this function's contract.
        Self::from(|group| unsafe { pmpi!(ok Comm_group(communicator, group)) })
    }

    /// `None` unless the valid `communicator` is an intercommunicator.
    pub fn remote(communicator: usize) -> Option<Self> {
        let mut is_inter = 0i32;
        // SAFETY: by this function's contract.
        unsafe { pmpi!(ok Comm_test_inter(communicator, &raw mut is_inter)) }
            .filter(|()| is_inter != 0)?;
        // SAFETY: it is an intercommunicator.
        Self::from(|group| unsafe { pmpi!(ok Comm_remote_group(communicator, group)) })
    }

    pub fn size(&self) -> Option<u32> {
        let mut size = 0i32;
        // SAFETY: the group is ours.
        unsafe { pmpi!(ok Group_size(self.0, &raw mut size)) }?;
        size.try_into().ok()
    }

    /// This process's rank in the group.
    pub fn rank(&self) -> Option<u32> {
        let mut rank = 0i32;
        // SAFETY: the group is ours.
        unsafe { pmpi!(ok Group_rank(self.0, &raw mut rank)) }?;
        rank.try_into().ok()
    }

    pub fn members(&self, world: &Self) -> Option<Members> {
        let size = self.size()?;
        if self.0 == world.0 {
            return Some((0..size).map(Some).collect());
        }
        // At worst each member is a run of its own, here and in the copy that is saved.
        memory::afford(2 * size as usize * size_of::<MemberRun>())?;
        let translated = if library().is_some_and(searches_linearly) {
            translation::world_ranks(InWorld { group: self, world }, size, world.size()?)?
        } else {
            let mut ranks = memory::filled(size as usize, 0)?;
            let mut translated = memory::filled(size as usize, 0)?;
            ranks.iter_mut().zip(0..).for_each(|(place, rank)| *place = rank);
            self.translate(&ranks, world, &mut translated)?;
            translated
        };
        Some(translated.into_iter().map(|rank| rank.try_into().ok()).collect())
    }

    /// `handle` is the program's, and must be valid.
    pub fn members_of(library: &Library, handle: usize) -> Option<Members> {
        std::mem::ManuallyDrop::new(Self(handle)).members(&Self::world(library)?)
    }

    /// `ranks` must be valid. Those that `other` lacks become negative.
    fn translate(&self, ranks: &[i32], other: &Self, translated: &mut [i32]) -> Option<()> {
        let (from, to) = (ranks.as_ptr(), translated[..ranks.len()].as_mut_ptr());
        // SAFETY: both groups are ours, and both arrays have the length that is given.
        unsafe { pmpi!(ok Group_translate_ranks(self.0, ranks.len(), from, other.0, to)) }
    }

    fn rank_in(&self, rank: i32, other: &Self) -> Option<Option<i32>> {
        let mut translated = [0];
        self.translate(&[rank], other, &mut translated)?;
        Some(Some(translated[0]).filter(|&rank| rank >= 0))
    }
}

/// MPICH computes a world rank at once, and takes time for the whole world to make a subgroup.
fn searches_linearly(library: &Library) -> bool {
    library.abi == Abi::OpenMpi || library.release.is_some_and(|it| it.family == Family::OpenMpi)
}

struct InWorld<'a> {
    group: &'a Group,
    world: &'a Group,
}

impl Search for InWorld<'_> {
    fn among(&mut self, member: i32, candidates: &[i32]) -> Option<Option<i32>> {
        let (world, count, ranks) = (self.world.0, candidates.len(), candidates.as_ptr());
        // SAFETY: the group is ours, and the ranks are valid and distinct.
        let few = Group::from(|few| unsafe { pmpi!(ok Group_incl(world, count, ranks, few)) })?;
        Some(self.group.rank_in(member, &few)?.and_then(|it| candidates.get(it as usize).copied()))
    }

    /// Follows Open MPI's `ompi_group_t` and `opal_proc_t`, as built without debugging. The kernel
    /// does the reading, so another layout gives a wrong rank or none.
    fn likely(&mut self, member: i32) -> Option<i64> {
        const PROCESSES_OFFSET: usize = 32;
        const NAME_OFFSET: usize = 40;
        let read =
            |base: u64, offset: usize| memory::peek((base as usize).wrapping_add(offset)).ok();
        let processes = read(self.group.0 as u64, PROCESSES_OFFSET)?;
        let process = read(processes, member as usize * size_of::<usize>())?;
        // A process that this one has not talked to has its name in place of its address.
        let name = if process & 1 == 1 { process } else { read(process, NAME_OFFSET)? };
        Some((name >> 32) as i64)
    }

    fn anywhere(&mut self, member: i32) -> Option<Option<i32>> {
        self.group.rank_in(member, self.world)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: the group is ours.
        unsafe { pmpi!(ok Group_free(&raw mut self.0)) };
    }
}

/// Members with an index, so that finding one is quick however irregular they are.
pub struct Roster {
    pub members: Members,
    /// For each run, how many members come before its end.
    ends: Vec<u32>,
}

impl Roster {
    pub fn new(members: Members) -> Self {
        let ends = members.0.iter().scan(0, |before, run| {
            *before += run.count;
            Some(*before)
        });
        Self { ends: ends.collect(), members }
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.ends.last().copied().unwrap_or(0)
    }

    #[inline]
    pub fn world_rank(&self, rank: u32) -> Option<u32> {
        let index = self.ends.partition_point(|&end| end <= rank);
        let run = self.members.0.get(index)?;
        run.get(rank + run.count - self.ends[index])
    }
}
