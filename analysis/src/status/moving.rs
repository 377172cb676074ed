//! Which calls may only be waiting for data: both ends of a message are posted, and it is large
//! enough to be still on its way.

use super::{
    LASTING,
    messages::under_way,
    part::Part,
    requests::{self, Pending},
    snapshot::Snapshot,
};
use crate::{
    clocks::{self, Time},
    profile::{Profile, Rank, Recording},
};
use mpilens_format::{Direction, calls::Peer};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Far below any network, to allow for scattered data on a crowded machine.
const SLOWEST_BYTES_A_SECOND: f64 = 1e6;

/// An end of a message, and the thread whose blocking call it belongs to.
type Owned = (Pending, Option<usize>);

/// A send, and the receives that may take it. These name the sender as their peer.
struct Pair {
    /// Positions.
    from: usize,
    to: usize,
    send: Owned,
    receives: Vec<Owned>,
}

/// Marks those of `candidates`, which are indices of snapshots, that may be moving data.
pub fn mark(profile: &Profile, snapshots: &mut [Snapshot], candidates: &[usize]) {
    let named = |seen: &Snapshot| {
        let peers = ends(seen).filter_map(|end| profile.position(end.peer.rank()?));
        Vec::from_iter(peers.chain([seen.position]))
    };
    let involved: FxHashSet<usize> =
        candidates.iter().flat_map(|&it| named(&snapshots[it])).collect();
    let open = |position| {
        let requests = requests::open(profile, &profile.ranks[position]);
        (position, Vec::from_iter(requests.into_iter().map(|request| (request, None))))
    };
    let mut pending: FxHashMap<usize, Vec<Owned>> = involved.into_par_iter().map(open).collect();
    let mut latest_start = vec![0; profile.ranks.len()];
    for (index, seen) in snapshots.iter().enumerate() {
        latest_start[seen.position] = seen.start.max(latest_start[seen.position]);
        if !has_requests(seen) {
            pending
                .entry(seen.position)
                .or_default()
                .extend(ends(seen).map(|it| (it, Some(index))));
        }
    }

    let pairs = pairs(profile, &pending);
    // Concurrent messages share the bandwidth of their two processes.
    let mut load = vec![0.0; profile.ranks.len()];
    for pair in &pairs {
        let seconds = pair.send.0.bytes.unwrap_or(0) as f64 / SLOWEST_BYTES_A_SECOND;
        [pair.from, pair.to].into_iter().for_each(|position| load[position] += seconds);
    }
    let saved = |at: usize| snapshots[snapshots.partition_point(|it| it.position < at)].saved;
    // By position: the ends whose messages may be moving.
    let mut moving = FxHashMap::<usize, Vec<Owned>>::default();
    for Pair { from, to, send, receives } in pairs {
        let since: Time = latest_start[from].max(latest_start[to]);
        let seconds = clocks::seconds(saved(from).min(saved(to)) - since);
        if send.0.bytes.is_none() || seconds <= LASTING + load[from].max(load[to]) {
            moving.entry(from).or_default().push(send);
            moving.entry(to).or_default().extend(receives);
        }
    }
    for &index in candidates {
        let seen = &snapshots[index];
        let is_awaited = |(end, owner): &Owned| match owner {
            Some(owner) => *owner == index,
            None => has_requests(seen) && ends(seen).any(|own| may_be(&own, end)),
        };
        let is_moving = moving.get(&seen.position).is_some_and(|ends| ends.iter().any(is_awaited));
        snapshots[index].is_moving |= is_moving;
    }
}

/// `pending` is by position.
fn pairs(profile: &Profile, pending: &FxHashMap<usize, Vec<Owned>>) -> Vec<Pair> {
    let of = |position| pending.get(&position).map_or(&[][..], Vec::as_slice);
    let of_sender = |(from, sender): (usize, &Rank)| {
        let pair = |send: Owned| {
            let (to, peer) = (profile.position(send.0.peer.rank()?)?, Peer::Rank(sender.rank()));
            let receives = of(to).iter().filter(|(receive, _)| takes(receive, &send.0, sender));
            let receives =
                Vec::from_iter(receives.map(|&(it, owner)| (Pending { peer, ..it }, owner)));
            (!receives.is_empty()).then_some(Pair { from, to, send, receives })
        };
        Vec::from_iter(sends(profile, sender, of(from)).into_iter().filter_map(pair))
    };
    profile.ranks.par_iter().enumerate().flat_map_iter(of_sender).collect()
}

/// The sender's open sends, plus one for each peer that represents its other unreceived data.
fn sends(profile: &Profile, sender: &Rank, pending: &[Owned]) -> Vec<Owned> {
    let mut sends =
        Vec::from_iter(pending.iter().copied().filter(|it| it.0.direction == Direction::Sent));
    let mut open_bytes = FxHashMap::<Peer, u64>::default();
    for (send, _) in &sends {
        let sum = open_bytes.entry(send.peer).or_default();
        *sum = sum.saturating_add(send.bytes.unwrap_or(0));
    }
    let peers =
        sender.all_peers().iter().filter(|it| it.direction == Direction::Sent && !it.one_sided);
    let receivers = peers.filter_map(|it| profile.rank(it.peer));
    for receiver in receivers.filter(|it| it.recording != Recording::Paused) {
        let peer = Peer::Rank(receiver.rank());
        let known = open_bytes.get(&peer).copied().unwrap_or(0);
        if let bytes @ 1.. = under_way(sender, receiver).bytes.saturating_sub(known) {
            sends.push((
                Pending { bytes: Some(bytes), ..Pending::unknown(Direction::Sent, peer) },
                None,
            ));
        }
    }
    sends
}

fn has_requests(seen: &Snapshot) -> bool {
    matches!(&seen.part, Part::Messages(messages) if messages.are_posted)
}

fn ends(seen: &Snapshot) -> impl Iterator<Item = Pending> {
    let ends = if let Part::Messages(messages) = &seen.part { &messages.ends[..] } else { &[] };
    let communicator = seen.communicator.map(|it| it.identity);
    ends.iter().map(move |end| Pending {
        communicator,
        tag: end.tag,
        ..Pending::unknown(end.direction, end.peer)
    })
}

fn takes(receive: &Pending, send: &Pending, sender: &Rank) -> bool {
    fn may_agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
        one.is_none() || other.is_none() || one == other
    }
    receive.direction == Direction::Received
        && may_agree(receive.peer.rank(), Some(sender.rank()))
        && receive.peer != Peer::Null
        && may_agree(receive.communicator, send.communicator)
        && may_agree(receive.tag, send.tag)
}

/// Whether `end` may be the request that a wait describes as `awaited`.
fn may_be(awaited: &Pending, end: &Pending) -> bool {
    [end.direction, Direction::Neither].contains(&awaited.direction)
        && awaited.peer.rank().is_none_or(|peer| end.peer == Peer::Rank(peer))
}
