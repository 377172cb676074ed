//! How long the run would have taken if something had cost nothing, and its critical path.
//!
//! The recorded calls are played again under several [`Scenario`]s at once. Computation keeps its
//! length, every message keeps its receive, and a call ends once its partners have joined it.

mod path;
mod scenario;
mod simulation;
mod track;

pub use path::Stretch;

use crate::{
    Progress,
    clocks::Clocks,
    matching::{Observer, Replay},
    profile::{Profile, RegionIndex, SiteIndex},
    views,
    waits::{Culprit, Waits},
};
use scenario::{SLOTS, Scenario};
use simulation::Simulation;

/// The first pass replays this many of the most costly lines, and gives its other slots to ranks.
const LINES: usize = 4;
/// A second pass is made only for the sake of this many leading culprits.
const LEADING_CULPRITS: usize = 3;
/// A replay tells nothing if more than this share of the run is unknown.
const MOST_UNKNOWN: f64 = 0.01;

/// How much sooner the job would end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saving {
    pub seconds: f64,
    /// Whether it was worked out from totals, and not by a replay.
    pub is_estimate: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Predictions {
    /// The saving if each rank's excess were shared evenly, by index in [`Waits::culprits`]. `None`
    /// for culprits that got no slot in the replay.
    pub culprits: Vec<Option<Saving>>,
    /// The sites of a line, and the seconds saved if its calls returned at once.
    pub lines: Vec<(Vec<SiteIndex>, f64)>,
    /// In the order of time. Empty without a replay.
    pub critical_path: Vec<Stretch>,
    /// By position, on a network without latency and of unlimited bandwidth.
    pub(crate) ideal: Option<Vec<IdealRank>>,
}

#[derive(Clone, Debug)]
pub(crate) struct IdealRank {
    pub elapsed: f64,
    /// The seconds in the calls made directly in each region. All of them are waiting.
    pub waiting: Vec<(RegionIndex, f64)>,
}

/// Listens to the pass that finds the waits, so that most runs need no other.
pub(crate) struct Predictor<'a> {
    profile: &'a Profile,
    clocks: &'a Clocks,
    /// `None` where threads communicate side by side: how they wait for each other is not recorded.
    first: Option<Simulation<'a>>,
}

impl<'a> Predictor<'a> {
    pub fn new(profile: &'a Profile, clocks: &'a Clocks) -> Self {
        let lines = views::lines(profile).into_iter().filter(|it| !it.site.starts_or_ends_mpi());
        // Culprits are not known yet, but they are nearly always the ranks that compute most.
        let mut busiest = Vec::from_iter(0..profile.ranks.len());
        let useful = |&position: &usize| profile.ranks[position].useful_seconds();
        busiest.sort_by(|a, b| useful(b).total_cmp(&useful(a)));
        let scenarios = std::iter::once(Scenario::IdealNetwork)
            .chain(lines.take(LINES).map(|line| Scenario::FreeLine(line.sites)))
            .chain(busiest.into_iter().map(Scenario::FreeRank));
        let applies = profile.has_whole_totals()
            && profile.ranks.iter().all(|rank| rank.communicating_threads == 1);
        let first = applies.then(|| Simulation::new(profile, clocks, scenarios));
        Self { profile, clocks, first }
    }

    pub fn observer(&mut self) -> Option<&mut dyn Observer> {
        self.first.as_mut().map(|first| first as &mut dyn Observer)
    }

    pub fn conclude(self, waits: &Waits, progress: Progress) -> Predictions {
        let Self { profile, clocks, first } = self;
        let whole: f64 = profile.selected_ranks().map(|rank| rank.thread_seconds()).sum();
        let is_known = waits.unbroken_share >= 1.0 - MOST_UNKNOWN
            && waits.total.unmatched + waits.unreturned <= MOST_UNKNOWN * whole;
        // When the excess work is spread over all ranks, the culprit still does its share.
        let shared = |excess: f64| excess * (1.0 - 1.0 / f64::from(profile.job.world_size));
        let Some(mut simulation) = first.filter(|_| is_known) else {
            let estimate =
                |it: &Culprit| Some(Saving { seconds: shared(it.lead_seconds), is_estimate: true });
            let culprits = waits.culprits.iter().map(estimate).collect();
            return Predictions { culprits, ..Predictions::default() };
        };
        let mut predictions = Predictions {
            culprits: Vec::new(),
            lines: simulation.line_savings(),
            critical_path: simulation.critical_path(),
            ideal: Some(simulation.ideal_ranks()),
        };

        let freed = |it: &Culprit| profile.position(it.rank).map(Scenario::FreeRank);
        let mut leading = waits.culprits.iter().take(LEADING_CULPRITS).filter_map(freed);
        if leading.any(|scenario| simulation.saving(&scenario).is_none()) {
            let scenarios = waits.culprits.iter().take(SLOTS).filter_map(freed);
            simulation = Simulation::new(profile, clocks, scenarios);
            simulation.play(Replay::new(profile, clocks, "Predicting savings", progress));
        }
        // Making a rank free saves its lead over the next slowest rank, which is its excess.
        let saving = |culprit: &Culprit| {
            let excess = simulation.saving(&freed(culprit)?)?.min(culprit.late_seconds);
            Some(Saving { seconds: shared(excess), is_estimate: false })
        };
        predictions.culprits = waits.culprits.iter().map(saving).collect();
        predictions
    }
}
