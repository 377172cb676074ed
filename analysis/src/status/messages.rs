//! Which ranks a send, a receive or a wait on several requests is still waiting for.
//!
//! MPI does not tell which of a call's messages are complete. The other ranks' files help: a rank
//! that has sent fewer messages than were received or are awaited from it has yet to send one.

use super::{Awaiting, LASTING, moving, part::Part, snapshot::Snapshot};
use crate::{
    RankSet,
    profile::{Profile, Rank, Recording, Traffic},
};
use mpilens_format::{Direction, Members, calls::Peer};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The messages that one call waits for.
#[derive(Clone, Debug)]
pub struct Messages {
    pub ends: Vec<End>,
    /// Whether these are requests, whose sends are counted already and whose tags are unknown.
    pub are_posted: bool,
    /// Whether the call needs all, and not just one.
    pub needs_all: bool,
    /// Whether it also waits for something that is not listed.
    pub is_partial: bool,
    /// Who may answer a blocking call's `MPI_ANY_SOURCE`.
    pub senders: Members,
}

/// One rank's end of a message.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub direction: Direction,
    pub peer: Peer,
    /// `None` stands for `MPI_ANY_TAG`.
    pub tag: Option<i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// The peer has not sent it.
    Owed,
    Arrived,
    /// The peer is inside the matching call.
    Moving,
    Unknown,
}

struct Evidence<'a> {
    profile: &'a Profile,
    /// By position.
    processes: Vec<&'a [Snapshot]>,
    counts_all: Vec<bool>,
}

/// Says on whom the threads in point-to-point calls and in waits wait.
pub fn name_peers(profile: &Profile, snapshots: &mut [Snapshot]) {
    let evidence = Evidence::new(profile, snapshots);
    let progress: Vec<_> = snapshots.iter().map(|seen| evidence.progress(seen)).collect();
    let mut wildcards = FxHashMap::default();
    let mut unexplained = Vec::new();
    for (index, (seen, progress)) in snapshots.iter_mut().zip(progress).enumerate() {
        let Part::Messages(messages) = &seen.part else { continue };
        let those = |wanted| {
            let ends = messages.ends.iter().zip(&progress);
            Vec::from_iter(ends.filter(|(_, it)| **it == wanted).map(|(&end, _)| end))
        };
        let (owed, unknown) = (those(Progress::Owed), those(Progress::Unknown));
        seen.is_owed = !owed.is_empty();
        seen.is_moving =
            owed.is_empty() && (unknown.is_empty() || progress.contains(&Progress::Moving));
        if owed.is_empty() && !seen.is_moving && seen.seconds >= LASTING {
            unexplained.push(index);
        }
        let open = [&owed, &unknown].into_iter().find(|ends| !ends.is_empty());
        let open = open.unwrap_or(&messages.ends);
        seen.tag = if let [only] = open[..] { only.tag } else { None };
        seen.awaiting = if !owed.is_empty() {
            let ranks = peers(&owed);
            let is_further = |end: &End| end.peer.rank().is_none_or(|peer| !ranks.contains(peer));
            let is_partial = messages.is_partial || unknown.iter().any(is_further);
            Some(Awaiting { is_partial, ..Awaiting::each_of(ranks) })
        } else if !messages.senders.is_empty() {
            let any_sender = || Awaiting {
                ranks: Arc::new(messages.senders.iter().flatten().collect()),
                needs_each: false,
                is_partial: messages.senders.iter().any(|member| member.is_none()),
            };
            Some(wildcards.entry(messages.senders.clone()).or_insert_with(any_sender).clone())
        } else {
            some_of(open, messages.is_partial).filter(|it| !(seen.is_moving && it.is_partial))
        };
    }
    if !unexplained.is_empty() {
        moving::mark(profile, snapshots, &unexplained);
    }
}

fn peers(ends: &[End]) -> RankSet {
    ends.iter().filter_map(|end| end.peer.rank()).collect()
}

fn some_of(ends: &[End], has_others: bool) -> Option<Awaiting> {
    let ranks = peers(ends);
    let is_partial = has_others || ends.iter().any(|end| end.peer.rank().is_none());
    let needs_each = !is_partial && ranks.len() == 1;
    (!ranks.is_empty()).then(|| Awaiting { ranks: Arc::new(ranks), needs_each, is_partial })
}

impl<'a> Evidence<'a> {
    fn new(profile: &'a Profile, snapshots: &'a [Snapshot]) -> Self {
        let counts_all = |rank: &Rank| {
            let mut latest = rank.threads.iter().filter_map(|thread| thread.latest.as_ref());
            rank.recording == Recording::Whole && latest.all(|call| call.start <= rank.saved.ticks)
        };
        Self {
            profile,
            processes: snapshots.chunk_by(|a, b| a.position == b.position).collect(),
            counts_all: profile.ranks.iter().map(counts_all).collect(),
        }
    }

    fn progress(&self, seen: &Snapshot) -> Vec<Progress> {
        let Part::Messages(messages) = &seen.part else { return Vec::new() };
        let mut awaited = FxHashMap::<u32, u64>::default();
        let receives = messages.ends.iter().filter(|end| end.direction == Direction::Received);
        receives
            .filter_map(|end| end.peer.rank())
            .for_each(|it| *awaited.entry(it).or_default() += 1);
        let of_end = |end: &End| {
            let rank = end.peer.rank().filter(|_| messages.needs_all)?;
            let peer = self.profile.position(rank)?;
            match end.direction {
                Direction::Sent if self.has_fewer_under_way(1, seen.position, peer) => {
                    Some(Progress::Arrived)
                }
                Direction::Received
                    if self.has_fewer_under_way(awaited[&rank], peer, seen.position) =>
                {
                    Some(Progress::Owed)
                }
                _ => (!messages.are_posted && self.is_matched(seen, end, peer))
                    .then_some(Progress::Moving),
            }
        };
        messages.ends.iter().map(|end| of_end(end).unwrap_or(Progress::Unknown)).collect()
    }

    /// Whether it is certain that fewer than `count` messages between these positions have been
    /// sent and not yet received.
    fn has_fewer_under_way(&self, count: u64, sender: usize, receiver: usize) -> bool {
        let [to, from] = [receiver, sender].map(|position| &self.profile.ranks[position]);
        let is_uncounted = |(_, end): &(_, &End)| {
            // A send whose destination is unknown may be for anyone.
            end.direction == Direction::Sent
                && [Peer::Rank(to.rank()), Peer::None].contains(&end.peer)
        };
        let uncounted = self.blocking_ends(sender).filter(is_uncounted).count() as u64;
        let sent = traffic(from, to, Direction::Sent).messages.saturating_add(uncounted);
        let received = traffic(to, from, Direction::Received).messages;
        self.counts_all[sender] && sent.saturating_sub(received) < count
    }

    /// Whether a thread of `peer` is inside the other end of a blocking call's message.
    fn is_matched(&self, seen: &Snapshot, own: &End, peer: usize) -> bool {
        let rank = Peer::Rank(self.profile.ranks[seen.position].rank());
        let identity = |seen: &Snapshot| seen.communicator.map(|it| it.identity);
        self.blocking_ends(peer).any(|(other, theirs)| {
            let (send, receive) =
                if own.direction == Direction::Sent { (own, theirs) } else { (theirs, own) };
            own.direction != theirs.direction
                && identity(seen) == identity(other)
                && [rank, Peer::Any].contains(&theirs.peer)
                && [send.tag, None].contains(&receive.tag)
        })
    }

    fn blocking_ends(&self, position: usize) -> impl Iterator<Item = (&'a Snapshot, &'a End)> {
        self.processes[position].iter().flat_map(|seen| {
            let ends = match &seen.part {
                Part::Messages(messages) if !messages.are_posted => &messages.ends[..],
                _ => &[],
            };
            ends.iter().map(move |end| (seen, end))
        })
    }
}

/// What `from` has sent or posted to `to`, less what `to` has received.
pub fn under_way(from: &Rank, to: &Rank) -> Traffic {
    let (sent, received) =
        (traffic(from, to, Direction::Sent), traffic(to, from, Direction::Received));
    Traffic {
        messages: sent.messages.saturating_sub(received.messages),
        bytes: sent.bytes.saturating_sub(received.bytes),
    }
}

fn traffic(rank: &Rank, peer: &Rank, direction: Direction) -> Traffic {
    let (peers, key) = (rank.all_peers(), (peer.rank(), direction, false));
    let found = peers.binary_search_by_key(&key, |it| (it.peer, it.direction, it.one_sided));
    found.map_or(Traffic::default(), |index| peers[index].traffic)
}
