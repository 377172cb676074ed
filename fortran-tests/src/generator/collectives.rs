//! Scenes of one collective call.

use super::code::{Arg, Width, args};
use super::communicators::Comm;
use super::datatypes::Datatype;
use super::faults::Fault;
use super::part::Part;
use super::requests::Mode;
use super::{Scene, has_mpi_4};
use crate::Mpi;

const BLOCKWISE: [&str; 9] = [
    "Gather",
    "Gatherv",
    "Scatter",
    "Scatterv",
    "Allgather",
    "Allgatherv",
    "Alltoall",
    "Alltoallv",
    "Alltoallw",
];
const REDUCTIONS: [&str; 6] =
    ["Reduce", "Allreduce", "Reduce_scatter", "Reduce_scatter_block", "Scan", "Exscan"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Plain,
    InPlace,
    Intercommunicator,
}

pub(super) fn scenes(mpi: Mpi) -> Vec<Scene> {
    let mut scenes = vec![];
    for mode in Mode::ALL.into_iter().filter(|&mode| mode != Mode::Persistent || has_mpi_4(mpi)) {
        for name in ["Barrier", "Bcast"].into_iter().chain(BLOCKWISE).chain(REDUCTIONS) {
            let has_in_place = !matches!(name, "Barrier" | "Bcast");
            let settings = [
                Some(Setting::Plain),
                has_in_place.then_some(Setting::InPlace),
                (!matches!(name, "Scan" | "Exscan")).then_some(Setting::Intercommunicator),
            ];
            for setting in settings.into_iter().flatten() {
                scenes.push(Scene::new(move |part| part.collective(name, mode, setting)));
            }
        }
        for name in &BLOCKWISE[4..] {
            scenes.push(Scene::alone(move |part| part.neighbourhood(name, mode)));
        }
    }
    scenes
}

/// What all ranks agree on. Ranks are world ranks.
pub(super) struct Collective {
    pub name: &'static str,
    pub mode: Mode,
    pub comm: Comm,
    pub root: Option<usize>,
    pub in_place: bool,
    pub datatype: Datatype,
    /// How many items each rank has for each other rank.
    pub items: Vec<Vec<usize>>,
}

/// One rank's arguments up to the root, and its bytes each way.
pub(super) type Share = (Vec<Arg>, usize, usize);

impl Collective {
    pub fn is_root(&self, rank: usize) -> bool {
        self.root == Some(rank)
    }

    /// Whether `rank` is in the group that the root addresses: any rank of an intracommunicator, or
    /// the remote group of an intercommunicator.
    pub fn is_leaf(&self, rank: usize) -> bool {
        self.root.is_none_or(|root| self.comm.peers_of(root).contains(&rank))
    }

    fn root_argument(&self, rank: usize) -> Option<Arg> {
        self.root.map(|root| match rank {
            _ if self.is_leaf(rank) => self.comm.rank_of(root).into(),
            _ if self.is_root(rank) => "MPI_ROOT".into(),
            _ => "MPI_PROC_NULL".into(),
        })
    }

    fn bytes_if(&self, moves: bool, count: usize) -> usize {
        if moves { self.datatype.bytes(count) } else { 0 }
    }
}

impl Part {
    fn collective(&mut self, name: &'static str, mode: Mode, setting: Setting) {
        let is_inter = setting == Setting::Intercommunicator;
        let crashes = setting == Setting::InPlace
            && matches!(
                (name, mode),
                ("Alltoall", Mode::Nonblocking) | ("Allgatherv", Mode::Persistent)
            )
            && self.suffers(Fault::InPlaceWithRequest);
        if crashes || self.breaks(name, mode, is_inter) {
            return;
        }
        let comm = if is_inter { self.intercomm() } else { self.intracomm() };
        let is_rooted =
            matches!(name.trim_end_matches('v'), "Bcast" | "Gather" | "Scatter" | "Reduce");
        let root = is_rooted.then(|| self.pick(&comm.members()));
        let plan = self.plan(name, mode, comm, root, setting == Setting::InPlace);
        self.play_collective(&plan, name, |part, rank| match name {
            "Barrier" => (vec![], 0, 0),
            "Bcast" => part.broadcast(&plan, rank),
            _ if REDUCTIONS.contains(&name) => part.reduction(&plan, rank),
            _ => part.blockwise(&plan, rank),
        });
    }

    pub fn breaks(&self, name: &str, mode: Mode, is_inter: bool) -> bool {
        let has_counts = name.ends_with(['v', 'w']) || name == "Reduce_scatter";
        has_counts && mode != Mode::Blocking && self.suffers(Fault::CountsOutliveCall)
            || name == "Bcast" && is_inter && self.suffers(Fault::BroadcastBystander)
            || name == "Alltoallw" && is_inter && self.suffers(Fault::TypesOfRemoteGroup)
    }

    pub fn plan(
        &mut self,
        name: &'static str,
        mode: Mode,
        comm: Comm,
        root: Option<usize>,
        in_place: bool,
    ) -> Collective {
        let is_at_risk = match name {
            _ if mode == Mode::Blocking => false,
            "Bcast" => comm.is_inter() && self.suffers(Fault::DerivedTypesBetweenGroups),
            "Alltoallw" => {
                self.suffers(Fault::DerivedTypesOutliveCall)
                    || in_place && self.suffers(Fault::MixedTypesInPlace)
            }
            _ => false,
        };
        let datatype = if REDUCTIONS.contains(&name) || is_at_risk {
            self.predefined()
        } else {
            self.datatype()
        };
        let (ranks, base) = (self.routines.len(), self.rng.usize(1..5));
        let items = |from: usize, to: usize| match name {
            "Gatherv" | "Allgatherv" => (base + from) % 4,
            "Scatterv" | "Reduce_scatter" => (base + to) % 4,
            "Alltoallv" | "Alltoallw" if in_place => (base + from + to) % 4,
            "Alltoallv" | "Alltoallw" => (base + from + 2 * to) % 5,
            _ => base,
        };
        let items = (0..ranks).map(|from| (0..ranks).map(|to| items(from, to)).collect()).collect();
        Collective { name, mode, comm, root, in_place, datatype, items }
    }

    pub fn play_collective(
        &mut self,
        plan: &Collective,
        name: &str,
        share: impl Fn(&mut Part, usize) -> Share,
    ) {
        let mode = plan.mode;
        let (request, mut rounds) = (self.requests(1), self.rounds(mode));
        let is_at_risk = name == "Scatter" || name == "Allgather" && !plan.datatype.is_predefined();
        if is_at_risk && self.suffers(Fault::Restarts) {
            rounds = rounds.min(1);
        }
        self.completes_simply = mode == Mode::Persistent && self.suffers(Fault::RarerCompletions);
        for rank in plan.comm.members() {
            let (mut args, sent, received) = share(self, rank);
            args.extend(plan.root_argument(rank));
            args.push(plan.comm.handle.clone());
            args.extend((mode == Mode::Persistent).then(|| "MPI_INFO_NULL".into()));
            args.extend((mode != Mode::Blocking).then(|| request.at(0)));
            let call =
                self.call(rank, &mode.name(name), args).moves(rounds * sent, rounds * received);
            if let Some(root) = plan.root.filter(|_| plan.is_leaf(rank) || plan.is_root(rank)) {
                // Making a persistent collective is itself collective.
                (0..rounds + usize::from(mode == Mode::Persistent))
                    .for_each(|_| _ = call.with(root, None));
            }
            self.drive(rank, mode, &request, rounds);
        }
    }

    fn broadcast(&mut self, plan: &Collective, rank: usize) -> Share {
        let count = plan.items[0][0];
        let args =
            args![self.buffer(&plan.datatype, count), Arg::count(count), plan.datatype.handle];
        let receives = plan.is_leaf(rank) && !plan.is_root(rank);
        (args, plan.bytes_if(plan.is_root(rank), count), plan.bytes_if(receives, count))
    }

    fn reduction(&mut self, plan: &Collective, rank: usize) -> Share {
        let (count, group, place) =
            (plan.items[0][0], plan.comm.group_of(rank), plan.comm.rank_of(rank));
        // The two groups of an intercommunicator must scatter the same total.
        let even =
            if plan.comm.is_inter() { count * plan.comm.peers_of(rank).len() } else { count };
        let (counts, whole, own) = match plan.name {
            "Reduce_scatter" => {
                let share =
                    |&to: &usize| if plan.comm.is_inter() { even } else { plan.items[0][to] };
                let counts: Vec<_> = group.iter().map(share).collect();
                (Arg::Numbers(Width::Count, counts.clone()), counts.iter().sum(), counts[place])
            }
            "Reduce_scatter_block" => (Arg::count(even), even * group.len(), even),
            _ => (Arg::count(count), count, count),
        };
        let has_result = plan.root.is_none() || plan.is_root(rank);
        let from = match plan.in_place && has_result {
            true => "MPI_IN_PLACE".into(),
            false => self.buffer(&plan.datatype, whole),
        };
        let into = self.buffer(&plan.datatype, if plan.in_place { whole } else { own });
        let receives = has_result && !(plan.name == "Exscan" && place == 0);
        let args = args![from, into, counts, plan.datatype.handle, "MPI_SUM"];
        (args, plan.bytes_if(plan.is_leaf(rank), whole), plan.bytes_if(receives, own))
    }
}
