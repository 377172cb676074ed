//! The records and totals of one process.

use mpilens_format::{
    Definition, Direction, Family, Flow, Header, PeerTotals, RegionId, RegionTotals, RunWriter,
    SiteId, SiteTotals, Totals,
    calls::{BlockEncoder, Call, Kind, Record, Stage, Transfer, Trip},
    size_class,
};
use std::{collections::BTreeMap, fs::File, io, path::Path};

const BLOCK_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Process {
    pub totals: Totals,
    full_blocks: Vec<Vec<u8>>,
    open_blocks: BTreeMap<u32, BlockEncoder>,
}

impl Process {
    /// `region_of` gives the region of a site.
    pub fn add_call(
        &mut self,
        thread: u32,
        call: Call,
        region_of: impl Fn(SiteId) -> Option<RegionId>,
    ) {
        let site = self.site(call.site);
        site.calls += call.count();
        site.ticks += call.ticks();
        site.empty_polls += call.polls.map_or(0, |(count, _)| count);
        for transfer in call.transfers {
            for (direction, bytes) in moved(transfer) {
                self.add_flow(transfer.site, direction, bytes);
                if let (Some(peer), false) = (transfer.peer.rank(), transfer.kind.is_collective()) {
                    let one_sided = transfer.kind == Kind::OneSided;
                    let region = region_of(transfer.site);
                    let one = PeerTotals {
                        region,
                        peer,
                        direction,
                        one_sided,
                        family: Family::ANY,
                        messages: 1,
                        bytes,
                    };
                    self.add_traffic(one);
                }
            }
        }
        self.encode(thread, Record::Call(call));
    }

    pub fn add_trip(&mut self, trip: Trip) {
        let none = RegionTotals { region: trip.region, trips: 0, ticks: 0 };
        let totals = entry(&mut self.totals.regions, |known| known.region == trip.region, none);
        totals.trips += 1;
        totals.ticks += trip.end - trip.start;
        self.encode(0, Record::Trip(trip));
    }

    pub fn write(
        mut self,
        path: &Path,
        header: &Header,
        definitions: &[Definition],
    ) -> io::Result<()> {
        let mut writer = RunWriter::create(File::create(path)?, header)?;
        writer.add_definitions(definitions)?;
        let full = self.full_blocks.iter().map(Vec::as_slice);
        for block in full.chain(self.open_blocks.values().map(BlockEncoder::bytes)) {
            writer.add_calls(&[], block)?;
        }
        writer.save_totals(&mut self.totals)
    }

    fn site(&mut self, site: SiteId) -> &mut SiteTotals {
        let none = SiteTotals { site, ..SiteTotals::default() };
        entry(&mut self.totals.sites, |known| known.site == site, none)
    }

    fn add_flow(&mut self, site: SiteId, direction: Direction, bytes: u64) {
        let size_class = size_class(bytes);
        let none = Flow {
            direction,
            buffer: direction as u32,
            size_class,
            family: Family::ANY,
            messages: 0,
            bytes: 0,
        };
        let is_same = |flow: &Flow| (flow.direction, flow.size_class) == (direction, size_class);
        let flow = entry(&mut self.site(site).flows, is_same, none);
        flow.messages += 1;
        flow.bytes += bytes;
    }

    fn add_traffic(&mut self, traffic: PeerTotals) {
        let emptied = |totals: &PeerTotals| PeerTotals { messages: 0, bytes: 0, ..*totals };
        let none = emptied(&traffic);
        let totals = entry(&mut self.totals.peers, |known| emptied(known) == none, none);
        totals.messages += traffic.messages;
        totals.bytes += traffic.bytes;
    }

    fn encode(&mut self, thread: u32, record: Record) {
        if self.totals.records_end.is_some() {
            return;
        }
        let block = self.open_blocks.entry(thread).or_insert_with(|| BlockEncoder::new(thread));
        if block.bytes().len() >= BLOCK_BYTES {
            self.full_blocks.push(block.bytes().to_vec());
            *block = BlockEncoder::new(thread);
        }
        block.push(record);
    }
}

/// The messages that this stage of a transfer adds to the totals.
fn moved(transfer: &Transfer) -> impl Iterator<Item = (Direction, u64)> {
    let (sends, receives) = match (transfer.kind, transfer.stage) {
        (Kind::Probe, _) | (_, Stage::Cancelled) => (false, false),
        (Kind::Send, stage) => (stage != Stage::Completed, false),
        (Kind::Receive, stage) => (false, stage != Stage::Posted),
        _ => (transfer.sent > 0, transfer.received > 0),
    };
    let sent = sends.then_some((Direction::Sent, transfer.sent));
    sent.into_iter().chain(receives.then_some((Direction::Received, transfer.received)))
}

fn entry<T>(list: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool, new: T) -> &mut T {
    let index = list.iter().position(is_wanted).unwrap_or_else(|| {
        list.push(new);
        list.len() - 1
    });
    &mut list[index]
}
