//! The checks that could not apply to a run, so that their silence is not taken for a pass.

use super::{Name, endings};
use crate::{
    RankSet,
    pack::Shelf,
    profile::{Profile, Rank, Recording, Site},
    status::{self, Life, Status},
};

const NEED_DESCRIPTORS: &[Name] =
    &[Name::SectionMistransfer, Name::SectionUnsupported, Name::SectionPortability];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unchecked {
    pub names: Vec<Name>,
    pub ranks: RankSet,
    /// Lower case and without a full stop. It holds none of the program's text.
    pub reason: &'static str,
}

pub fn unchecked(
    profile: &Profile,
    status: &Status,
    unreplayed: Option<&RankSet>,
) -> Vec<Unchecked> {
    let of_calls =
        Vec::from_iter(Name::ALL.iter().copied().filter(|it| !endings::NAMES.contains(it)));
    let missing = Unchecked {
        names: Name::ALL.to_vec(),
        ranks: profile.job.missing.clone(),
        reason: "there is no readable run file",
    };
    let mut all = vec![missing];
    let mut add = |names: &[Name], reason, holds: &dyn Fn(usize, &Rank) -> bool| {
        let ranks =
            profile.ranks.iter().enumerate().filter(|&(at, rank)| rank.selected && holds(at, rank));
        let ranks = ranks.map(|(_, rank)| rank.rank()).collect();
        all.push(Unchecked { names: names.to_vec(), ranks, reason });
    };
    let lives = &status.lives;
    add(
        Name::ALL,
        "the recording stopped early or its end is lost, so later calls are unknown",
        &|at, _| lives[at] == Life::Unknown,
    );
    add(
        &[&of_calls[..], &[Name::Deadlock]].concat(),
        "the MPI library was not recognised, so no arguments were read",
        &|_, rank| rank.header.abi.is_none(),
    );
    add(&of_calls, "calls made under MPI_Pcontrol(0) were left out", &|_, rank| {
        rank.recording == Recording::Paused
    });
    add(&[Name::Unfinished, Name::MissingFinalize], "the job is still running", &|at, _| {
        status.is_running() && matches!(lives[at], Life::Running | Life::Stopped | Life::Silent)
    });
    add(
        &[Name::MissingFinalize],
        "mpilens did not see the call that started MPI, and may have missed MPI_Finalize too",
        &|at, rank| {
            lives[at] == Life::Dead
                && status::has_left(rank)
                && endings::bypasses_mpilens(profile, at)
        },
    );
    let suspected: RankSet =
        status.suspicions.iter().flat_map(|it| it.cycle.iter().copied()).collect();
    add(
        &[Name::Deadlock],
        "the waits form a cycle, but a poll or another thread may end it",
        &|_, rank| suspected.contains(rank.rank()),
    );
    add(
        &[Name::PotentialDeadlock, Name::MessageRace],
        "the order of the calls is unknown: threads or callbacks overlapped, or records are missing",
        &|_, rank| unreplayed.is_none_or(|it| it.contains(rank.rank())),
    );
    add(
        &[Name::RequestLeak, Name::HandleLeak],
        "open requests and handles are only counted when MPI finishes",
        &|_, rank| !rank.complete,
    );

    let passes = |rank: &Rank, descriptors: bool| {
        // A call that ended the job has a finding about its buffer, and has counted no traffic.
        let at_fault = rank.findings.iter().filter(|it| it.buffer.is_some());
        let counted = profile.sites_of(rank).filter(|it| !it.buffers.is_empty());
        let mut sites = counted.chain(at_fault.map(|it| &profile.sites[it.site]));
        sites.any(|it| it.binding.has_descriptors() == descriptors)
    };
    add(
        NEED_DESCRIPTORS,
        "only mpi_f08 on MPICH, Intel MPI or Open MPI 6 passes array descriptors, and none was seen",
        &|_, rank| !passes(rank, true),
    );
    add(
        NEED_DESCRIPTORS,
        "some calls passed no array descriptor, and only the others were checked",
        &|_, rank| passes(rank, true) && passes(rank, false),
    );
    let lacks = |rank: &Rank, is_lacking: &dyn Fn(&Site) -> bool| {
        let mut sites = profile.sites_of(rank).filter(|it| !it.binding.has_descriptors());
        sites.any(|it| !it.buffers.is_empty() && is_lacking(it))
    };
    add(
        &[Name::CountExceedsBuffer, Name::TypeMismatch],
        "some calls have no debug information to say what their buffers are: compile with -g",
        &|_, rank| lacks(rank, &|site| site.call_frame().line.is_none()),
    );
    add(
        &[Name::TypeMismatch],
        "the source of some calls is missing, or newer than the program",
        &|_, rank| {
            let is_unchanged = |it: &Site| {
                profile.ask(it, Shelf::Facts, "unchanged", || {
                    profile.sources.is_unchanged(it.call_frame())
                })
            };
            lacks(rank, &|site| site.call_frame().line.is_some() && !is_unchanged(site))
        },
    );
    add(&[Name::UninitializedSend], "the job was run without --check-uninitialized", &|_, rank| {
        !rank.header.settings.check_uninitialized
    });
    all.retain(|it| !it.ranks.is_empty());
    all
}
