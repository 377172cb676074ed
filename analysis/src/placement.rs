//! Finds the ranks that were ready to run and had no core, and says why.

use crate::{
    RankSet,
    profile::{Profile, Rank, WarningKind},
    units,
};
use mpilens_bindings::library::{Family, Release};
use mpilens_format::Task;
use std::collections::{BTreeMap, BTreeSet};

/// A rank is starved if a thread waited for a core for this share of the run, and for this long.
const LEAST_SHARE: f64 = 0.2;
const LEAST_SECONDS: f64 = 0.1;
/// A thread that was running or runnable for less than this share of the run needs no own core.
const BUSY_SHARE: f64 = 0.25;
/// No host has more.
const MAX_CORES: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crowding {
    /// Some cores are shared by more ranks than there are cores.
    Ranks,
    /// Some cores are shared by more busy threads than there are cores.
    Threads,
    /// The ranks had enough cores, so other processes ran there.
    Others,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub crowding: Crowding,
    pub ranks: RankSet,
    /// The longest that one of them waited for a core.
    pub seconds: f64,
    /// What happened, and how to fix it. Lower case, and without a full stop.
    pub problem: String,
    pub remedy: String,
}

impl Placement {
    pub(crate) fn of(profile: &Profile) -> Vec<Self> {
        // The ranks of one host that have the same cores.
        let mut crowds = BTreeMap::<(&str, BTreeSet<u32>), Vec<&Rank>>::new();
        for rank in profile.ranks.iter().filter(|rank| !rank.tasks.is_empty()) {
            let cores = rank.allowed_cores().collect();
            crowds.entry((&rank.header.host, cores)).or_default().push(rank);
        }
        let mut found = BTreeMap::<Crowding, Self>::new();
        for ((_, cores), ranks) in crowds {
            let is_busy = |rank: &Rank, it: &Task| {
                (it.running_ns as f64 + it.runnable_ns as f64) * 1e-9
                    > BUSY_SHARE * rank.elapsed_seconds
            };
            let busy = |rank: &&Rank| rank.tasks.iter().filter(|it| is_busy(rank, it)).count();
            let (busy_ranks, threads) = (
                ranks.iter().filter(|it| busy(it) > 0).count(),
                ranks.iter().map(busy).sum::<usize>(),
            );
            let on = match cores.first().filter(|_| cores.len() == 1) {
                Some(core) => format!("core {core}"),
                None => units::plural(cores.len() as u64, "core"),
            };
            let (crowding, why) = if busy_ranks > cores.len() {
                (Crowding::Ranks, format!("{busy_ranks} ranks share {on}"))
            } else if threads > cores.len() {
                (Crowding::Threads, format!("{threads} threads share {on}"))
            } else {
                (Crowding::Others, "other processes use the same cores".to_owned())
            };
            for rank in ranks.into_iter().filter(|rank| rank.selected) {
                let seconds = rank.runnable_seconds();
                if seconds < LEAST_SECONDS.max(LEAST_SHARE * rank.elapsed_seconds) {
                    continue;
                }
                let placement = found.entry(crowding).or_insert_with(|| {
                    let (ranks, seconds, problem) = Default::default();
                    Self { crowding, ranks, seconds, problem, remedy: remedy(profile, crowding) }
                });
                placement.ranks.insert(rank.rank());
                if seconds > placement.seconds {
                    let share = units::percent((seconds / rank.elapsed_seconds).min(1.0));
                    placement.seconds = seconds;
                    placement.problem =
                        format!("kept from a core for up to {share} of the run, since {why}");
                }
            }
        }
        let mut found = Vec::from_iter(found.into_values());
        found.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        found
    }

    /// What enough cores would take off the run. A rank may have lacked a core only while it waited
    /// for another, so the run stays at least as long as any rank's own work.
    pub(crate) fn saving(&self, profile: &Profile) -> f64 {
        let work = profile.ranks.iter().map(|it| it.useful_seconds() - it.runnable_seconds());
        self.seconds.min(profile.time().elapsed - work.fold(0.0, f64::max))
    }

    pub(crate) fn warn(&self, profile: &mut Profile) {
        let text = format!("{}: {}", self.problem, self.remedy);
        self.ranks.iter().for_each(|rank| profile.warn(WarningKind::Placement, Some(rank), &text));
    }
}

impl Rank {
    pub fn allowed_cores(&self) -> impl Iterator<Item = u32> {
        self.cores.iter().take(MAX_CORES).flatten()
    }

    /// The longest that one of its threads was ready to run and had no core.
    pub fn runnable_seconds(&self) -> f64 {
        self.tasks.iter().map(|task| task.runnable_ns).max().unwrap_or(0) as f64 * 1e-9
    }
}

fn remedy(profile: &Profile, crowding: Crowding) -> String {
    let (for_ranks, for_threads) = match Release::parse(&profile.job.library).map(|it| it.family) {
        Some(Family::OpenMpi) => {
            ("mpirun --map-by core --bind-to core", "mpirun --map-by slot:PE=N")
        }
        Some(Family::Intel) => ("I_MPI_PIN_DOMAIN=core", "I_MPI_PIN_DOMAIN=omp"),
        _ => ("mpiexec -bind-to core", "mpiexec -bind-to core:N"),
    };
    match crowding {
        Crowding::Ranks => format!(
            "start no more ranks than there are cores, and give each its own with {for_ranks} or srun --cpu-bind=cores"
        ),
        Crowding::Threads => format!(
            "give each rank as many cores as it has threads, with {for_threads} or srun --cpus-per-task=N"
        ),
        Crowding::Others => "ask for whole nodes, as with srun --exclusive".to_owned(),
    }
}
