//! Who has not reached the collectives that others are in, and who called something else.

use super::{
    Awaiting, LASTING, Problem, State, Version,
    part::{Part, is_blocking},
    snapshot::Snapshot,
};
use crate::{
    RankSet,
    profile::{Profile, Rank, Recording, SiteIndex, SiteShare},
};
use mpilens_bindings::operation::{Collective, Operation};
use mpilens_format::calls::{Record, Stage};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{collections::BTreeMap, fs::File};

/// A collective that moves no more than this for each member ends at once when all have entered.
const BRIEF_BYTES: u64 = 64 << 10;

/// A communicator's identity, and an ordinal on it.
type Instance = (u64, u64);

/// A site and a root.
type Called = (SiteIndex, Option<u32>);

/// A collective that some thread is inside.
struct Open {
    /// Indices of snapshots.
    inside: Vec<usize>,
    members: RankSet,
    has_outsiders: bool,
    /// By world rank: the members that are inside it or have been.
    calls: BTreeMap<u32, Called>,
}

/// Says on whom the threads in collectives and in `MPI_Finalize` wait.
pub fn find_absentees(profile: &Profile, snapshots: &mut [Snapshot]) -> Vec<Problem> {
    await_finalize(profile, snapshots);
    let mut open = open_collectives(profile, snapshots);
    add_calls_from_records(profile, &mut open);

    let mut problems = Vec::new();
    for ((_, ordinal), open) in open {
        let calls = versions(profile, &open);
        for version in &calls {
            let is_inside = |&index: &usize| {
                version.ranks.contains(profile.ranks[snapshots[index].position].rank())
            };
            let inside: Vec<usize> = open.inside.iter().copied().filter(is_inside).collect();
            if !inside.is_empty() {
                let awaiting = absentees(profile, &open, version);
                let may_be_moving = awaiting.as_ref().is_some_and(|absent| {
                    let mut members = absent.ranks.iter().filter_map(|it| profile.rank(it));
                    !is_brief(profile, version.site)
                        && members.all(|member| may_have_come(profile, member, version.site))
                });
                for index in inside {
                    snapshots[index].awaiting = awaiting.clone();
                    snapshots[index].is_moving = may_be_moving;
                }
            }
        }
        let lasting = open.inside.iter().map(|&it| &snapshots[it]).find(|it| it.seconds >= LASTING);
        if let (Some(communicator), 2..) = (lasting.and_then(|it| it.communicator), calls.len()) {
            problems.push(Problem::DifferentCollectives { communicator, ordinal, calls });
        }
    }
    problems
}

fn await_finalize(profile: &Profile, snapshots: &mut [Snapshot]) {
    let has_come =
        |it: &&Snapshot| matches!(it.part, Part::Finalize) || it.state == State::Finished;
    let come: RankSet =
        snapshots.iter().filter(has_come).map(|it| profile.ranks[it.position].rank()).collect();
    let absent: RankSet =
        profile.ranks.iter().map(Rank::rank).filter(|&rank| !come.contains(rank)).collect();
    let awaiting = (!absent.is_empty()).then(|| Awaiting::each_of(absent));
    for seen in snapshots.iter_mut().filter(|seen| matches!(seen.part, Part::Finalize)) {
        seen.awaiting = awaiting.clone();
    }
}

fn open_collectives(profile: &Profile, snapshots: &[Snapshot]) -> BTreeMap<Instance, Open> {
    let mut all = BTreeMap::new();
    for (index, seen) in snapshots.iter().enumerate() {
        if let Part::Collective { site, ordinal, root, members, remote } = &seen.part
            && let Some(communicator) = seen.communicator
        {
            let members = || members.iter().chain(remote.iter().flat_map(|remote| remote.iter()));
            let open = all.entry((communicator.identity, *ordinal)).or_insert_with(|| Open {
                inside: Vec::new(),
                members: members().flatten().collect(),
                has_outsiders: members().any(|member| member.is_none()),
                calls: BTreeMap::new(),
            });
            open.inside.push(index);
            open.calls.insert(profile.ranks[seen.position].rank(), (*site, *root));
        }
    }
    all
}

/// Adds the members that have already left, since most collectives let some leave early.
fn add_calls_from_records(profile: &Profile, all: &mut BTreeMap<Instance, Open>) {
    let mut sought: FxHashMap<u32, FxHashSet<Instance>> = FxHashMap::default();
    for (&instance, open) in &*all {
        for member in open.members.iter().filter(|member| !open.calls.contains_key(member)) {
            sought.entry(member).or_default().insert(instance);
        }
    }
    let search = |(member, sought)| Some((member, recorded_calls(profile, member, sought)?));
    for (member, calls) in sought.into_par_iter().filter_map(search).collect::<Vec<_>>() {
        for (instance, called) in calls {
            all.entry(instance).and_modify(|open| _ = open.calls.insert(member, called));
        }
    }
}

/// Reads from the end of the file, and stops once it has gone back past all that are sought.
fn recorded_calls(
    profile: &Profile,
    member: u32,
    mut sought: FxHashSet<Instance>,
) -> Option<Vec<(Instance, Called)>> {
    let rank = profile.rank(member)?;
    let (run, file) = (rank.open().ok()?, File::open(&rank.path).ok()?);
    let mut found = Vec::new();
    for block in run.call_blocks.iter().rev() {
        let Ok(Some(mut decoder)) = block.load(&file) else { continue };
        let mut lowest: FxHashMap<u64, u64> = FxHashMap::default();
        while let Ok(Some(record)) = decoder.next_record() {
            let Record::Call(call) = record else { continue };
            for part in call.transfers.iter().filter(|it| it.kind.is_collective()) {
                let made = part.communicator.and_then(|id| run.definitions.communicators.get(&id));
                let Some((made, share)) = made.zip(rank.sites.get(part.site)) else { continue };
                let is_entry = matches!(part.stage, Stage::Whole | Stage::Posted);
                if is_entry && sought.contains(&(made.identity, part.ordinal)) {
                    let root = part.peer.rank().filter(|_| made.remote.is_none());
                    found.push(((made.identity, part.ordinal), (share.site, root)));
                }
                if part.stage == Stage::Whole {
                    lowest.entry(made.identity).or_insert(part.ordinal);
                }
            }
        }
        if rank.threads.len() <= 1 {
            sought.retain(|(identity, ordinal)| lowest.get(identity).is_none_or(|it| it > ordinal));
        }
        if sought.is_empty() {
            break;
        }
    }
    Some(found)
}

/// The members, by the routine that they called and its root.
fn versions(profile: &Profile, open: &Open) -> Vec<Version> {
    let mut versions: BTreeMap<_, Version> = BTreeMap::new();
    for (&rank, &(site, root)) in &open.calls {
        let new = || Version { site, root, ranks: RankSet::default() };
        versions
            .entry((&profile.sites[site].function, root))
            .or_insert_with(new)
            .ranks
            .insert(rank);
    }
    let mut versions: Vec<_> = versions.into_values().collect();
    versions.sort_by(|a, b| a.ranks.cmp(&b.ranks));
    versions
}

/// The members that have not made the same call as `version`.
fn absentees(profile: &Profile, open: &Open, version: &Version) -> Option<Awaiting> {
    let absent = || open.members.iter().filter(|&member| !version.ranks.contains(member));
    // Of a rank that left no file, nothing is known.
    let ranks: RankSet = absent().filter(|&member| profile.rank(member).is_some()).collect();
    let is_partial = open.has_outsiders || absent().count() as u64 > ranks.len();
    let site = &profile.sites[version.site];
    let needs_all = matches!(
        site.operation,
        Operation::Collective(Collective::Barrier | Collective::Allreduce | Collective::Allgather)
            | Operation::NewCommunicator(_)
    );
    let is_absent = |member| !may_have_come(profile, member, version.site);
    let is_each_absent = (is_blocking(site) && is_brief(profile, version.site))
        || ranks.iter().filter_map(|it| profile.rank(it)).all(is_absent);
    let needs_each = (needs_all && is_each_absent) || (!is_partial && ranks.len() == 1);
    (!ranks.is_empty()).then(|| Awaiting { ranks: ranks.into(), needs_each, is_partial })
}

/// Whether `member` may have made a call like that at `site` which its records do not show.
fn may_have_come(profile: &Profile, member: &Rank, site: SiteIndex) -> bool {
    let is_alike = |&(id, share): &(u32, &SiteShare)| {
        let open = member.unreturned_calls().filter(|(_, call)| call.local_site == id).count();
        profile.sites[share.site].function == profile.sites[site].function
            && (share.figures.calls > open as u64 || member.recording != Recording::Whole)
    };
    (member.records_end.is_some() || member.recording != Recording::Whole)
        && member.sites.iter().any(|share| is_alike(&share))
}

/// Whether no member can stay in the collective for long once another has left it.
fn is_brief(profile: &Profile, site: SiteIndex) -> bool {
    let site = &profile.sites[site];
    let largest = site.sizes.classes().last().map(|(bounds, ..)| *bounds.start());
    let has_own_operators = || profile.sites.iter().any(|it| it.function == "MPI_Op_create");
    match site.operation {
        Operation::Collective(Collective::Barrier) | Operation::NewCommunicator(_) => true,
        Operation::Collective(_) => {
            largest.is_some_and(|it| it <= BRIEF_BYTES) && !has_own_operators()
        }
        _ => false,
    }
}
