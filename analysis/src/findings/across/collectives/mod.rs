//! `collective-mismatch`.

mod agreement;
mod counts;
mod gatherer;
mod part;
mod words;

pub use gatherer::Gatherer;

use super::{Conclusion, unreturned::Unreturned};
use crate::{clocks::Time, findings::Finding, profile::Correction};
use agreement::{Disagreement, Subject};
use gatherer::{Fault, Instance};
use mpilens_format::CommunicatorKind;
use part::Part;
use std::mem::take;

impl<'a: 'b, 'b> Conclusion<'a, 'b> {
    pub fn collectives(
        &mut self,
        gatherers: &mut [Gatherer<'a>],
        open: &Unreturned,
    ) -> Vec<Finding> {
        let (job, mut last) = (self.job, Gatherer::default());
        for gatherer in gatherers.iter_mut() {
            last.waiting.extend(take(&mut gatherer.waiting));
            last.has_overflowed |= gatherer.has_overflowed;
        }
        for entry in &open.entries {
            last.waiting.entry(entry.instance).or_default().extend(Part::of(job, entry));
        }
        for (instance, mut parts) in take(&mut last.waiting) {
            if last.judge(job, instance, &mut parts)
                && !last.has_overflowed
                && self.absentees(instance, &parts).next().is_some()
            {
                let absence =
                    Disagreement { subject: Subject::Presence, parts: [0, 0], data: None };
                last.add_fault(instance, &parts, absence);
            }
        }
        let mut faults = Vec::new();
        for gatherer in gatherers.iter_mut().chain([&mut last]) {
            faults
                .extend(take(&mut gatherer.faults).into_values().filter(|it| self.is_certain(it)));
            let is_in_step = |(it, _): &(Correction, u64)| {
                self.gaps[it.position as usize].collectives == Time::MAX
            };
            let corrections = Vec::from_iter(gatherer.corrections.drain().filter(is_in_step));
            self.corrections.extend(corrections);
        }
        faults.sort_by_key(|fault| (fault.instance.0, fault.order()));
        let mut findings = Vec::new();
        for faults in faults.chunk_by(|one, other| one.instance.0 == other.instance.0) {
            self.add_faults_of_communicator(faults, &mut findings);
        }
        findings
    }

    /// Once the members are out of step, later mismatches are only consequences of the first.
    fn add_faults_of_communicator(&mut self, faults: &[Fault], findings: &mut Vec<Finding>) {
        let is_out_of_step = faults.iter().any(|fault| {
            matches!(
                fault.disagreement.subject,
                Subject::Routine | Subject::Root | Subject::Presence
            )
        });
        let shown = if is_out_of_step { &faults[..1] } else { faults };
        let is_selected =
            |it: &&Fault| it.parts.iter().any(|it| self.job.selects(it.position, it.local_site));
        for (index, fault) in
            Vec::from_iter(shown.iter().enumerate().filter(|it| is_selected(&it.1)))
        {
            let mut found = self.collective_finding(fault, index == 0);
            if is_out_of_step {
                found.count = 1;
            }
            match findings.iter_mut().find(|known| known.site == found.site) {
                Some(known) => {
                    known.ranks.add_all(&found.ranks);
                    known.count += found.count;
                }
                None => findings.push(found),
            }
        }
    }

    /// Whether the parts are known to be those of one collective.
    fn is_certain(&mut self, fault: &Fault) -> bool {
        let Some(made) = self.communicators.get(fault.parts[0].position, fault.instance.0) else {
            return false;
        };
        let is_other = matches!(made.kind, CommunicatorKind::Window | CommunicatorKind::File);
        fault.parts.iter().all(|part| {
            let gaps = &self.gaps[part.position as usize];
            part.start < gaps.collectives && (!is_other || part.start < gaps.others)
        })
    }

    /// The positions of the members that finalized without making the call. `parts` are sorted.
    fn absentees(&mut self, (identity, _): Instance, parts: &[Part]) -> impl Iterator<Item = u32> {
        if let Some(first) =
            parts.first().filter(|_| !self.finished_members.contains_key(&identity))
        {
            let members = self.find_finished_members(first.position, identity);
            self.finished_members.insert(identity, members);
        }
        let members = self.finished_members.get(&identity).filter(|_| !parts.is_empty());
        let is_absent =
            |(rank, _): &&(u32, u32)| parts.binary_search_by_key(rank, |it| it.rank).is_err();
        members.into_iter().flatten().filter(is_absent).map(|&(_, position)| position)
    }

    fn find_finished_members(&mut self, member: u32, identity: u64) -> Vec<(u32, u32)> {
        let (job, gaps) = (self.job, self.gaps);
        let made = self.communicators.get(member, identity);
        let groups = made.into_iter().flat_map(|it| it.remote.iter().chain([&it.members]));
        let ranks = groups.flat_map(|group| group.iter()).flatten();
        let mut members = Vec::from_iter(
            ranks.filter_map(|rank| Some((rank, job.profile.position(rank)? as u32))),
        );
        members.retain(|&(_, at)| {
            let (own, gaps) = (job.process(at), &gaps[at as usize]);
            // A process without the communicator failed earlier, or knows it by another identity.
            own.has_finished
                && own.is_observed
                && gaps.records.min(gaps.collectives).min(gaps.others) == Time::MAX
                && self.communicators.get(at, identity).is_some()
        });
        members
    }
}
