//! `rma-conflict`: puts conflicting accesses, and those that leave their window, into words.

use super::{Description, Finding, Name, Related};
use crate::{
    RankSet,
    clocks::Clocks,
    one_sided::{self, Cause, Clash, EpochKind, Fault, Party},
    profile::{Profile, SiteIndex},
};
use mpilens_bindings::abi::Operator;
use std::collections::BTreeMap;

pub fn find(profile: &Profile, clocks: &Clocks) -> Vec<Finding> {
    let is_selected = |party: Party| {
        profile.rank(party.rank).is_some_and(|rank| rank.selected)
            && profile.selects_region(party.share.region)
    };
    let mut findings: BTreeMap<SiteIndex, Finding> = BTreeMap::new();
    one_sided::find(profile, clocks, &mut |fault| {
        let other =
            if let Cause::Conflict { other, .. } = fault.cause { Some(other) } else { None };
        if is_selected(fault.party) || other.is_some_and(is_selected) {
            let site = fault.party.share.site;
            let finding = findings.entry(site).or_insert_with(|| first(profile, &fault));
            finding.ranks.insert(fault.party.rank);
            if let Some(other) = other.filter(|other| other.share.site == site) {
                finding.ranks.insert(other.rank);
            }
            finding.count += 1;
        }
    });
    findings.into_values().collect()
}

fn first(profile: &Profile, fault: &Fault) -> Finding {
    let &Fault { party: Party { rank, share }, target, bytes: (start, end), cause } = fault;
    let function = |site: SiteIndex| &profile.sites[site].function;
    let (own, bytes) = (function(share.site), format!("bytes {start} to {}", end - 1));
    let (words, related) = match cause {
        Cause::Conflict { other, clash, epoch } => {
            let its = function(other.share.site);
            let who = match other.rank == rank {
                true => format!("{own} and an earlier {its} of rank {rank}"),
                false => format!("{own} of rank {rank} and {its} of rank {}", other.rank),
            };
            let words = Description::new(format!("{who} conflict in the window of rank {target}"))
                .label(format!("rank {rank} accesses {bytes} of rank {target}"))
                .note(why(clash))
                .note(unordered(epoch, other.rank == rank))
                .help(remedy(clash, epoch, other.rank == rank));
            let message = format!("rank {} accesses the same bytes", other.rank);
            (words, Some((other.share.site, other.rank, message)))
        }
        Cause::OutsideWindow { window_bytes, unit, displacement, maker } => {
            let message = format!(
                "{own} of rank {rank} accesses {bytes} of the window of rank {target}, which has \
                 {window_bytes}"
            );
            let words = Description::new(message)
                .label("leaves the window")
                .note(format!(
                    "the displacement is {displacement}, and the target counts it in units of \
                     {unit} bytes"
                ))
                .help("lower the displacement or the target count, or make the window larger");
            let message = format!("rank {target} exposes {window_bytes} bytes");
            (words, maker.map(|maker| (maker.site, target, message)))
        }
    };
    let mut finding = Finding::new(Name::RmaConflict, share.site, RankSet::default(), 0, words);
    finding.related.extend(related.filter(|it| it.0 != share.site).map(|(site, rank, message)| {
        Related { site, ranks: RankSet::from_iter([rank]), message, excerpt: None }
    }));
    finding
}

fn why(clash: Clash) -> String {
    match clash {
        Clash::NotAtomic => "one of them writes, so the outcome is undefined".to_owned(),
        Clash::Types([own, its]) => {
            format!("accumulates are atomic only with one datatype, and these use {own} and {its}")
        }
        Clash::Alignment(bytes) => {
            format!("their {bytes}-byte elements overlap in part, so they are not atomic")
        }
        Clash::Operators(operators) => {
            let [own, its] = operators
                .map(|it| Operator::predefined(it).and_then(Operator::name).unwrap_or("?"));
            format!("accumulates are atomic only with one operator, and these use {own} and {its}")
        }
    }
}

fn unordered(epoch: EpochKind, is_own: bool) -> &'static str {
    match epoch {
        EpochKind::Fence => "both lie between the same two fences, where nothing orders accesses",
        EpochKind::Exposure => "both lie between the target's MPI_Win_post and its MPI_Win_wait",
        EpochKind::Lock if is_own => "no flush or unlock completes the first before the second",
        EpochKind::Lock => {
            "neither holds an exclusive lock, and no message or collective follows the end of one \
             and precedes the other"
        }
    }
}

fn remedy(clash: Clash, epoch: EpochKind, is_own: bool) -> &'static str {
    match (clash, epoch) {
        (Clash::Types(_) | Clash::Alignment(_) | Clash::Operators(_), _) => {
            "give both the same elements, datatype and operator, or synchronise between them"
        }
        (_, EpochKind::Fence) => "put a fence between them, or make both accumulates",
        (_, EpochKind::Exposure) => "give each its own exposure epoch, or make both accumulates",
        (_, EpochKind::Lock) if is_own => "call MPI_Win_flush between them",
        (_, EpochKind::Lock) => {
            "take MPI_LOCK_EXCLUSIVE, or flush the first and then tell the other rank"
        }
    }
}
