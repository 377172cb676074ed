//! Says why a late rank was late: what it ran more of than the others, or that it did not run.

use crate::{
    clocks::Clocks,
    profile::{ProcedureIndex, Profile, Rank, SiteIndex},
    waits::{Activity, Culprit},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Records are reread for only this many culprits. The rest use samples from the whole run.
const READ_AGAIN: usize = 8;
const SHOWN: usize = 5;
/// A smaller share of a cause is within the error of sampling.
const LEAST_SHARE: f64 = 0.02;
/// A state is the verdict if it accounts for this share of the lateness.
const MOSTLY: f64 = 0.5;

#[derive(Clone, Debug, Default)]
pub struct Reasons {
    /// `None` if nothing accounts for most of the lateness, or the run does not tell.
    pub state: Option<State>,
    /// By index in [`Culprit::causes`], each most first.
    pub code: Vec<Vec<Excess>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Computing,
    /// Ready to run, with no core.
    Runnable,
    /// Outside MPI, as in reading or writing a file.
    Sleeping,
}

/// What a rank spent in one procedure beyond the mean of the other ranks.
#[derive(Clone, Copy, Debug)]
pub struct Excess {
    /// The procedure at its costliest line: an index in
    /// [`Computation::frames`](crate::profile::Computation::frames).
    pub frame: usize,
    pub seconds: f64,
}

/// Seconds, by procedure and frame.
type Lines = FxHashMap<(ProcedureIndex, u32), f64>;

pub(crate) fn of(profile: &Profile, clocks: &Clocks, culprits: &[Culprit]) -> Vec<Reasons> {
    let computation = &profile.computation;
    let mut of_all = vec![0.0; computation.procedures.len()];
    for rank in profile.ranks.iter().filter(|_| !culprits.is_empty()) {
        computation.of_rank(rank).for_each(|(procedure, _, seconds)| of_all[procedure] += seconds);
    }
    let others = profile.ranks.len().saturating_sub(1).max(1) as f64;
    let all_runnable: f64 = profile.ranks.iter().map(Rank::runnable_seconds).sum();
    let of_culprit = |(index, culprit): (usize, &Culprit)| {
        let Some(position) = profile.position(culprit.rank) else {
            return Reasons { state: None, code: vec![Vec::new(); culprit.causes.len()] };
        };
        let rank = &profile.ranks[position];
        let own = computation.by_procedure(rank);
        let excess = |procedure| {
            own.get(&procedure)
                .map_or(0.0, |own: &f64| (own - (of_all[procedure] - own) / others).max(0.0))
        };
        let mut whole = Lines::default();
        computation
            .of_rank(rank)
            .for_each(|(it, frame, seconds)| *whole.entry((it, frame)).or_default() += seconds);
        let stretches = (index < READ_AGAIN && !own.is_empty())
            .then(|| by_stretch(profile, clocks, position))
            .flatten();
        let code = culprit.causes.iter().map(|cause| {
            let lines = match (cause.activity, &stretches) {
                (Activity::Inside(_), _) => None,
                (Activity::Between(after, before), Some(known)) if !cause.is_estimate => {
                    known.get(&(after, before))
                }
                _ => Some(&whole),
            };
            let late = culprit.late_seconds * cause.seconds / culprit.seconds;
            lines.map(|it| ranked(it, late, |it| excess(it) / own[&it])).unwrap_or_default()
        });
        let code = Vec::from_iter(code);
        let runnable = rank.runnable_seconds();
        // Discount the time that the main thread slept waiting for a busier thread.
        let longest = rank.tasks.iter().map(|it| it.running_ns).max().unwrap_or(0);
        let asleep = rank
            .tasks
            .first()
            .map_or(0, |it| it.sleeping_ns().saturating_sub(longest - it.running_ns));
        let states = [
            (State::Computing, code.iter().flatten().map(|it| it.seconds).sum()),
            (State::Runnable, runnable - (all_runnable - runnable) / others),
            // Some libraries sleep while they wait.
            (State::Sleeping, asleep as f64 * 1e-9 - rank.mpi_seconds),
        ];
        let state =
            states.into_iter().find(|&(_, seconds)| seconds > MOSTLY * culprit.late_seconds);
        Reasons { state: state.map(|(state, _)| state), code }
    };
    culprits.par_iter().enumerate().map(of_culprit).collect()
}

/// `excess_share` is the part of a procedure's time that is excess. No sum exceeds `late`.
fn ranked(lines: &Lines, late: f64, excess_share: impl Fn(ProcedureIndex) -> f64) -> Vec<Excess> {
    let mut lines = Vec::from_iter(
        lines.iter().map(|(&(procedure, frame), &seconds)| (procedure, frame, seconds)),
    );
    lines.sort_by(|a, b| a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)).then(a.1.cmp(&b.1)));
    let mut all = Vec::from_iter(lines.chunk_by(|a, b| a.0 == b.0).map(|lines| Excess {
        frame: lines[0].1 as usize,
        seconds: excess_share(lines[0].0) * lines.iter().map(|it| it.2).sum::<f64>(),
    }));
    let scale = (late / all.iter().map(|it| it.seconds).sum::<f64>()).min(1.0);
    all.iter_mut().for_each(|it| it.seconds *= scale);
    all.retain(|it| it.seconds > LEAST_SHARE * late);
    all.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    all.truncate(SHOWN);
    all
}

/// The samples of all the rank's threads, by the two communicating calls that they lie between.
fn by_stretch(
    profile: &Profile,
    clocks: &Clocks,
    position: usize,
) -> Option<FxHashMap<(SiteIndex, SiteIndex), Lines>> {
    let (rank, clock) = (&profile.ranks[position], clocks.of(position));
    let samples = rank.open().ok()?.samples().ok()?;
    let origin = clock.nanoseconds(rank.header.started.ticks);
    let count_before = |ticks| {
        let microseconds = (clock.nanoseconds(ticks) - origin).max(0) as u64 / 1000;
        samples.partition_point(|sample| sample.microseconds < microseconds)
    };
    let (mut stretches, mut last) = (FxHashMap::<_, Lines>::default(), FxHashMap::default());
    let is_local = Vec::from_iter(profile.sites.iter().map(|site| site.is_local()));
    let read = rank.read_calls(|thread, share, call| {
        if call.polls.is_some() || (is_local[share.site] && call.transfers.is_empty()) {
            return;
        }
        let Some((after, end)) = last.insert(thread, (share.site, call.end)) else { return };
        for sample in samples.get(count_before(end)..count_before(call.start)).unwrap_or_default() {
            let stack =
                rank.samples.get(sample.stack).map(|it| &profile.computation.stacks[it.0 as usize]);
            if let Some((procedure, stack)) = stack.and_then(|it| Some((it.procedure?, it))) {
                let lines = stretches.entry((after, share.site)).or_default();
                *lines.entry((procedure, stack.frames[0])).or_default() += rank.sample_seconds;
            }
        }
    });
    read.ok().map(|()| stretches)
}
