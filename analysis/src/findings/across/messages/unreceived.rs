//! Messages that their receiver will never take, and the receives that nearly match them.

use super::inbox::Inbox;
use crate::{
    RankSet,
    findings::{
        Description, Finding, Name, Related,
        across::{Conclusion, unreturned::LAST},
    },
    matching::{Channel, Receiving, Sending},
    profile::SiteIndex,
    units,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many pending receives of each process are compared with a message.
const COMPARED_RECEIVES: usize = 64;

/// The only field in which a receive differs from a message, the likeliest mistake first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slip {
    Tag,
    Communicator,
    Source,
    Destination,
}

#[derive(Clone, Copy)]
struct Lost<'a> {
    receiver: u32,
    send: &'a Sending,
    near: Option<(Slip, &'a Receiving)>,
}

impl Conclusion<'_, '_> {
    pub(super) fn unreceived(&mut self, inboxes: &[Inbox]) -> Vec<Finding> {
        let (job, gaps) = (self.job, self.gaps);
        let mut by_source = FxHashMap::<u32, Vec<&Receiving>>::default();
        for receive in inboxes.iter().flat_map(|inbox| self.waiting(inbox)) {
            by_source.entry(receive.channel.source).or_default().push(receive);
        }
        let mut by_site = BTreeMap::<SiteIndex, Vec<Lost>>::new();
        for inbox in inboxes.iter().filter(|inbox| !inbox.sends.is_empty()) {
            let (receiver, own) = (inbox.position, job.process(inbox.position));
            for send in inbox.sends.iter().filter(|it| inbox.is_certain(it.channel, LAST, gaps)) {
                let Channel { communicator, source, .. } = send.channel;
                let elsewhere = by_source.get(&source).into_iter().flatten().copied();
                let near = (self.waiting(inbox).chain(elsewhere.take(COMPARED_RECEIVES)))
                    .filter_map(|receive| Some((self.slip(send, receiver, receive)?, receive)))
                    .min_by_key(|&(slip, _)| slip);
                // Any deadlock leaves messages unreceived. Only a near match explains it.
                let is_lost = match near {
                    Some(_) => own.has_finished || own.is_stuck,
                    None => own.has_finished && send.posted.start != LAST,
                };
                if is_lost
                    && job.selects(source, send.site)
                    && self.communicators.get(receiver, communicator).is_some()
                    && let Some(site) = job.site(source, send.site)
                {
                    by_site.entry(site).or_default().push(Lost { receiver, send, near });
                }
            }
        }
        by_site.into_iter().map(|(site, lost)| self.lost(site, &lost)).collect()
    }

    /// The receives of a process that will never get a message.
    fn waiting<'c>(&self, inbox: &'c Inbox) -> impl Iterator<Item = &'c Receiving> + use<'c> {
        let own = self.job.process(inbox.position);
        let most = if own.is_stuck || own.has_finished { COMPARED_RECEIVES } else { 0 };
        inbox.receives.iter().rev().take(most)
    }

    fn slip(&self, send: &Sending, receiver: u32, receive: &Receiving) -> Option<Slip> {
        let (sent, wanted) = (send.channel, receive.channel);
        let differences = [
            (Slip::Tag, wanted.tag >= 0 && wanted.tag != sent.tag),
            (Slip::Communicator, wanted.communicator != sent.communicator),
            (Slip::Source, ![sent.source, Channel::ANY_SOURCE].contains(&wanted.source)),
            (Slip::Destination, receive.lane.process != receiver),
        ];
        let mut slips = differences.into_iter().filter(|(_, differs)| *differs).map(|it| it.0);
        let only = slips.next().filter(|_| slips.next().is_none())?;
        // A rank that is merely blocked might have sent or received the right message later.
        let is_proved = match only {
            Slip::Source => {
                wanted.source == receiver || self.job.process(wanted.source).has_finished
            }
            Slip::Destination => sent.source == receiver || self.job.process(receiver).has_finished,
            Slip::Tag | Slip::Communicator => true,
        };
        is_proved.then_some(only)
    }

    fn lost(&mut self, site: SiteIndex, all: &[Lost]) -> Finding {
        let job = self.job;
        let Lost { receiver, send, near } =
            *all.iter().find(|it| it.near.is_some()).unwrap_or(&all[0]);
        let Channel { communicator, source, tag, .. } = send.channel;
        let [from, to] = [source, receiver].map(|at| job.rank(at).rank());
        let on = self.communicators.describe(source, communicator);
        let were = if all.len() == 1 { "was" } else { "were" };
        let mut words = Description::new(format!(
            "{} {were} never received",
            units::plural(all.len() as u64, "message")
        ))
        .label(format!("rank {from} sends {} to rank {to}, with tag {tag}", self.data_of(send)))
        .note(match job.process(receiver).has_finished {
            true => format!("rank {to} went on to the end of MPI without a receive for it on {on}"),
            false => format!("rank {to} hangs without a receive for it on {on}"),
        })
        .help("receive every message before MPI_Finalize, with its source, tag and communicator");
        let related = near.and_then(|(slip, receive)| {
            let (position, wanted) = (receive.lane.process, receive.channel);
            let waiter = job.rank(position).rank();
            let (awaited, sent) = match slip {
                Slip::Tag => (format!("with tag {}", wanted.tag), format!("with tag {tag}")),
                Slip::Communicator => {
                    let other = self.communicators.describe(position, wanted.communicator);
                    let own = if other == on { "another one" } else { &on };
                    (format!("on {other}"), format!("on {own}"))
                }
                Slip::Source => {
                    (format!("from rank {}", job.rank(wanted.source).rank()), "it one".to_owned())
                }
                Slip::Destination => (format!("from rank {from}"), format!("it to rank {to}")),
            };
            Some(Related {
                site: job.site(position, receive.site)?,
                ranks: RankSet::from_iter([waiter]),
                message: format!(
                    "rank {waiter} waits for a message {awaited}, but rank {from} sends {sent}"
                ),
                excerpt: None,
            })
        });
        if related.is_some() {
            words = words.help(
                "make the send and the receive agree on the ranks, the tag and the communicator",
            );
        }
        let ranks = all.iter().map(|it| job.rank(it.send.channel.source).rank()).collect();
        let finding = Finding::new(Name::UnreceivedMessage, site, ranks, all.len() as u64, words);
        Finding { related: Vec::from_iter(related), ..finding }
    }
}
