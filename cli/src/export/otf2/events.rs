//! Says in OTF2's events what one process's calls moved.

use super::{
    communicators::{Communicators, Numbers, rank_within},
    library::Events,
    regions::Ids,
};
use crate::export::{nesting::Edge, trace::Process};
use anyhow::Result;
use mpilens_analysis::profile::Site;
use mpilens_bindings::operation::{Collective, OneSided, Operation};
use mpilens_format::{
    Communicator, CommunicatorId,
    calls::{Kind, Peer, Record, Stage, Transfer},
};
use rustc_hash::FxHashMap;

const NO_ROOT: u32 = u32::MAX;
const ROOT_IS_SELF: u32 = u32::MAX - 1;
const ROOT_IN_OWN_GROUP: u32 = u32::MAX - 2;

pub struct Translator<'a> {
    process: &'a Process<'a>,
    numbers: FxHashMap<CommunicatorId, Numbers>,
    /// The bytes sent and received by each open collective. OTF2 wants them at its completion.
    posted: FxHashMap<u64, (u64, u64)>,
    has_read_ahead: bool,
    one_sided: u64,
}

/// A transfer, with all that its numbers stand for.
struct Known<'a> {
    transfer: &'a Transfer,
    site: &'a Site,
    communicator: &'a Communicator,
    numbers: Numbers,
}

impl Known<'_> {
    fn peer(&self) -> Option<u32> {
        rank_within(self.communicator, self.transfer.peer.rank()?)
    }
}

impl<'a> Translator<'a> {
    pub fn new(process: &'a Process<'a>, communicators: &mut Communicators) -> Self {
        let world_size = process.trace.profile.job.world_size;
        let numbers = communicators.adopt(&process.run.definitions.communicators, world_size);
        Self { process, numbers, posted: FxHashMap::default(), has_read_ahead: false, one_sided: 0 }
    }

    /// What leaves the process is written at a call's start, and what arrives at its end.
    pub fn write(
        &mut self,
        events: &mut Events,
        edge: Edge,
        time: u64,
        (line, region): Ids,
        transfers: &[Transfer],
    ) -> Result<()> {
        if edge == Edge::Enter {
            line.into_iter().chain([region]).try_for_each(|it| events.enter(time, it))?;
        }
        for transfer in transfers {
            let Some(known) = self.look_up(transfer) else { continue };
            match transfer.kind {
                Kind::Send | Kind::Receive => message(events, edge, time, &known)?,
                Kind::Collective => self.collective(events, edge, time, &known)?,
                Kind::OneSided if edge == Edge::Enter => self.access(events, time, &known)?,
                _ => {}
            }
        }
        let mut left = [region].into_iter().chain(line).filter(|_| edge == Edge::Leave);
        left.try_for_each(|it| events.leave(time, it))
    }

    fn look_up<'t>(&self, transfer: &'t Transfer) -> Option<Known<'t>>
    where
        'a: 't,
    {
        let Process { trace, rank, run, .. } = self.process;
        let id = transfer.communicator?;
        Some(Known {
            transfer,
            site: &trace.profile.sites[rank.sites.get(transfer.site)?.site],
            communicator: run.definitions.communicators.get(&id)?,
            numbers: *self.numbers.get(&id)?,
        })
    }

    fn collective(
        &mut self,
        events: &mut Events,
        edge: Edge,
        time: u64,
        known: &Known,
    ) -> Result<()> {
        let Some(op) = collective_op(known.site) else { return Ok(()) };
        let Transfer { sent, received, request, peer, stage, .. } = *known.transfer;
        let root = match peer {
            Peer::Null => ROOT_IN_OWN_GROUP,
            Peer::Rank(_) => known.peer().unwrap_or(ROOT_IS_SELF),
            _ => NO_ROOT,
        };
        let comm = known.numbers.comm;
        match (stage, edge) {
            (Stage::Whole, Edge::Enter) => events.collective_begin(time),
            (Stage::Whole, Edge::Leave) => {
                events.collective_end(time, op, comm, root, sent, received)
            }
            (Stage::Posted, Edge::Enter) => {
                self.posted.insert(request, (sent, received));
                events.collective_posted(time, request)
            }
            (Stage::Completed, Edge::Leave) => match self.bytes_of(request)? {
                Some((sent, received)) => {
                    events.collective_completed(time, op, comm, root, sent, received, request)
                }
                None => Ok(()),
            },
            (Stage::Cancelled, Edge::Leave) => events.cancelled(time, request),
            _ => Ok(()),
        }
    }

    /// `None` if the posting was not recorded.
    fn bytes_of(&mut self, request: u64) -> Result<Option<(u64, u64)>> {
        // The posting may be on a thread that has not been exported yet.
        if !self.posted.contains_key(&request) && !std::mem::replace(&mut self.has_read_ahead, true)
        {
            self.process.read(|_, record| {
                let Record::Call(call) = record else { return Ok(()) };
                let is_posting =
                    |it: &&Transfer| (it.kind, it.stage) == (Kind::Collective, Stage::Posted);
                let postings = call.transfers.iter().filter(is_posting);
                self.posted.extend(postings.map(|it| (it.request, (it.sent, it.received))));
                Ok(())
            })?;
        }
        Ok(self.posted.remove(&request))
    }

    fn access(&mut self, events: &mut Events, time: u64, known: &Known) -> Result<()> {
        const ACCUMULATE: u8 = 0;
        const COMPARE_AND_SWAP: u8 = 3;
        const FETCH_AND_ACCUMULATE: u8 = 7;
        let Transfer { sent, received, stage, .. } = *known.transfer;
        let (Some(window), Some(peer), Operation::OneSided(access), Stage::Whole | Stage::Posted) =
            (known.numbers.window, known.peer(), known.site.operation, stage)
        else {
            return Ok(());
        };
        self.one_sided += 1;
        let kind = match access {
            OneSided::Put => return events.put(time, window, peer, sent, self.one_sided),
            OneSided::Get => return events.get(time, window, peer, received, self.one_sided),
            OneSided::Accumulate => ACCUMULATE,
            OneSided::CompareAndSwap => COMPARE_AND_SWAP,
            OneSided::GetAccumulate | OneSided::FetchAndOp => FETCH_AND_ACCUMULATE,
        };
        events.atomic(time, window, peer, kind, sent, received, self.one_sided)
    }
}

fn message(events: &mut Events, edge: Edge, time: u64, known: &Known) -> Result<()> {
    use {Edge::*, Kind::*, Stage::*};
    let Transfer { kind, stage, sent, received, peer, tag, request, .. } = *known.transfer;
    let (comm, tag) = (known.numbers.comm, tag as u32);
    match (kind, stage, edge, known.peer()) {
        _ if peer == Peer::Null => Ok(()),
        (Send, Whole, Enter, Some(to)) => events.send(time, to, comm, tag, sent),
        (Send, Posted, Enter, Some(to)) => events.send_posted(time, to, comm, tag, sent, request),
        (Send, Completed, Leave, _) => events.send_completed(time, request),
        (Receive, Whole, Leave, Some(from)) => events.receive(time, from, comm, tag, received),
        (Receive, Posted, Enter, _) => events.receive_posted(time, request),
        (Receive, Completed, Leave, Some(from)) => {
            events.receive_completed(time, from, comm, tag, received, request)
        }
        (_, Cancelled, Leave, _) => events.cancelled(time, request),
        _ => Ok(()),
    }
}

/// OTF2's number for a collective. OTF2 has none for fences and collective file calls, and Scalasca
/// rejects the one for creating a communicator.
fn collective_op(site: &Site) -> Option<u8> {
    let name = site.function.trim_end_matches("_init");
    // The v and w forms follow the plain one.
    let form = u8::from(name.ends_with('v')) + 2 * u8::from(name.ends_with('w'));
    Some(match site.operation {
        Operation::Collective(Collective::Barrier) => 0,
        Operation::Collective(Collective::Broadcast) => 1,
        Operation::Collective(Collective::Gather) => 2 + form,
        Operation::Collective(Collective::Scatter) => 4 + form,
        Operation::Collective(Collective::Allgather) => 6 + form,
        Operation::Collective(Collective::Alltoall) => 8 + form,
        Operation::Collective(Collective::Allreduce) => 11,
        Operation::Collective(Collective::Reduce) => 12,
        Operation::Collective(Collective::ReduceScatter) if name.ends_with("_block") => 16,
        Operation::Collective(Collective::ReduceScatter) => 13,
        Operation::Collective(Collective::Scan) => 14,
        Operation::Collective(Collective::Exscan) => 15,
        _ => return None,
    })
}
