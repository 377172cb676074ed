//! Works totals out from single records, for a file that has lost its own.

use mpilens_format::{
    BufferId, ClockReading, Direction, Family, Flow, PeerTotals, RegionId, RegionTotals, RunFile,
    SiteId, SiteTotals, Totals,
    calls::{Call, Kind, Record, Stage, Transfer},
    size_class,
};
use rustc_hash::FxHashMap;

/// Records do not name buffers, and no definition has this number.
const NO_BUFFER: BufferId = BufferId::MAX;

/// Messages and bytes, signed because a cancelled request subtracts what its posting added.
type Balance = (i128, i128);

#[derive(Default)]
struct Recount {
    sites: FxHashMap<SiteId, SiteTotals>,
    flows: FxHashMap<(SiteId, Direction, u8), Balance>,
    peers: FxHashMap<(Option<RegionId>, u32, Direction, bool), Balance>,
    regions: FxHashMap<RegionId, RegionTotals>,
    last_tick: u64,
}

/// `Some` if `run` has no totals, or if damage has left only older ones than its records show.
pub fn if_needed(run: &RunFile) -> Option<Totals> {
    let Some(saved) = &run.totals else { return Some(totals(run)) };
    let is_corrupt = run.ends_early || run.is_damaged();
    let goes_on = run.call_blocks.last().is_some_and(|last| last.extent().end > saved.file_bytes);
    let calls = |totals: &Totals| totals.sites.iter().map(|it| u128::from(it.calls)).sum::<u128>();
    (is_corrupt && goes_on).then(|| totals(run)).filter(|recounted| calls(recounted) > calls(saved))
}

/// Totals that reach as far as the records of `run` do.
fn totals(run: &RunFile) -> Totals {
    let mut recount = Recount::default();
    // What could be read before an error still counts.
    let _ = run.read_records(|_, record| match record {
        Record::Call(call) => recount.add_call(run, call),
        Record::Trip(trip) => {
            let empty = RegionTotals { region: trip.region, trips: 0, ticks: 0 };
            let region = recount.regions.entry(trip.region).or_insert(empty);
            region.trips += 1;
            region.ticks = region.ticks.saturating_add(trip.end - trip.start);
        }
    });
    recount.finish(run)
}

impl Recount {
    fn site(&mut self, site: SiteId) -> &mut SiteTotals {
        self.sites.entry(site).or_insert_with(|| SiteTotals { site, ..SiteTotals::default() })
    }

    fn add_call(&mut self, run: &RunFile, call: Call) {
        self.last_tick = self.last_tick.max(call.end);
        let site = self.site(call.site);
        site.calls = site.calls.saturating_add(call.count());
        site.ticks = site.ticks.saturating_add(call.ticks());
        site.empty_polls = site.empty_polls.saturating_add(call.polls.map_or(0, |polls| polls.0));
        for transfer in call.transfers {
            self.add_transfer(run, transfer);
        }
    }

    fn add_transfer(&mut self, run: &RunFile, transfer: &Transfer) {
        let Transfer { site, kind, stage, .. } = *transfer;
        let sign = if stage == Stage::Cancelled { -1 } else { 1 };
        for (direction, bytes) in
            [(Direction::Sent, transfer.sent), (Direction::Received, transfer.received)]
        {
            let counts_when_empty = match (kind, direction) {
                (Kind::Send, Direction::Sent) => stage != Stage::Completed,
                (Kind::Receive, Direction::Received) => {
                    matches!(stage, Stage::Whole | Stage::Completed)
                }
                _ => false,
            };
            let peer = transfer.peer.rank();
            if bytes == 0 && !(counts_when_empty && peer.is_some()) {
                continue;
            }
            let add = |balance: &mut Balance| {
                *balance = (balance.0 + sign, balance.1 + sign * i128::from(bytes));
            };
            add(self.flows.entry((site, direction, size_class(bytes))).or_default());
            if let (Some(peer), Kind::Send | Kind::Receive | Kind::OneSided) = (peer, kind) {
                let region = run.definitions.sites.get(&site).and_then(|site| site.region);
                add(self
                    .peers
                    .entry((region, peer, direction, kind == Kind::OneSided))
                    .or_default());
            }
        }
    }

    fn finish(mut self, run: &RunFile) -> Totals {
        let settle = |sum: i128| sum.clamp(0, u64::MAX.into()) as u64;
        for ((site, direction, size_class), (messages, bytes)) in std::mem::take(&mut self.flows) {
            let (messages, bytes) = (settle(messages), settle(bytes));
            let flow = Flow {
                direction,
                buffer: NO_BUFFER,
                size_class,
                family: Family::ANY,
                messages,
                bytes,
            };
            self.site(site).flows.push(flow);
        }
        let peers = self.peers.into_iter().map(|((region, peer, direction, one_sided), sums)| {
            let (messages, bytes) = (settle(sums.0), settle(sums.1));
            PeerTotals { region, peer, direction, one_sided, family: Family::ANY, messages, bytes }
        });
        let finalizes = |site: &SiteTotals| {
            let defined = run.definitions.sites.get(&site.site);
            site.calls > 0 && defined.is_some_and(|site| site.routine == "MPI_Finalize")
        };
        Totals {
            saved: reading_at(run, self.last_tick),
            finalized: self.sites.values().any(finalizes).then_some(self.last_tick),
            sites: self.sites.into_values().collect(),
            peers: peers.collect(),
            regions: self.regions.into_values().collect(),
            ..Totals::default()
        }
    }
}

/// Extrapolates the header's two clock readings to `ticks`.
fn reading_at(run: &RunFile, ticks: u64) -> ClockReading {
    let last = run.header.initialized;
    let seconds_per_tick = run.header.started.seconds_per_tick(&last).unwrap_or(1e-9);
    let ns = (ticks.saturating_sub(last.ticks) as f64 * seconds_per_tick * 1e9) as u64;
    ClockReading {
        ticks: ticks.max(last.ticks),
        monotonic_ns: last.monotonic_ns.saturating_add(ns),
        wall_ns: last.wall_ns.saturating_add(ns),
    }
}
