//! The stream of matched messages.

use super::{
    End, Listener, Message, Replay,
    events::{Moment, Pair},
};
use crate::{Progress, clocks::Clocks, profile::Profile};

impl Listener for Vec<Pair> {
    fn message(&mut self, message: &Pair) {
        self.push(*message);
    }
}

/// Gives `visit` every message whose two ends are in the records, roughly in the order of time.
pub fn messages(
    profile: &Profile,
    clocks: &Clocks,
    progress: Progress,
    mut visit: impl FnMut(&Message),
) {
    let end = |Moment { lane, site, start, end }| {
        let rank = &profile.ranks[lane.process as usize];
        let site = rank.sites.get(site)?.site;
        Some(End { rank: rank.rank(), thread: lane.thread, site, start, end })
    };
    let mut replay = Replay::new(profile, clocks, "Matching messages", progress).without_links();
    let mut received: Vec<Vec<Pair>> = vec![Vec::new(); profile.ranks.len()];
    while replay.round(&mut received) {
        for pairs in &mut received {
            pairs.sort_by_key(|pair| (pair.receive.end, pair.send.start, pair.send.lane));
            for Pair { send, receive, communicator, tag, bytes } in pairs.drain(..) {
                if let (Some(send), Some(receive)) = (end(send), end(receive)) {
                    visit(&Message { send, receive, communicator, tag, bytes });
                }
            }
        }
    }
}
