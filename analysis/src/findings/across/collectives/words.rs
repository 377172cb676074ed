//! Describes a collective mismatch. The finding is reported at the call of the minority.

use super::{
    agreement::Subject,
    gatherer::Fault,
    part::{Data, Part},
};
use crate::{
    RankSet,
    clocks::Time,
    findings::{
        Description, Finding, Name, Related,
        across::{Conclusion, RELATED_CALLS, unreturned::LAST},
    },
    profile::SiteIndex,
    units,
};
use mpilens_bindings::{abi::Operator, operation::Operation, signature::Role};
use mpilens_format::Direction::{self, Received, Sent};
use std::collections::BTreeMap;

impl Conclusion<'_, '_> {
    /// `is_first` says that no recorded collective on its communicator went wrong before.
    pub(super) fn collective_finding(&mut self, fault: &Fault, is_first: bool) -> Finding {
        let (job, parts, subject) = (self.job, &fault.parts, fault.disagreement.subject);
        let counts = (subject == Subject::Counts).then(|| self.counts(fault));
        let mut pair = counts.as_ref().map_or(fault.disagreement.parts, |(_, pair)| *pair);
        let mut data = fault.disagreement.data;

        let mut sides = BTreeMap::<_, RankSet>::new();
        let side = |part: &Part| (part.site, self.stance(part, subject));
        parts.iter().for_each(|part| sides.entry(side(part)).or_default().insert(part.rank));
        let [one, other] = pair.map(|at| sides[&side(&parts[at])].len());
        if one < other && counts.is_none() && !parts[pair[0]].is_root() {
            pair.reverse();
            data.iter_mut().for_each(|data| data.reverse());
        }
        let [usual, odd] = pair.map(|at| &parts[at]);
        let (site, stance) = side(odd);
        let ranks = sides.remove(&(site, stance.clone())).unwrap_or_default();
        let mut related =
            Vec::from_iter(sides.into_iter().map(|((site, stance), ranks)| Related {
                message: format!("{}: {stance}", ranks.describe()),
                site,
                ranks,
                excerpt: None,
            }));
        related.sort_by_key(|it| (!it.ranks.contains(usual.rank), it.ranks.iter().next()));

        let function = &job.profile.sites[site].function;
        let message = match (counts, data) {
            (Some((clause, _)), _) => format!("in {function}, {clause}"),
            (_, Some([theirs, own])) => {
                let [own, theirs] =
                    [(odd, own), (usual, theirs)].map(|(part, data)| self.claim(part, data));
                format!("in {function}, rank {} {own}, but rank {} {theirs}", odd.rank, usual.rank)
            }
            _ if subject == Subject::Presence => {
                let (absent, ends) = self.ends_of_absentees(fault);
                related.splice(0..0, ends);
                format!("{} went on to the end of MPI without this {function}", absent.describe())
            }
            _ => {
                let (place, theirs) = (format!("{function} has "), self.stance(usual, subject));
                let place = if subject == Subject::Routine { "a collective is " } else { &place };
                format!("{place}{stance} on rank {}, but {theirs} on rank {}", odd.rank, usual.rank)
            }
        };
        related.truncate(RELATED_CALLS);
        let words = Description::new(message)
            .label(format!("{}: {stance}", ranks.describe()))
            .note(self.place(fault, is_first))
            .help(help(subject));
        let mut all: RankSet = parts.iter().map(|part| part.rank).collect();
        related.iter().for_each(|related| all.add_all(&related.ranks));
        let argument = job.argument(site, roles(subject, data.map(|[_, own]| own.direction)));
        let finding = Finding::new(Name::CollectiveMismatch, site, all, fault.count, words);
        Finding { argument, related, ..finding }
    }

    /// Describes the value that a member passed for `subject`.
    fn stance(&self, part: &Part, subject: Subject) -> String {
        match subject {
            Subject::Routine | Subject::Presence => {
                self.job.profile.sites[part.site].function.clone()
            }
            Subject::Root => {
                part.root.rank().map_or("no root".to_owned(), |it| format!("root {it}"))
            }
            Subject::Operator => {
                let known = Operator::predefined(part.arguments.operator).and_then(Operator::name);
                known.unwrap_or("the program's own operator").to_owned()
            }
            Subject::Types | Subject::Amount | Subject::Counts => {
                let totals =
                    [Sent, Received].map(|way| Some(part.total(way)).filter(|it| it.bytes > 0));
                let data = if part.blocks() == [None; 2] { totals } else { part.blocks() };
                let claims = data.into_iter().flatten().map(|data| self.claim(part, data));
                claims
                    .reduce(|one, other| format!("{one} and {other}"))
                    .unwrap_or("moves nothing".to_owned())
            }
        }
    }

    /// Such as `sends 4 MPI_INT`.
    fn claim(&self, part: &Part, Data { direction, bytes, signature }: Data) -> String {
        use mpilens_bindings::operation::Collective::*;
        let is_whole = part.blocks() == [None; 2];
        let scope = match (part.routine.operation, direction) {
            (Operation::Collective(Gather | Allgather), Sent)
            | (Operation::Collective(Scatter), Received) => "",
            _ if is_whole => " in all",
            (Operation::Collective(Gather | Allgather | Alltoall), Received) => " from each",
            (Operation::Collective(Scatter | Alltoall), Sent) => " to each",
            _ => "",
        };
        let verb = if direction == Sent { "sends" } else { "expects" };
        format!("{verb} {}{scope}", self.job.signatures.describe(signature, bytes))
    }

    fn place(&mut self, fault: &Fault, is_first: bool) -> String {
        let on = self.communicators.describe(fault.parts[0].position, fault.instance.0);
        let is_unrecorded =
            |it: &Part| it.start == LAST && self.gaps[it.position as usize].records != Time::MAX;
        let rank = match (is_first, fault.parts.iter().any(is_unrecorded)) {
            (_, true) => "; the single records ended before it, so an earlier one may be the cause",
            (true, _) => ", and the first on which the members disagree",
            _ => "",
        };
        format!(
            "this is collective call number {} on {on}{rank}",
            units::count(fault.order().0 + 1)
        )
    }

    /// The members that never made the call, and where they finalized MPI.
    fn ends_of_absentees(&mut self, fault: &Fault) -> (RankSet, Vec<Related>) {
        let (profile, mut all) = (self.job.profile, RankSet::default());
        let mut ends = BTreeMap::<SiteIndex, RankSet>::new();
        for position in Vec::from_iter(self.absentees(fault.instance, &fault.parts)) {
            let rank = self.job.rank(position);
            all.insert(rank.rank());
            let sites = rank.sites.values().map(|share| share.site);
            let end =
                sites.filter(|&site| profile.sites[site].operation == Operation::Finalize).last();
            end.inspect(|&site| ends.entry(site).or_default().insert(rank.rank()));
        }
        let related = ends.into_iter().map(|(site, ranks)| Related {
            message: format!("{}: {}", ranks.describe(), profile.sites[site].function),
            site,
            ranks,
            excerpt: None,
        });
        (all, related.collect())
    }
}

fn roles(subject: Subject, direction: Option<Direction>) -> &'static [Role] {
    match (subject, direction) {
        (Subject::Root, _) => &[Role::Root],
        (Subject::Operator, _) => &[Role::Op],
        (Subject::Types, Some(Sent)) => &[Role::SendType, Role::SendTypes],
        (Subject::Types, _) => &[Role::ReceiveType, Role::ReceiveTypes],
        (Subject::Amount, Some(Sent)) => {
            &[Role::SendCount, Role::ReceiveCounts, Role::ReceiveCount]
        }
        (Subject::Amount | Subject::Counts, _) => &[Role::ReceiveCounts, Role::ReceiveCount],
        (Subject::Routine | Subject::Presence, _) => &[],
    }
}

fn help(subject: Subject) -> &'static str {
    match subject {
        Subject::Routine | Subject::Presence => {
            "make the same collective calls, in the same order, on all members"
        }
        Subject::Root => {
            "pass the same root on all members; it is shown as a rank of MPI_COMM_WORLD"
        }
        Subject::Operator => "pass the same operator on all members",
        Subject::Types => "give all members the same sequence of predefined datatypes",
        Subject::Amount | Subject::Counts => {
            "make each member expect just what is sent to it: unlike a receive, a collective takes no shorter message"
        }
    }
}
