//! How one program fares on more and more ranks. The smallest run is the base.

use crate::{
    Analysis,
    efficiency::Efficiency,
    profile::{Profile, Site},
    symbols::Frame,
    views,
};
use std::collections::BTreeMap;

/// A line that loses less than this share of the largest run is not listed.
const NOTABLE_SHARE: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The whole problem stays the same.
    Strong,
    /// Each rank's part stays the same.
    Weak,
}

#[derive(Debug)]
pub struct Scaling<'a> {
    pub mode: Mode,
    /// The smallest first.
    pub sizes: Vec<Size<'a>>,
    /// The worst first.
    pub lines: Vec<Loss<&'a Site>>,
    pub procedures: Vec<Loss<&'a Frame>>,
    /// Sentences on why the runs may not be comparable.
    pub caveats: Vec<String>,
}

#[derive(Debug, serde::Serialize)]
pub struct Size<'a> {
    #[serde(skip)]
    analysis: &'a Analysis,
    pub ranks: u32,
    pub elapsed_seconds: f64,
    /// Work done in a second, as a multiple of the base's.
    pub speedup: f64,
    pub ideal_speedup: f64,
    /// The speed-up as a share of the ideal one.
    pub scaling_efficiency: f64,
    /// The base's time outside MPI for the same work, as a share of this run's.
    pub computation_scaling: Option<f64>,
    pub efficiency: Option<Efficiency>,
}

/// The time lost to poor scaling by a routine at one of the user's lines, or by a procedure.
#[derive(Debug)]
pub struct Loss<T> {
    pub place: T,
    /// For each size, the mean rank's time.
    pub seconds: Vec<f64>,
    /// That time in the largest run, beyond what perfect scaling from the base would leave.
    pub lost_seconds: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum NotComparable {
    #[error("two runs have {0} as their number of ranks: give one of each size, or use `diff`")]
    SameSize(u32),
    #[error("no time passed in the run of size {0}")]
    NoTime(u32),
}

impl<'a> Scaling<'a> {
    pub fn new(runs: &'a [Analysis], mode: Mode) -> Result<Self, NotComparable> {
        let ranks = |run: &Analysis| run.profile.job.world_size;
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_key(|run| ranks(run));
        if let Some(pair) = runs.windows(2).find(|pair| ranks(pair[0]) == ranks(pair[1])) {
            return Err(NotComparable::SameSize(ranks(pair[0])));
        }
        if let Some(run) = runs.iter().find(|run| run.profile.time().elapsed <= 0.0) {
            return Err(NotComparable::NoTime(ranks(run)));
        }
        let sizes = Vec::from_iter(runs.iter().map(|run| Size::of(run, runs[0], mode)));
        let lines = losses(&sizes, mode, |profile| {
            let all = views::lines(profile).into_iter().filter(|it| !it.site.starts_or_ends_mpi());
            all.map(|it| {
                ((&it.site.function, it.site.user_frame().label()), it.site, it.figures.seconds)
            })
            .collect()
        });
        // A run without samples would seem to have no computation.
        let is_sampled = |it: &Size| !it.analysis.profile.computation.stacks.is_empty();
        let procedures =
            losses(if sizes.iter().all(is_sampled) { &sizes } else { &[] }, mode, |profile| {
                let all = profile.procedures().into_iter();
                all.map(|it| (&profile.computation.procedures[it.procedure], it.frame, it.seconds))
                    .collect()
            });
        Ok(Self { mode, lines, procedures, caveats: caveats(&sizes), sizes })
    }
}

impl Mode {
    /// How many times sooner a run ends on `growth` times the ranks, if it scales perfectly.
    fn ideal_gain(self, growth: f64) -> f64 {
        if self == Self::Strong { growth } else { 1.0 }
    }
}

impl<'a> Size<'a> {
    fn of(analysis: &'a Analysis, base: &Analysis, mode: Mode) -> Self {
        let [ranks, base_ranks] = [analysis, base].map(|run| run.profile.job.world_size);
        let [elapsed, base_elapsed] = [analysis, base].map(|run| run.profile.time().elapsed);
        let growth = f64::from(ranks) / f64::from(base_ranks);
        let scaling_efficiency = base_elapsed / elapsed / mode.ideal_gain(growth);
        let efficiency = analysis.efficiencies.job;
        let both = base.efficiencies.job.zip(efficiency).filter(|(_, own)| own.parallel > 0.0);
        Self {
            analysis,
            ranks,
            elapsed_seconds: elapsed,
            speedup: scaling_efficiency * growth,
            ideal_speedup: growth,
            scaling_efficiency,
            computation_scaling: both
                .map(|(base, own)| scaling_efficiency * base.parallel / own.parallel),
            efficiency,
        }
    }
}

/// `times` lists the places of a run, each with a key that matches it across runs and its seconds
/// summed over ranks.
fn losses<'a, K: Ord, T>(
    sizes: &[Size<'a>],
    mode: Mode,
    times: impl Fn(&'a Profile) -> Vec<(K, T, f64)>,
) -> Vec<Loss<T>> {
    let Some(largest) = sizes.last() else { return Vec::new() };
    let mut losses = BTreeMap::new();
    for (index, size) in sizes.iter().enumerate() {
        let profile = &size.analysis.profile;
        for (key, place, seconds) in times(profile) {
            let new = || Loss { place, seconds: vec![0.0; sizes.len()], lost_seconds: 0.0 };
            losses.entry(key).or_insert_with(new).seconds[index] =
                seconds / profile.ranks.len() as f64;
        }
    }
    let mut losses = Vec::from_iter(losses.into_values());
    for loss in &mut losses {
        let ideal = loss.seconds[0] / mode.ideal_gain(largest.ideal_speedup);
        loss.lost_seconds = loss.seconds[sizes.len() - 1] - ideal;
    }
    losses.retain(|loss| loss.lost_seconds > NOTABLE_SHARE * largest.elapsed_seconds);
    losses.sort_by(|a, b| b.lost_seconds.total_cmp(&a.lost_seconds));
    losses
}

fn caveats(sizes: &[Size]) -> Vec<String> {
    let mut caveats = Vec::new();
    for Size { analysis: Analysis { profile, .. }, ranks, .. } in sizes {
        let base = &sizes[0].analysis.profile.job.program;
        let other =
            (profile.job.program != *base).then(|| format!("it ran another program than {base}"));
        let is_unfinished = profile.ranks.iter().any(|rank| !rank.complete);
        let unfinished = is_unfinished.then(|| "it did not finish MPI on every rank".to_owned());
        let warnings = profile.warnings.iter().map(ToString::to_string);
        let notes = other.into_iter().chain(unfinished).chain(warnings);
        let notes = notes.chain(profile.job.mention_of_others());
        caveats.extend(notes.map(|note| format!("run of size {ranks}: {note}")));
    }
    caveats
}
