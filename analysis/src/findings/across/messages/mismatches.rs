//! Describes messages that do not fit their receives. The finding is reported at the receive.

use super::inbox::{Fault, Inbox};
use crate::{
    RankSet,
    findings::{
        Description, Finding, Name, Related,
        across::{Conclusion, RELATED_CALLS},
    },
    units,
};
use mpilens_bindings::signature::Role;

impl Conclusion<'_, '_> {
    pub(super) fn mismatches(&mut self, inboxes: &[Inbox]) -> Vec<Finding> {
        let (job, gaps) = (self.job, self.gaps);
        let mut faults = Vec::new();
        for inbox in inboxes {
            faults.extend(inbox.faults.values().filter(|Fault { send, receive, .. }| {
                let (channel, time) = (send.channel, send.posted.start.max(receive.posted));
                inbox.is_certain(channel, time, gaps)
                    && (job.selects(channel.source, send.site)
                        || job.selects(inbox.position, receive.site))
                    && self.communicators.get(inbox.position, channel.communicator).is_some()
            }));
        }
        let place = |it: &&Fault| (it.name, job.site(it.receive.lane.process, it.receive.site));
        faults
            .sort_by_key(|it| (place(it), it.receive.posted, it.receive.lane, it.send.posted.lane));
        let alike = faults.chunk_by(|one, other| place(one) == place(other));
        alike.filter_map(|faults| self.mismatch(faults)).collect()
    }

    /// `faults` are those of one name at one receive, the earliest first.
    fn mismatch(&self, faults: &[&Fault]) -> Option<Finding> {
        let (job, first) = (self.job, faults[0]);
        let site = job.site(first.receive.lane.process, first.receive.site)?;
        let mut finding = Finding::new(first.name, site, RankSet::default(), 0, self.words(first));
        let is_about_types = first.name == Name::SignatureMismatch;
        let role = if is_about_types { Role::ReceiveType } else { Role::ReceiveCount };
        finding.argument = job.argument(site, &[role]);
        for Fault { send, receive, count, .. } in faults {
            let [from, to] =
                [send.channel.source, receive.lane.process].map(|at| job.rank(at).rank());
            finding.count += count;
            [from, to].into_iter().for_each(|rank| finding.ranks.insert(rank));
            let Some(site) = job.site(send.channel.source, send.site) else { continue };
            let has_room = finding.related.len() < RELATED_CALLS;
            match finding.related.iter_mut().find(|related| related.site == site) {
                Some(related) => related.ranks.insert(from),
                None if has_room => {
                    let (data, tag) = (self.data_of(send), send.channel.tag);
                    let message = format!("rank {from} sends {data} to rank {to}, with tag {tag}");
                    let ranks = RankSet::from_iter([from]);
                    finding.related.push(Related { site, ranks, message, excerpt: None });
                }
                None => {}
            }
        }
        Some(finding)
    }

    fn words(&self, Fault { name, send, receive, difference, .. }: &Fault) -> Description {
        let (job, receiver) = (self.job, receive.lane.process);
        let [from, to] = [send.channel.source, receiver].map(|at| job.rank(at).rank());
        let signature = job.signatures.number(receiver, receive.signature);
        let room = job.signatures.describe(signature, receive.capacity);
        let Some(difference) = difference.filter(|_| *name == Name::SignatureMismatch) else {
            let sent = self.data_of(send);
            let [long, short] = [send.bytes, receive.capacity].map(|it| units::plural(it, "byte"));
            return Description::new(format!("rank {from} sends {sent}, but rank {to} has room for {room}"))
                .label(format!("room for {room}"))
                .note(format!("the message has {long} and the receive takes {short}; by default MPI then ends the job"))
                .help("receive with a count at least as large, or ask for the size first with MPI_Probe and MPI_Get_count");
        };
        let [sent, received] = difference.datatypes;
        let mut words =
            Description::new(format!("rank {to} receives as {received} what rank {from} sends as {sent}"))
                .label(format!("rank {to} expects up to {room}"))
                .help("give both calls the same sequence of predefined datatypes, or MPI_BYTE if raw bytes are meant");
        if difference.offset > 0 {
            let same = units::plural(difference.offset, "byte");
            words = words.note(format!("the types agree only for the first {same} of the message"));
        }
        words
            .note("MPI converts nothing: the receiver takes the bytes to be what its datatype says")
    }
}
