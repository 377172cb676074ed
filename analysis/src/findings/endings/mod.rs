//! How the job ended, if not well: `deadlock`, `missing-finalize` and `unfinished`.
//!
//! A launcher kills all ranks once one fails, so only the first cause is a finding.

mod deadlock;
mod unfinished;

use super::{Description, Finding, Name, Related};
use crate::{
    RankSet,
    profile::{Profile, SiteIndex},
    status::{self, Life, Snapshot, State, Status},
};
use mpilens_bindings::operation::Operation;

/// How many calls a finding shows beside its own.
const RELATED_CALLS: usize = 6;

#[derive(Clone, Copy)]
struct Ending<'a> {
    profile: &'a Profile,
    status: &'a Status,
}

/// The ranks that stopped in or after the same call.
struct Stand {
    site: SiteIndex,
    state: State,
    ranks: RankSet,
}

pub const NAMES: &[Name] = &[Name::Deadlock, Name::Unfinished, Name::MissingFinalize];

/// `others` are the findings so far, which may explain a crash.
pub fn find(profile: &Profile, status: &Status, others: &[Finding]) -> Vec<Finding> {
    let ending = Ending { profile, status };
    let mut findings = deadlock::find(ending);
    findings.extend(ending.missing_finalize());
    findings.extend(unfinished::find(ending, others, !findings.is_empty()));
    findings
}

/// Whether the rank initialized MPI unseen by mpilens, and so may have finalized unseen too.
pub fn bypasses_mpilens(profile: &Profile, position: usize) -> bool {
    !profile.sites_of(&profile.ranks[position]).any(|it| it.operation == Operation::Initialize)
}

impl<'a> Ending<'a> {
    /// The positions of the ranks that ended without finishing MPI.
    fn dead(self) -> impl Iterator<Item = usize> {
        let is_running = self.status.is_running();
        let lives = self.status.lives.iter().enumerate();
        let is_dead = move |life| life == Life::Dead || (life == Life::Silent && !is_running);
        lives.filter(move |&(_, &life)| is_dead(life)).map(|(position, _)| position)
    }

    fn has_left(self, position: usize) -> bool {
        status::has_left(&self.profile.ranks[position]) && self.abort(position).is_none()
    }

    /// Where it called `MPI_Abort`. MPICH 4.3 and later return from that until the kill arrives.
    fn abort(self, position: usize) -> Option<SiteIndex> {
        let mut sites = self.profile.ranks[position].sites.values().map(|share| share.site);
        sites.find(|&site| self.profile.sites[site].operation == Operation::Abort)
    }

    fn ranks(self, positions: &[usize]) -> RankSet {
        positions.iter().map(|&position| self.profile.ranks[position].rank()).collect()
    }

    fn positions(self, ranks: impl IntoIterator<Item = u32>) -> Vec<usize> {
        ranks.into_iter().filter_map(|rank| self.profile.position(rank)).collect()
    }

    /// The thread whose call began last, among those inside MPI if there are any.
    fn thread(self, position: usize) -> &'a Snapshot {
        let threads = self.status.threads_of(position);
        let latest = threads.iter().max_by_key(|it| (it.state != State::Computing, it.start));
        latest.unwrap_or(&threads[0])
    }

    /// Groups the ranks by latest call, in the order of `positions`. A rank whose latest call is
    /// unknown uses its newest site.
    fn stands(self, positions: &[usize]) -> Vec<Stand> {
        let mut stands: Vec<Stand> = Vec::new();
        for &position in positions {
            let (rank, &Snapshot { site, state, .. }) =
                (&self.profile.ranks[position], self.thread(position));
            let (site, state) =
                self.abort(position).map_or((site, state), |site| (Some(site), State::InCall));
            let Some(site) = site.or_else(|| Some(rank.sites.values().last()?.site)) else {
                continue;
            };
            match stands.iter_mut().find(|it| (it.site, it.state) == (site, state)) {
                Some(stand) => stand.ranks.insert(rank.rank()),
                None => {
                    stands.push(Stand { site, state, ranks: RankSet::from_iter([rank.rank()]) })
                }
            }
        }
        stands
    }

    /// Such as `in MPI_Recv`.
    fn place(self, stand: &Stand) -> String {
        let function = &self.profile.sites[stand.site].function;
        match stand.state {
            State::InCall => format!("in {function}"),
            State::Polling => format!("polling with {function}"),
            State::Computing => format!("outside MPI, after {function}"),
            State::Finished => "past the end of MPI".to_owned(),
        }
    }

    /// A finding at the call of the first of `positions`, with the other calls as related.
    fn finding(
        self,
        name: Name,
        (positions, others): (&[usize], &[usize]),
        words: impl FnOnce(&Stand) -> Description,
    ) -> Option<Finding> {
        let mut stands = self.stands(positions).into_iter();
        let first = stands.next()?;
        let mut finding = Finding::new(name, first.site, self.ranks(positions), 1, words(&first));
        let related = stands.chain(self.stands(others)).map(|stand| Related {
            message: format!("{}: {}", stand.ranks.describe(), self.place(&stand)),
            site: stand.site,
            ranks: stand.ranks,
            excerpt: None,
        });
        finding.related = related.collect();
        if finding.related.len() > RELATED_CALLS {
            finding.related.truncate(RELATED_CALLS);
            finding.notes.push("`mpilens status` shows the calls of all ranks".to_owned());
        }
        Some(finding)
    }

    fn missing_finalize(self) -> Option<Finding> {
        let has_left = |&at: &usize| self.has_left(at) && !bypasses_mpilens(self.profile, at);
        let left: Vec<usize> = self.dead().filter(has_left).collect();
        let mut sites = self.profile.sites_of(&self.profile.ranks[*left.first()?]);
        let has_world = sites.any(|site| site.function.starts_with("MPI_Init"));
        let routine = if has_world { "MPI_Finalize" } else { "MPI_Session_finalize" };
        self.finding(Name::MissingFinalize, (&left, &[]), |first| {
            let who = self.ranks(&left).describe();
            Description::new(format!("{who} exited without calling {routine}"))
                .label(format!("the last MPI call of {}", first.ranks.describe()))
                .note("its messages may be lost, and the launcher may kill the other ranks")
                .help(format!(
                    "call {routine} on every way out, or MPI_Abort to end a job that has failed"
                ))
        })
    }
}
