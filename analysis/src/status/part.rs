//! What an open call has to do with other ranks.

use super::messages::{End, Messages};
use crate::profile::{Profile, Rank, Site, SiteIndex};
use mpilens_bindings::{
    operation::{Construction, Mode, Operation, Quantity},
    table,
};
use mpilens_format::{
    Communicator, Direction, Members,
    calls::Peer,
    live::{Awaited, LatestCall},
};

#[derive(Clone, Debug)]
pub enum Part {
    None,
    Messages(Messages),
    Collective {
        /// The call itself, or the one that made the request which it waits for.
        site: SiteIndex,
        ordinal: u64,
        root: Option<u32>,
        members: Members,
        remote: Option<Members>,
    },
    Finalize,
}

impl Part {
    pub(super) fn of(
        profile: &Profile,
        rank: &Rank,
        index: SiteIndex,
        call: &LatestCall,
        made: Option<&Communicator>,
    ) -> Self {
        use Operation::*;
        let site = &profile.sites[index];
        let posted_at = |request: &Awaited| rank.sites.get(request.site).map(|share| share.site);
        let collective = |site: Option<SiteIndex>| {
            let (site, made) =
                site.filter(|&site| is_collective(&profile.sites[site])).zip(made)?;
            Some(Self::Collective {
                site,
                ordinal: call.ordinal,
                root: call.peer.rank().filter(|_| made.remote.is_none()),
                members: made.members.clone(),
                remote: made.remote.clone(),
            })
        };
        match site.operation {
            _ if !is_blocking(site) => Self::None,
            Finalize if site.function == "MPI_Finalize" => Self::Finalize,
            Send | Receive | SendReceive | Probe { .. } => {
                Self::Messages(own_messages(site.operation, call, made))
            }
            Complete(completion) => {
                let only = call.awaited.first().filter(|_| call.awaited_count == 1);
                collective(only.and_then(posted_at)).unwrap_or_else(|| {
                    let operation = |it: &Awaited| Some(profile.sites[posted_at(it)?].operation);
                    Self::Messages(posted_messages(completion.of, call, operation))
                })
            }
            _ => collective(Some(index)).unwrap_or(Self::None),
        }
    }
}

fn own_messages(operation: Operation, call: &LatestCall, made: Option<&Communicator>) -> Messages {
    let end = |direction, peer, tag: i32| End { direction, peer, tag: (tag >= 0).then_some(tag) };
    let direction =
        if operation == Operation::Send { Direction::Sent } else { Direction::Received };
    let mut ends = vec![end(direction, call.peer, call.tag)];
    if operation == Operation::SendReceive {
        let (destination, tag) = call.other_half().unwrap_or((Peer::None, -1));
        ends.push(end(Direction::Sent, destination, tag));
    }
    ends.retain(|end| end.peer != Peer::Null);
    let senders = made.filter(|_| call.peer == Peer::Any);
    let senders = senders.map(|it| it.remote.as_ref().unwrap_or(&it.members).clone());
    let senders = senders.unwrap_or_default();
    Messages { ends, are_posted: false, needs_all: true, is_partial: false, senders }
}

/// `operation` gives that of the call which made a request.
fn posted_messages(
    quantity: Quantity,
    call: &LatestCall,
    operation: impl Fn(&Awaited) -> Option<Operation>,
) -> Messages {
    let (mut ends, mut is_partial) = (Vec::new(), call.awaited_count > call.awaited.len() as u64);
    for request in &call.awaited {
        let operation = operation(request);
        let direction = match operation {
            Some(Operation::Send) => Some(Direction::Sent),
            Some(Operation::Receive | Operation::SendReceive) => Some(Direction::Received),
            Some(Operation::MatchedReceive | Operation::OneSided(_)) => Some(Direction::Neither),
            _ => None,
        };
        is_partial |= direction.is_none() || operation == Some(Operation::SendReceive);
        let direction = direction.filter(|_| request.peer != Peer::Null);
        ends.extend(direction.map(|direction| End { direction, peer: request.peer, tag: None }));
    }
    let needs_all = matches!(quantity, Quantity::One | Quantity::All);
    Messages { ends, are_posted: true, needs_all, is_partial, senders: Members::default() }
}

pub fn is_blocking(site: &Site) -> bool {
    table::routine(&site.function).is_some_and(|routine| routine.mode() == Mode::Blocking)
}

/// Whether every member of the call's communicator, window or file has to make it.
fn is_collective(site: &Site) -> bool {
    use Operation::*;
    match site.operation {
        Collective(_) | Neighbourhood(_) | NewWindowOrFile | FreeWindowOrFile | Synchronize => true,
        NewCommunicator(how) => matches!(how, Construction::Duplicate | Construction::FromParent),
        File { .. } => site.function.contains("_all") || site.function.contains("_ordered"),
        _ => false,
    }
}
