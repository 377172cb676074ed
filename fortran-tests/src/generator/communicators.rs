//! Communicators whose ranks are not the world's.

use super::Scene;
use super::code::{Arg, Variable, args};
use super::part::Part;

#[derive(Clone, Debug)]
pub(super) struct Comm {
    pub handle: Arg,
    /// World ranks in rank order: one group, or an intercommunicator's two.
    pub groups: Vec<Vec<usize>>,
}

impl Comm {
    pub fn is_inter(&self) -> bool {
        self.groups.len() == 2
    }

    pub fn members(&self) -> Vec<usize> {
        self.groups.concat()
    }

    pub fn group_of(&self, world_rank: usize) -> &[usize] {
        self.groups.iter().find(|group| group.contains(&world_rank)).expect("a member")
    }

    /// Those whom a member can name as peers.
    pub fn peers_of(&self, world_rank: usize) -> &[usize] {
        let is_remote = |group: &&Vec<usize>| !group.contains(&world_rank);
        self.groups.iter().find(is_remote).unwrap_or(&self.groups[0])
    }

    pub fn rank_of(&self, world_rank: usize) -> usize {
        self.group_of(world_rank).iter().position(|&rank| rank == world_rank).expect("a member")
    }
}

const INTRACOMMUNICATORS: [fn(&mut Part) -> Comm; 7] = [
    Part::split,
    Part::split_by_type,
    |part| part.subgroup("Comm_create"),
    |part| part.subgroup("Comm_create_group"),
    |part| part.derive_from(Part::split, Part::duplicate),
    |part| part.derive_from(Part::bridge, Part::merge),
    |part| part.topology(None).comm,
];

const INTERCOMMUNICATORS: [fn(&mut Part) -> Comm; 2] =
    [Part::bridge, |part| part.derive_from(Part::bridge, Part::duplicate)];

/// A message on each kind of communicator.
pub(super) fn scenes() -> Vec<Scene> {
    let makers = INTRACOMMUNICATORS.into_iter().chain(INTERCOMMUNICATORS);
    let scene = |make: fn(&mut Part) -> Comm| {
        Scene::alone(move |part| {
            let comm = make(part);
            part.exchange(&comm, "Waitall");
            part.free_comm(&comm);
        })
    };
    makers.map(scene).collect()
}

impl Part {
    /// The communicator that the part is given to use as its world.
    pub fn world(&self) -> Comm {
        Comm { handle: Arg::Element(Variable::Comm, 0), groups: vec![self.everyone()] }
    }

    /// One with at least two members.
    pub fn intracomm(&mut self) -> Comm {
        if self.one_in(4) { self.world() } else { self.kept_or_new(false) }
    }

    pub fn intercomm(&mut self) -> Comm {
        self.kept_or_new(true)
    }

    pub fn any_comm(&mut self) -> Comm {
        if self.one_in(4) { self.intercomm() } else { self.intracomm() }
    }

    pub fn free_comm(&mut self, comm: &Comm) {
        self.all_call(&comm.members(), "Comm_free", args![comm.handle.out()]);
    }

    pub fn barrier(&mut self, comm: &Comm) {
        self.all_call(&comm.members(), "Barrier", args![comm.handle]);
    }

    fn kept_or_new(&mut self, inter: bool) -> Comm {
        // Open MPI can deadlock, and MPICH abort, when threads make communicators at once.
        if self.routines[0].is_threaded {
            return self.world();
        }
        if let Some(at) = self.kept_comms.iter().position(|comm| comm.is_inter() == inter) {
            if !self.one_in(5) {
                return self.kept_comms[at].clone();
            }
            let old = self.kept_comms.remove(at);
            self.free_comm(&old);
        }
        let make = self.pick(if inter { &INTERCOMMUNICATORS[..] } else { &INTRACOMMUNICATORS[..] });
        let comm = make(self);
        self.kept_comms.push(comm.clone());
        comm
    }

    fn shuffled(&mut self) -> Vec<usize> {
        let mut ranks = self.everyone();
        self.rng.shuffle(&mut ranks);
        ranks
    }

    fn some_ranks(&mut self) -> Vec<usize> {
        let mut ranks = self.shuffled();
        ranks.truncate(self.rng.usize(2..=ranks.len()));
        ranks
    }

    fn derive_from(
        &mut self,
        make: fn(&mut Part) -> Comm,
        derive: fn(&mut Part, &Comm) -> Comm,
    ) -> Comm {
        let parent = make(self);
        let child = derive(self, &parent);
        self.free_comm(&parent);
        child
    }

    pub fn split(&mut self) -> Comm {
        let groups = vec![self.some_ranks()];
        Comm { handle: self.split_into(&groups), groups }
    }

    fn split_into(&mut self, groups: &[Vec<usize>]) -> Arg {
        let handle = self.fresh(Variable::Comm);
        for rank in self.everyone() {
            let place = groups.iter().enumerate().find_map(|(colour, group)| {
                Some((colour.into(), group.iter().position(|&member| member == rank)?))
            });
            let (colour, key): (Arg, _) = place.unwrap_or(("MPI_UNDEFINED".into(), 0));
            self.call(rank, "Comm_split", args![self.world().handle, colour, key, handle.out()]);
        }
        handle
    }

    fn split_by_type(&mut self) -> Comm {
        let (order, handle) = (self.shuffled(), self.fresh(Variable::Comm));
        for (key, &rank) in order.iter().enumerate() {
            let args = args![
                self.world().handle,
                "MPI_COMM_TYPE_SHARED",
                key,
                "MPI_INFO_NULL",
                handle.out()
            ];
            self.call(rank, "Comm_split_type", args);
        }
        Comm { handle, groups: vec![order] }
    }

    fn subgroup(&mut self, name: &str) -> Comm {
        let (members, parent) = (self.some_ranks(), self.world().handle);
        let [whole, part, handle] =
            [Variable::Group, Variable::Group, Variable::Comm].map(|v| self.fresh(v));
        let (callers, tag) = match name {
            "Comm_create" => (self.everyone(), vec![]),
            _ => (members.clone(), args![CONSTRUCTION_TAG]),
        };
        self.all_call(&callers, "Comm_group", args![parent, whole.out()]);
        let chosen = args![whole, members.len(), Arg::ints(members.clone()), part.out()];
        self.all_call(&callers, "Group_incl", chosen);
        self.all_call(&callers, name, [args![parent, part], tag, args![handle.out()]].concat());
        for group in [whole, part] {
            self.all_call(&callers, "Group_free", args![group.out()]);
        }
        Comm { handle, groups: vec![members] }
    }

    fn duplicate(&mut self, parent: &Comm) -> Comm {
        let (handle, members) = (self.fresh(Variable::Comm), parent.members());
        match self.rng.u8(..3) {
            0 => self.all_call(&members, "Comm_dup", args![parent.handle, handle.out()]),
            1 => {
                let args = args![parent.handle, "MPI_INFO_NULL", handle.out()];
                self.all_call(&members, "Comm_dup_with_info", args);
            }
            _ => {
                let request = self.requests(1);
                self.all_call(
                    &members,
                    "Comm_idup",
                    args![parent.handle, handle.out(), request.at(0)],
                );
                members.iter().for_each(|&rank| self.complete(rank, &request));
            }
        }
        Comm { handle, ..parent.clone() }
    }

    fn bridge(&mut self) -> Comm {
        let mut first = self.shuffled();
        let second = first.split_off(self.rng.usize(1..first.len()));
        let comm = Comm { handle: self.fresh(Variable::Comm), groups: vec![first, second] };
        let half = self.split_into(&comm.groups);
        for rank in comm.members() {
            let leader = comm.peers_of(rank)[0];
            let args =
                args![half, 0, self.world().handle, leader, CONSTRUCTION_TAG, comm.handle.out()];
            self.call(rank, "Intercomm_create", args);
            self.call(rank, "Comm_free", args![half.out()]);
        }
        comm
    }

    fn merge(&mut self, inter: &Comm) -> Comm {
        let handle = self.fresh(Variable::Comm);
        for (group, is_high) in inter.groups.iter().zip([false, true]) {
            self.all_call(
                group,
                "Intercomm_merge",
                args![inter.handle, Arg::Logical(is_high), handle.out()],
            );
        }
        Comm { handle, groups: vec![inter.members()] }
    }
}

/// A tag that no message uses.
const CONSTRUCTION_TAG: usize = 1000;
