//! `thread-level`: calls from a thread other than the main one, which the shim has recorded, and
//! calls that overlap in time under `MPI_THREAD_SERIALIZED`.

use super::{Description, Evidence, Finding, Name, Related};
use crate::{
    RankSet,
    matching::records::{Head, Index, Records},
    profile::{Profile, Rank, Site, SiteIndex},
};
use mpilens_bindings::table;
use mpilens_format::ThreadLevel;
use rayon::prelude::*;
use std::{collections::BTreeMap, sync::Arc};

/// A processor may read its cycle counter a little out of order.
const JITTER_SECONDS: f64 = 1e-6;

pub fn describe(evidence: &Evidence) -> Option<Description> {
    let (function, level) = (evidence.function, evidence.text("level")?);
    let words = Description::new(format!(
        "{function} is called from a second thread under {level}"
    ))
    .label("not on the thread that started MPI")
    .note("at this level the library need not protect its state, or know of other threads")
    .help(
        "ask MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE and check what it \
             provides, or call from the main thread",
    );
    Some(words)
}

pub fn must_take_turns(rank: &Rank) -> bool {
    rank.threads.len() > 1 && rank.thread_level == Some(ThreadLevel::Serialized)
}

pub fn add_overlaps(all_findings: &mut Vec<Finding>, profile: &Profile) {
    let is_serialized = |rank: &&Rank| {
        rank.selected
            && must_take_turns(rank)
            && !profile.sites_of(rank).any(|site| site.function == "MPI_Session_init")
    };
    let ranks = profile.ranks.par_iter().filter(is_serialized);
    let all: Vec<_> = ranks.map(|rank| (rank.rank(), overlaps(profile, rank))).collect();
    let mut findings: BTreeMap<SiteIndex, Finding> = BTreeMap::new();
    for (rank, overlaps) in all {
        for (site, (other, count)) in overlaps {
            let finding = findings.entry(site).or_insert_with(|| first(profile, rank, site, other));
            finding.ranks.insert(rank);
            finding.count += count;
        }
    }
    // Skip sites that the shim reported: the ranks of one job may have different thread levels.
    findings.retain(|&site, _| {
        !all_findings.iter().any(|it| (it.name, it.site) == (Name::ThreadLevel, site))
    });
    all_findings.extend(findings.into_values());
}

/// The sites that were called while another thread was inside MPI: the first such call, and how often.
fn overlaps(profile: &Profile, rank: &Rank) -> BTreeMap<SiteIndex, (SiteIndex, u64)> {
    let jitter = (JITTER_SECONDS / rank.seconds_per_tick) as u64;
    let is_bound = |site: &Site| {
        table::routine(&site.function).is_some_and(|routine| !routine.suits_any_thread())
    };
    let bound: Vec<bool> = profile.sites.iter().map(is_bound).collect();
    let (mut found, mut inside) = (BTreeMap::new(), None::<(Head, SiteIndex)>);
    // A callback may have switched coroutines, so that its call is open but not running.
    let mut has_nested_calls = false;
    let mut visit = |call: Head| {
        let Some(share) = rank.sites.get(call.site).filter(|it| bound[it.site]) else { return };
        // The times of a poll may be estimates, or cover the gaps in a run of them.
        let is_poll = profile.sites[share.site].operation.polls();
        let start = if is_poll { call.end } else { call.start };
        has_nested_calls |= !is_poll && call.start.saturating_add(jitter) < call.order;
        if let Some((other, its_site)) = inside
            && other.thread != call.thread
            && start.saturating_add(jitter) < other.end
            && other.start.saturating_add(jitter) < call.end
            && profile.selects_region(share.region)
        {
            found.entry(share.site).or_insert((its_site, 0)).1 += 1;
        }
        if !is_poll && inside.is_none_or(|(other, _)| call.end > other.end) {
            inside = Some((call, share.site));
        }
    };
    // A copy of the slots of running threads may show calls of different moments.
    let unreturned = rank.unreturned_records().filter(|_| !rank.last_seen);
    let mut unreturned = Vec::from_iter(unreturned.map(|(thread, call)| Head {
        thread,
        site: call.site,
        start: call.start,
        end: call.end.saturating_add(2 * jitter),
        ..Head::default()
    }));
    unreturned.sort_by_key(|call| std::cmp::Reverse(call.start));
    let index = rank.open().map(|run| Index::of(&run, rank.threads.len())).unwrap_or_default();
    let mut records = Records::new(Arc::new(index));
    loop {
        let next = records.next_order().unwrap_or(u64::MAX);
        match unreturned.pop_if(|call| call.start <= next) {
            Some(call) => visit(call),
            None if records.take(|call, _| visit(*call)).is_none() => break,
            None => {}
        }
    }
    if has_nested_calls { BTreeMap::new() } else { found }
}

fn first(profile: &Profile, rank: u32, site: SiteIndex, other: SiteIndex) -> Finding {
    let [own, its] = [site, other].map(|site| &profile.sites[site].function);
    let message =
        format!("{own} is called while another thread is in {its}, under MPI_THREAD_SERIALIZED");
    let words = Description::new(message)
        .label("a second thread enters MPI here")
        .note("at this level the library need not protect its state from concurrent calls")
        .help("ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or hold one lock around all MPI calls");
    let mut finding = Finding::new(Name::ThreadLevel, site, RankSet::default(), 0, words);
    finding.related.extend((other != site).then(|| Related {
        site: other,
        ranks: RankSet::from_iter([rank]),
        message: "the other thread is inside this call".to_owned(),
        excerpt: None,
    }));
    finding
}
