//! `handle-leak`: the sites whose handles were never freed.

use super::{Description, Finding, Name, Severity};
use crate::{
    RankSet,
    profile::{Profile, Rank, SiteIndex},
    units,
};
use mpilens_bindings::{ownership::Object, table};
use std::collections::BTreeMap;

/// This many unfreed handles from one site on one rank count as a growing leak, if that is also
/// more than twice the number of ranks.
const PILE: u64 = 100;
/// The threshold for a rank that did not finish, which might still have freed its handles.
const PILE_IF_UNFINISHED: u64 = 10_000;

#[derive(Default)]
struct Leak {
    ranks: RankSet,
    count: u64,
    /// The most on one rank, and that rank.
    most: (u64, u32),
    is_pile: bool,
    has_run_out: bool,
}

pub fn find(profile: &Profile) -> Vec<Finding> {
    let mut leaks: BTreeMap<SiteIndex, Leak> = BTreeMap::new();
    for rank in profile.selected_ranks() {
        let stopped_making = rank.in_call().and_then(|call| made_at(profile, call.site));
        for (site, count) in unfreed(profile, rank) {
            let has_run_out = stopped_making.is_some() && stopped_making == made_at(profile, site);
            let least = if rank.complete || has_run_out { PILE } else { PILE_IF_UNFINISHED };
            let is_pile = count >= least && count > 2 * u64::from(profile.job.world_size);
            if is_pile || rank.complete {
                let leak = leaks.entry(site).or_default();
                leak.ranks.insert(rank.rank());
                leak.count = leak.count.saturating_add(count);
                leak.most = if count > leak.most.0 { (count, rank.rank()) } else { leak.most };
                leak.is_pile |= is_pile;
                leak.has_run_out |= has_run_out;
            }
        }
    }
    let finding = |(site, leak): (SiteIndex, Leak)| {
        let words = describe(&profile.sites[site].function, made_at(profile, site)?, &leak);
        Some(Finding::new(Name::HandleLeak, site, leak.ranks, leak.count, words))
    };
    leaks.into_iter().filter_map(finding).collect()
}

fn unfreed(profile: &Profile, rank: &Rank) -> BTreeMap<SiteIndex, u64> {
    let mut counts = BTreeMap::<SiteIndex, u64>::new();
    for share in rank.sites.values() {
        if share.unfreed > 0 && profile.selects_region(share.region) {
            let count = counts.entry(share.site).or_default();
            *count = count.saturating_add(share.unfreed);
        }
    }
    counts
}

fn made_at(profile: &Profile, site: SiteIndex) -> Option<Object> {
    let ownership = table::routine(&profile.sites[site].function)?.ownership()?;
    (!ownership.frees).then_some(ownership.object)
}

fn describe(function: &str, object: Object, leak: &Leak) -> Description {
    let (noun, free) = match object {
        Object::Communicator => ("communicator", "MPI_Comm_free"),
        Object::Datatype => ("datatype", "MPI_Type_free"),
        Object::Group => ("group", "MPI_Group_free"),
        Object::Operator => ("operator", "MPI_Op_free"),
        Object::Window => ("window", "MPI_Win_free"),
        Object::File => ("file handle", "MPI_File_close"),
        Object::Info => ("info object", "MPI_Info_free"),
        Object::ErrorHandler => ("error handler", "MPI_Errhandler_free"),
    };
    let (handles, rank) = (units::plural(leak.most.0, noun), leak.most.1);
    let mut words = Description::new(format!("rank {rank} did not free {handles} from {function}"))
        .label("made here")
        .help(format!("call {free} once it is no longer needed"));
    if leak.has_run_out {
        words =
            words.note(format!("a rank was last seen making another {noun}, and may have run out"));
    }
    match (leak.is_pile, object) {
        (false, _) => Description { severity: Some(Severity::Remark), ..words },
        (true, Object::Communicator | Object::Window | Object::File) => {
            words.note("each takes a context, of which MPICH has about 2,000")
        }
        (true, _) => {
            words.note("the library keeps each of them, so a longer run needs more memory")
        }
    }
}
