//! What the checks across ranks know of a job before its records are read.

use super::signatures::Signatures;
use crate::{
    findings::{Name, endings},
    profile::{Profile, Rank, Recording, Site, SiteIndex},
    status::{Life, Problem, Status},
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::{Role, Signature},
    table,
};
use mpilens_format::{RecordedName, SiteId, ThreadLevel};
use rustc_hash::FxHashMap;

/// A running process saves its records several times in so many seconds.
const SAVED_WITHIN: f64 = 0.5;

pub struct Job<'a> {
    pub profile: &'a Profile,
    pub signatures: Signatures<'a>,
    /// By position.
    pub processes: Vec<Process>,
    /// By index in [`Profile::sites`].
    pub routines: Vec<Routine>,
}

pub struct Process {
    /// Whether all its calls were recorded with their arguments, until the size budget ran out.
    pub is_observed: bool,
    /// Whether it is inside `MPI_Finalize` or past it, and all earlier calls are saved.
    pub has_finished: bool,
    /// Whether it is part of a certain deadlock.
    pub is_stuck: bool,
    /// Whether it will finish no more calls, and all that it finished are saved.
    pub is_at_rest: bool,
    /// Whether two of its threads may send or receive at once, in an order that no record tells.
    pub is_threaded: bool,
    pub cancels: bool,
}

#[derive(Clone, Copy)]
pub struct Routine {
    /// Equal for two sites whose calls may be parts of one collective.
    pub number: u32,
    pub operation: Operation,
    pub mode: Mode,
    /// Whether it takes an array of counts.
    pub is_varying: bool,
}

impl<'a> Job<'a> {
    pub fn new(profile: &'a Profile, status: &Status) -> Self {
        let mut is_stuck = vec![false; profile.ranks.len()];
        for problem in &status.problems {
            let ranks = match problem {
                Problem::Cycle { ranks } => ranks.clone(),
                Problem::Abandoned { waiting, gone } => {
                    let has_finished = |rank| profile.rank(rank).is_some_and(|it| it.complete);
                    waiting.iter().filter(|_| gone.iter().all(has_finished)).collect()
                }
                Problem::DifferentCollectives { .. } => Vec::new(),
            };
            let positions = ranks.into_iter().filter_map(|rank| profile.position(rank));
            positions.for_each(|position| is_stuck[position] = true);
        }
        let process = |(at, is_stuck)| Process::of(profile, at, status.lives[at], is_stuck);
        let mut known = FxHashMap::default();
        let routine = |site: &'a Site| {
            // ROMIO lets the members of a file mix explicit offsets and file pointers.
            let is_file = matches!(site.operation, Operation::File { .. });
            let number = if is_file { u32::MAX } else { known.len() as u32 };
            *known.entry(&site.function).or_insert_with(|| Routine::of(site, number))
        };
        Self {
            profile,
            signatures: Signatures::of(profile),
            processes: is_stuck.into_iter().enumerate().map(process).collect(),
            routines: profile.sites.iter().map(routine).collect(),
        }
    }

    #[inline]
    pub fn rank(&self, position: u32) -> &'a Rank {
        &self.profile.ranks[position as usize]
    }

    #[inline]
    pub fn process(&self, position: u32) -> &Process {
        &self.processes[position as usize]
    }

    #[inline]
    pub fn site(&self, position: u32, site: SiteId) -> Option<SiteIndex> {
        Some(self.rank(position).sites.get(site)?.site)
    }

    #[inline]
    pub fn routine(&self, position: u32, site: SiteId) -> Option<Routine> {
        Some(self.routines[self.site(position, site)?])
    }

    /// Whether `--ranks` and `--region` leave this call in.
    pub fn selects(&self, position: u32, site: SiteId) -> bool {
        let rank = self.rank(position);
        rank.selected
            && rank.sites.get(site).is_some_and(|it| self.profile.selects_region(it.region))
    }

    /// The sites at which the shim reported `name` on the process at `position`.
    pub fn sites_with(&self, position: u32, name: Name) -> impl Iterator<Item = SiteIndex> {
        let findings = self.rank(position).findings.iter();
        findings.filter(move |it| it.name == RecordedName::Finding(name)).map(|it| it.site)
    }

    /// The standard's name for the first of `roles` that the site's routine has.
    pub fn argument(&self, site: SiteIndex, roles: &[Role]) -> Option<String> {
        let signature = signature(&self.profile.sites[site])?;
        roles.iter().find_map(|&role| signature.name(role)).map(str::to_owned)
    }
}

impl Process {
    fn of(profile: &Profile, position: usize, life: Life, is_stuck: bool) -> Self {
        let rank = &profile.ranks[position];
        let is_saved = (life == Life::Dead && !rank.last_seen)
            || rank
                .threads
                .iter()
                .all(|it| it.in_call.is_some_and(|it| it.seconds >= SAVED_WITHIN));
        let is_finalize = |site: SiteIndex| profile.sites[site].function == "MPI_Finalize";
        let is_finishing = is_saved && rank.unreturned_calls().any(|(_, it)| is_finalize(it.site));
        let has_finished = rank.complete || is_finishing;
        Self {
            is_observed: rank.recording == Recording::Whole && rank.header.abi.is_some(),
            has_finished: has_finished && !endings::bypasses_mpilens(profile, position),
            is_stuck,
            is_at_rest: has_finished
                || (is_saved && (is_stuck || matches!(life, Life::Dead | Life::Silent))),
            is_threaded: rank.threads.len() > 1
                && rank.thread_level.is_none_or(|level| level == ThreadLevel::Multiple),
            cancels: profile.sites_of(rank).any(|site| site.operation == Operation::Cancel),
        }
    }
}

impl Routine {
    fn of(site: &Site, number: u32) -> Self {
        let has_counts = |it: Signature| it.name(Role::SendCounts).or(it.name(Role::ReceiveCounts));
        Self {
            number,
            operation: site.operation,
            mode: table::routine(&site.function).map_or(Mode::Blocking, |it| it.mode()),
            is_varying: signature(site).and_then(has_counts).is_some(),
        }
    }
}

fn signature(site: &Site) -> Option<Signature> {
    Some(Signature::new(table::routine(&site.function)?, site.binding, false))
}
