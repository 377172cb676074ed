//! The page's culprits, procedures, sampled stacks and threads.

use super::sites::{Shown, Tables};
use crate::report::text::{Page, procedure_name};
use mpilens_analysis::{
    Analysis,
    profile::{Profile, SiteIndex},
    waits::Activity,
};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

/// How many procedures the page lists, longest first.
const PROCEDURES: usize = 200;
const STACKS: usize = 2_000;
const THREADS: usize = 2_000;

pub fn culprits<'a>(analysis: &'a Analysis, shown: &Shown, tables: &mut Tables<'a>) -> Vec<Value> {
    let Analysis { profile, waits, predictions, reasons, .. } = analysis;
    let text = Page::new(analysis, None);
    let all = waits.culprits.iter().zip(&predictions.culprits).zip(reasons);
    let rows = all.enumerate().map(|(index, ((culprit, saving), reasons))| {
        let causes = culprit.causes.iter().zip(&reasons.code).map(|(cause, code)| {
            let mention = |site: SiteIndex| json!({"function": profile.sites[site].function, "site": shown.position(site)});
            let (calls, wraps) = match cause.activity {
                Activity::Between(after, before) => (vec![mention(after), mention(before)], wraps(profile, after, before)),
                Activity::Inside(site) => (vec![mention(site)], false),
                Activity::Unrecorded => (Vec::new(), false),
            };
            let frames = &profile.computation.frames;
            let code = code.iter().map(|it| json!([tables.code(profile, &frames[it.frame]), it.seconds]));
            json!({"seconds": cause.seconds, "calls": calls, "wraps": wraps, "code": Vec::from_iter(code)})
        });
        json!({
            "rank": culprit.rank,
            "seconds": culprit.seconds,
            "savingSeconds": saving.map(|saving| saving.seconds),
            "isEstimate": saving.is_some_and(|saving| saving.is_estimate),
            "state": reasons.state,
            "cause": text.worst_delay(index),
            "causes": Vec::from_iter(causes),
        })
    });
    rows.collect()
}

/// Whether `before` is no later in the source than `after`, in the procedure where their stacks
/// diverge, as when a loop wraps around.
fn wraps(profile: &Profile, after: SiteIndex, before: SiteIndex) -> bool {
    let [one, other] = [after, before].map(|site| profile.sites[site].stack.iter().rev());
    match one.zip(other).find(|(a, b)| (&a.procedure, a.line) != (&b.procedure, b.line)) {
        Some((a, b)) => {
            (&a.procedure, &a.file) == (&b.procedure, &b.file)
                && b.line.is_some()
                && b.line < a.line
        }
        None => after == before,
    }
}

pub fn procedures<'a>(profile: &'a Profile, tables: &mut Tables<'a>) -> Vec<Value> {
    let rows = profile.procedures().into_iter().take(PROCEDURES).map(|it| {
        json!({
            "name": procedure_name(it.frame),
            "frame": tables.code(profile, it.frame),
            "seconds": it.seconds,
            "least": it.least,
            "most": it.most.1,
            "rank": it.most.0,
        })
    });
    rows.collect()
}

/// Each sampled stack's seconds and frames, innermost first. The shortest stacks are summed in one
/// entry without frames.
pub fn stacks<'a>(profile: &'a Profile, tables: &mut Tables<'a>) -> Vec<(f64, Vec<usize>)> {
    let (computation, mut sums) = (&profile.computation, FxHashMap::<&[u32], f64>::default());
    for &(index, seconds) in profile.selected_ranks().flat_map(|rank| rank.samples.values()) {
        let frames = &computation.stacks[index as usize].frames;
        if !frames.is_empty() {
            *sums.entry(frames).or_default() += f64::from(seconds);
        }
    }
    let mut all = Vec::from_iter(sums);
    all.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    let rest: f64 = all.iter().skip(STACKS).map(|(_, seconds)| seconds).sum();
    let longest = all.into_iter().take(STACKS).map(|(frames, seconds)| {
        (seconds, frames.iter().map(|&it| tables.frame(&computation.frames[it as usize])).collect())
    });
    longest.chain((rest > 0.0).then_some((rest, Vec::new()))).collect()
}

/// The threads that waited longest for a core.
pub fn threads(profile: &Profile) -> Vec<Value> {
    let mut all = Vec::from_iter(profile.thread_rows());
    all.sort_by(|a, b| {
        b.1.runnable_seconds.unwrap_or(0.0).total_cmp(&a.1.runnable_seconds.unwrap_or(0.0))
    });
    all.into_iter().take(THREADS).map(|(rank, row)| json!([rank, row])).collect()
}
