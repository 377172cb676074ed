//! The communicators, windows and files in use.
//!
//! All members give one the same identity without a message between them: they make
//! communicators in the same order, so each can hash the parent, the count so far and the members.

use super::{
    Dimension, Handle, HandleKind, Library, Neighbours, Unseen,
    groups::{Group, Roster},
    registry::Registry,
};
use crate::trace::Hint;
use crate::{sys::memory, trace::definitions};
use mpilens_bindings::abi::Constants;
use mpilens_format::{
    self as format, CommunicatorId, CommunicatorKind, Digest, MemberRun, Members, SiteId,
    WindowMemory,
    calls::{Partner, Peer},
};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

/// A handle that is here is valid.
static KNOWN: Registry<Communicator> = Registry::new();
/// For each set of members and tag, how many communicators they have made without a common parent.
static MADE_FROM_GROUPS: Mutex<FxHashMap<u64, u64>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// The neighbours of later communicators are not saved, since a program may make any number.
const MAX_WITH_NEIGHBOURS: CommunicatorId = 1 << 12;

static NEXT_ID: AtomicU32 = AtomicU32::new(0);

pub struct Communicator {
    pub id: CommunicatorId,
    pub handle: Handle,
    /// Itself, with no peer.
    partner: Partner,
    /// The first run of its peers, in which most ranks are found.
    first_peers: (u32, i32, u32),
    constants: &'static Constants,
    identity: u64,
    origin: Origin,
    pub membership: Arc<Membership>,
    /// The program never makes two collective calls on one communicator at once.
    collectives: AtomicU64,
    children: AtomicU64,
    /// For digests. 0 where not every member is sure to count the same calls.
    pub weight: u64,
    neighbours: OnceLock<Option<Neighbours>>,
    grid: OnceLock<Option<Vec<Dimension>>>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub kind: CommunicatorKind,
    /// The parent's number and identity, and how many it had made before.
    pub parent: Option<(CommunicatorId, u64, u64)>,
    pub site: Option<SiteId>,
    /// Without a parent, a hash of the tag that tells it from others of the same members.
    pub tag: u64,
    pub memory: Option<WindowMemory>,
}

pub struct Membership {
    pub local: Roster,
    pub remote: Option<Roster>,
    /// This process's rank in `local`.
    pub rank: u32,
    /// The same on both sides of an intercommunicator.
    hash: u64,
}

impl Membership {
    fn new(local: Members, remote: Option<Members>, rank: u32) -> Arc<Self> {
        let hash = hash(&local).wrapping_add(remote.as_ref().map_or(0, hash));
        Arc::new(Self { local: Roster::new(local), remote: remote.map(Roster::new), rank, hash })
    }

    /// `communicator` must be a valid C handle.
    pub fn ask(library: &Library, communicator: usize) -> Option<Arc<Self>> {
        let (world, local) = (Group::world(library)?, Group::local(communicator)?);
        let remote = Group::remote(communicator).and_then(|remote| remote.members(&world));
        Some(Self::new(local.members(&world)?, remote, local.rank()?))
    }

    /// Those whom a rank argument names.
    #[inline]
    pub fn peers(&self) -> &Roster {
        self.remote.as_ref().unwrap_or(&self.local)
    }

    #[inline(never)]
    pub fn peer(&self, rank: i32) -> Peer {
        let world_rank = rank.try_into().ok().and_then(|rank| self.peers().world_rank(rank));
        world_rank.map_or(Peer::Outside, Peer::Rank)
    }
}

impl Communicator {
    #[inline(always)]
    pub fn partner(&self, peer: Peer) -> Partner {
        self.partner.with(peer)
    }

    /// The process that a rank argument names.
    #[inline(always)]
    pub fn partner_at(&self, rank: i32) -> Partner {
        let (first, step, count) = self.first_peers;
        if (rank as u32) < count {
            self.partner(Peer::Rank(first.wrapping_add_signed(step.wrapping_mul(rank))))
        } else if rank == self.constants.proc_null {
            self.partner(Peer::Null)
        } else {
            self.other_partner(rank)
        }
    }

    #[cold]
    #[inline(never)]
    fn other_partner(&self, rank: i32) -> Partner {
        let membership = &self.membership;
        self.partner(match rank {
            _ if rank == self.constants.any_source => Peer::Any,
            _ if rank == self.constants.root && membership.remote.is_some() => {
                membership.local.world_rank(membership.rank).map_or(Peer::Outside, Peer::Rank)
            }
            _ => membership.peer(rank),
        })
    }

    /// Numbers a collective call.
    #[inline]
    pub fn begin_collective(&self) -> u64 {
        let ordinal = self.collectives.load(Relaxed);
        self.collectives.store(ordinal + 1, Relaxed);
        ordinal
    }

    /// A call that fails on one member alone must not put it out of step.
    pub fn take_back_collective(&self) {
        self.collectives.fetch_sub(1, Relaxed);
    }

    /// Counts a call that makes communicators from this one, whether or not this process gets one.
    pub fn next_child(&self) -> (CommunicatorId, u64, u64) {
        (self.id, self.identity, self.children.fetch_add(1, Relaxed))
    }

    /// Only during a call that was given this communicator. `None` without a topology.
    pub fn neighbours(&self, library: &Library) -> Option<&Neighbours> {
        let handle = self.handle.to_c(HandleKind::Communicator);
        let ask = || {
            let found = Neighbours::ask(library, handle, self.membership.rank)?;
            if self.id < MAX_WITH_NEIGHBOURS {
                let ranks = found.ranks.iter().filter_map(|&it| self.partner_at(it).rank());
                let ranks = std::collections::BTreeSet::from_iter(ranks).into_iter().map(Some);
                definitions::add(format::Definition::Neighbours(self.id, ranks.collect()));
            }
            Some(found)
        };
        self.neighbours.get_or_init(ask).as_ref()
    }

    /// Likewise. `None` without a Cartesian topology.
    pub fn grid(&self, library: &Library) -> Option<&[Dimension]> {
        let handle = self.handle.to_c(HandleKind::Communicator);
        self.grid.get_or_init(|| Dimension::ask_all(library, handle)).as_deref()
    }

    pub fn definition(&self) -> format::Communicator {
        format::Communicator {
            identity: self.identity,
            kind: self.origin.kind,
            parent: self.origin.parent.map(|(id, ..)| id),
            ordinal: self.origin.parent.map_or(0, |(.., ordinal)| ordinal),
            site: self.origin.site,
            members: self.membership.local.members.clone(),
            remote: self.membership.remote.as_ref().map(|remote| remote.members.clone()),
            memory: self.origin.memory,
        }
    }
}

pub fn learn_predefined(library: &Library, world_rank: u32, world_size: u32) {
    for (handle, kind, first, count, rank) in [
        (library.comm_world, CommunicatorKind::World, 0, world_size, world_rank),
        (library.comm_self, CommunicatorKind::Alone, world_rank, 1, 0),
    ] {
        let members = Members(vec![MemberRun { first: Some(first), step: 1, count }]);
        let handle = Handle::of_c(HandleKind::Communicator, handle);
        add(
            library,
            handle,
            Origin { kind, parent: None, site: None, tag: 0, memory: None },
            Membership::new(members, None, rank),
        );
    }
}

/// `handle` is a C handle that a call has just made.
pub fn add(
    library: &Library,
    handle: Handle,
    origin: Origin,
    membership: Arc<Membership>,
) -> Option<&'static Communicator> {
    let lineage = match (origin.parent, origin.kind) {
        (Some((_, parent, ordinal)), _) => (parent, ordinal),
        (None, CommunicatorKind::Made) => {
            let (key, mut counts) = (membership.hash ^ origin.tag, MADE_FROM_GROUPS.lock());
            let count = memory::with_capacity_for_one(&mut counts).map_or(0, |counts| {
                *counts.entry(key).and_modify(|count| *count += 1).or_insert(1)
            });
            (origin.tag, count)
        }
        (None, _) => (0, 0),
    };
    let id = NEXT_ID.fetch_add(1, Relaxed);
    let first_run = membership.peers().members.0.first();
    let is_within_job = membership.local.members.0.iter().all(|run| run.first.is_some());
    let is_digested =
        is_within_job && membership.remote.is_none() && origin.kind != CommunicatorKind::Unseen;
    let communicator = Communicator {
        id,
        weight: if is_digested {
            Digest::weight(membership.rank, membership.local.size())
        } else {
            0
        },
        handle,
        partner: Partner::new(Some(id), Peer::None),
        first_peers: first_run
            .and_then(|run| Some((run.first?, run.step, run.count)))
            .unwrap_or_default(),
        constants: library.constants,
        identity: hash(&(origin.kind, lineage, membership.hash)),
        origin,
        membership,
        collectives: AtomicU64::new(0),
        children: AtomicU64::new(0),
        neighbours: OnceLock::new(),
        grid: OnceLock::new(),
    };
    definitions::add_communicator(id, communicator.definition());
    KNOWN.insert_unless(handle, communicator, |old, new| {
        // Where two threads have come upon it at once, one of them may be using the old one.
        let keeps_old = origin.kind == CommunicatorKind::Unseen;
        definitions::forget_communicator(if keeps_old { new.id } else { old.id });
        keeps_old
    })
}

pub fn find(
    library: &Library,
    handle: Handle,
    kind: HandleKind,
    unseen: Unseen,
) -> Option<&'static Communicator> {
    find_near(library, (handle, &Hint::default()), kind, unseen)
}

#[inline(always)]
pub fn find_near(
    library: &Library,
    (handle, hint): (Handle, &Hint),
    kind: HandleKind,
    unseen: Unseen,
) -> Option<&'static Communicator> {
    let may_ask = unseen == Unseen::Ask && kind == HandleKind::Communicator;
    KNOWN.get_near(handle, kind, hint).or_else(|| may_ask.then(|| learn(library, handle))?)
}

#[cold]
fn learn(library: &Library, handle: Handle) -> Option<&'static Communicator> {
    let kind = HandleKind::Communicator;
    let valid =
        Some(handle.to_c(kind)).filter(|&it| library.abi.may_be_handle(it, library.comm_null))?;
    let origin =
        Origin { kind: CommunicatorKind::Unseen, parent: None, site: None, tag: 0, memory: None };
    add(library, Handle::of_c(kind, valid), origin, Membership::ask(library, valid)?)
}

/// Before the call that frees it: another thread may be given its Fortran handle before that returns.
pub fn expect_free(handle: Handle) {
    KNOWN.forget_fortran_handle(handle);
}

/// Forgets one that has been freed, unless another thread has been given its handle meanwhile.
pub fn forget(handle: Handle, id: CommunicatorId) {
    definitions::forget_communicator(id);
    KNOWN.remove_if(handle, |current| current.id == id);
}

pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
