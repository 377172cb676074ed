//! The sends and receives that a rank has posted and not completed.

use super::part::is_blocking;
use crate::profile::{Profile, Rank};
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    Direction, RunFile,
    calls::{Kind, Peer, Record, Stage},
};
use rustc_hash::FxHashMap;

/// One rank's end of a message that is not complete. What is `None` may be anything.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    pub direction: Direction,
    pub peer: Peer,
    /// Its identity.
    pub communicator: Option<u64>,
    pub tag: Option<i32>,
    pub bytes: Option<u64>,
}

impl Pending {
    pub fn unknown(direction: Direction, peer: Peer) -> Self {
        Self { direction, peer, communicator: None, tag: None, bytes: None }
    }
}

/// The rank's pending requests. Incomplete records only tell whether any receive may be open.
pub fn open(profile: &Profile, rank: &Rank) -> Vec<Pending> {
    use Operation::*;
    let posts = |operations: &[Operation]| {
        profile.sites_of(rank).any(|it| operations.contains(&it.operation) && !is_blocking(it))
    };
    if !posts(&[Send, Receive, SendReceive, MatchedReceive]) {
        return Vec::new();
    }
    let run = rank.open().ok();
    let recorded = run.as_ref().filter(|_| rank.records_end.is_none()).and_then(from_records);
    recorded.unwrap_or_else(|| {
        let may_receive = run.is_none_or(|run| may_have_open_receives(profile, rank, &run));
        Vec::from_iter(may_receive.then(|| Pending::unknown(Direction::Received, Peer::Any)))
    })
}

fn from_records(run: &RunFile) -> Option<Vec<Pending>> {
    // `None` marks a completion read before its posting, from another thread's block.
    let mut requests = FxHashMap::<(u64, Direction), Option<Pending>>::default();
    let damage = run.read_records(|_, record| {
        let Record::Call(call) = record else { return };
        for transfer in call.transfers.iter().filter(|it| it.stage != Stage::Whole) {
            let direction = match transfer.kind {
                Kind::Send => Direction::Sent,
                Kind::Receive => Direction::Received,
                _ => continue,
            };
            let key = (transfer.request, direction);
            if requests.remove(&key).is_none() {
                let made =
                    transfer.communicator.and_then(|it| run.definitions.communicators.get(&it));
                let posted = Pending {
                    direction,
                    peer: transfer.peer,
                    communicator: made.map(|made| made.identity),
                    tag: (transfer.tag >= 0).then_some(transfer.tag),
                    bytes: (direction == Direction::Sent).then_some(transfer.sent),
                };
                requests.insert(key, (transfer.stage == Stage::Posted).then_some(posted));
            }
        }
    });
    damage.ok()?.is_empty().then(|| merged(requests.into_values().flatten()))
}

/// Requests that differ only in size become one.
fn merged(requests: impl Iterator<Item = Pending>) -> Vec<Pending> {
    let mut kinds = FxHashMap::<_, Pending>::default();
    for request in requests {
        let add = |known: &mut Pending| {
            known.bytes = known.bytes.zip(request.bytes).map(|(a, b)| a.saturating_add(b));
        };
        let kind = (request.direction, request.peer, request.communicator, request.tag);
        kinds.entry(kind).and_modify(add).or_insert(request);
    }
    kinds.into_values().collect()
}

/// Whether some site has posted more receives than it has received messages.
fn may_have_open_receives(profile: &Profile, rank: &Rank, run: &RunFile) -> bool {
    use Operation::*;
    run.totals.iter().flat_map(|totals| &totals.sites).any(|counted| {
        let Some(share) = rank.sites.get(counted.site) else { return false };
        let site = &profile.sites[share.site];
        let flows = counted.flows.iter().filter(|flow| flow.direction == Direction::Received);
        let received = flows.fold(0, |sum: u64, flow| sum.saturating_add(flow.messages));
        matches!(site.operation, Receive | SendReceive | MatchedReceive)
            && !is_blocking(site)
            && (site.function.ends_with("_init") || counted.calls > received)
    })
}
