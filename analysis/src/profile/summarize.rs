//! Turns one process's totals into its [`Rank`], and adds them to the job's sites and regions.

use super::{
    BufferUse, Figures, LocalMap, PeerTraffic, Profile, Rank, RecordedFinding, Recording,
    RegionIndex, Site, SiteIndex, SiteShare, Traffic, WarningKind, threads,
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    Buffer, BufferShape, Definitions, Direction, Fact, Name, RegionId, RunFile, SiteTotals, Totals,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many shapes of one argument a site lists. Further ones are summed in one entry.
const SHAPES_AN_ARGUMENT: usize = 64;

pub fn rank(
    profile: &mut Profile,
    run: &RunFile,
    totals: &Totals,
    sites: LocalMap<SiteShare>,
    regions: LocalMap<RegionIndex>,
) -> Rank {
    let header = &run.header;
    let seconds_per_tick = [totals.saved, header.initialized]
        .iter()
        .find_map(|later| header.started.seconds_per_tick(later));
    let mut rank = Rank {
        path: run.path.clone(),
        header: header.clone(),
        selected: profile.selection.holds_rank(header.rank),
        complete: totals.finalized.is_some(),
        exited: totals.exited,
        recording: Recording::of(run),
        last_seen: run.live_threads.is_none(),
        threads: Vec::new(),
        communicating_threads: 1,
        thread_level: totals.thread_level,
        other_threads: totals.other_threads,
        saved: totals.saved,
        seconds_per_tick: seconds_per_tick.unwrap_or(1e-9),
        elapsed_seconds: 0.0,
        mpi_seconds: 0.0,
        start_and_end_seconds: 0.0,
        figures: Figures::default(),
        peers: peers(totals, |region| {
            profile.selects_region(region.and_then(|region| regions.get(region).copied()))
        }),
        unfiltered_peers: profile.selection.region.as_ref().map(|_| peers(totals, |_| true)),
        findings: findings(&run.definitions, totals, &sites),
        sites,
        regions,
        region_seconds: Vec::new(),
        signatures: run.definitions.signatures.clone(),
        digests: super::digests::Digests::of(totals),
        windows: totals.windows.iter().copied().filter(|it| it.until > it.from).collect(),
        history: totals.history.clone(),
        samples: LocalMap::default(),
        sample_seconds: totals.sampling.as_ref().map_or(0.0, |it| it.period_ns as f64 * 1e-9),
        tasks: totals.tasks.clone(),
        thread_totals: totals.thread_totals.clone(),
        cores: totals.cores.clone(),
        records_end: totals.records_end,
        record_bytes: run.call_blocks.iter().map(|b| b.extent().end - b.extent().start).sum(),
    };
    rank.threads = threads::of(&rank, run, totals);
    rank.communicating_threads = rank.threads.len().max(1);
    add_sites(profile, &mut rank, &run.definitions, totals);
    split_time(profile, &mut rank, totals);
    if rank.selected {
        add_regions(profile, &mut rank, totals);
    }
    rank
}

fn add_sites(profile: &mut Profile, rank: &mut Rank, definitions: &Definitions, totals: &Totals) {
    let mut seconds_by_site: FxHashMap<SiteIndex, f64> = FxHashMap::default();
    let unreturned = rank.unreturned_records().map(|(_, call)| SiteTotals {
        site: call.site,
        calls: 1,
        ticks: call.ticks(),
        ..SiteTotals::default()
    });
    for counted in totals.sites.iter().chain(&Vec::from_iter(unreturned)) {
        let bytes = |direction| {
            let flows = counted.flows.iter().filter(|flow| flow.direction == direction);
            flows.fold(0, |sum: u64, flow| sum.saturating_add(flow.bytes))
        };
        let figures = Figures {
            calls: counted.calls,
            seconds: rank.seconds(counted.ticks),
            bytes_sent: bytes(Direction::Sent),
            bytes_received: bytes(Direction::Received),
        };
        let Some(share) = rank.sites.get_mut(counted.site) else {
            let text = "the run file has lost the description of some sites, and their calls are \
                        left out";
            profile.warn(WarningKind::DamagedFile, Some(rank.header.rank), text);
            continue;
        };
        share.figures += figures;
        share.unfreed = share.unfreed.saturating_add(counted.unfreed);
        if !profile.selects_region(share.region) {
            continue;
        }
        rank.figures += figures;
        if rank.selected && figures != Figures::default() {
            *seconds_by_site.entry(share.site).or_default() += figures.seconds;
            let site = &mut profile.sites[share.site];
            add_to_site(site, rank.header.rank, figures, counted, definitions);
        }
    }
    for (site, seconds) in seconds_by_site {
        let site = &mut profile.sites[site];
        site.ranks.insert(rank.rank());
        if site.slowest.is_none_or(|(_, most)| seconds > most) {
            site.slowest = Some((rank.rank(), seconds));
        }
    }
}

fn add_to_site(
    site: &mut Site,
    rank: u32,
    figures: Figures,
    counted: &SiteTotals,
    definitions: &Definitions,
) {
    site.figures += figures;
    site.empty_polls = site.empty_polls.saturating_add(counted.empty_polls);
    site.untimed_polls = site.untimed_polls.saturating_add(counted.untimed_polls);
    for flow in &counted.flows {
        let traffic = Traffic { messages: flow.messages, bytes: flow.bytes };
        site.sizes.add(flow.direction, flow.size_class, traffic);
        let Some(buffer) = definitions.buffers.get(&flow.buffer) else { continue };
        let used = buffer_use(&mut site.buffers, buffer);
        if flow.bytes > 0 {
            used.ranks.insert(rank);
        }
        match flow.direction {
            Direction::Sent => used.sent += traffic,
            Direction::Received => used.received += traffic,
            Direction::Neither => {}
        }
    }
}

fn buffer_use<'a>(uses: &'a mut Vec<BufferUse>, buffer: &Buffer) -> &'a mut BufferUse {
    if let Some(known) = uses.iter().position(|known| known.buffer == *buffer) {
        return &mut uses[known];
    }
    let shapes = uses.iter().filter(|known| known.buffer.argument == buffer.argument).count();
    if shapes >= SHAPES_AN_ARGUMENT && buffer.shape != BufferShape::Others {
        let others = Buffer { argument: buffer.argument.clone(), shape: BufferShape::Others };
        return buffer_use(uses, &others);
    }
    let (sent, received, ranks) = Default::default();
    uses.push(BufferUse { buffer: buffer.clone(), expression: None, sent, received, ranks });
    let last = uses.len() - 1;
    &mut uses[last]
}

/// Sorts what is sent before what is received, as the standard lists arguments.
pub fn order(buffer: &Buffer) -> impl Ord {
    (buffer.argument != "sendbuf", &buffer.argument, &buffer.shape)
}

/// Leaves the start and the end of MPI out of both the elapsed time and the time in MPI.
fn split_time(profile: &Profile, rank: &mut Rank, totals: &Totals) {
    let (mut starting, mut ending, mut between) = (0.0, 0.0, 0.0);
    for share in rank.sites.values() {
        let seconds = share.figures.seconds;
        match profile.sites[share.site].operation {
            Operation::Initialize => starting += seconds,
            Operation::Finalize => ending += seconds,
            _ => between += seconds,
        }
    }
    let end = totals.finalized.unwrap_or(totals.saved.ticks);
    let lifetime = rank.seconds(end.saturating_sub(rank.header.initialized.ticks));
    rank.elapsed_seconds = (lifetime - ending).max(0.0);
    rank.mpi_seconds = between;
    rank.start_and_end_seconds = starting + ending;
}

fn add_regions(profile: &mut Profile, rank: &mut Rank, totals: &Totals) {
    for counted in &totals.regions {
        if let Some(&index) = rank.regions.get(counted.region) {
            let region = &mut profile.regions[index];
            region.trips = region.trips.saturating_add(counted.trips);
            let seconds = rank.seconds(counted.ticks);
            region.seconds += seconds;
            rank.region_seconds.push((index, seconds));
        }
    }
    // Children have higher indices, so each has its whole sum before its parent takes it.
    let mut inside: BTreeMap<RegionIndex, Figures> =
        rank.regions.values().map(|&region| (region, Figures::default())).collect();
    for share in rank.sites.values() {
        if let Some(region) = share.region {
            *inside.entry(region).or_default() += share.figures;
        }
    }
    while let Some((index, figures)) = inside.pop_last() {
        let region = &mut profile.regions[index];
        region.ranks.insert(rank.rank());
        region.mpi += figures;
        if let Some(parent) = region.parent {
            *inside.entry(parent).or_default() += figures;
        }
    }
}

fn peers(totals: &Totals, selects: impl Fn(Option<RegionId>) -> bool) -> Vec<PeerTraffic> {
    let mut peers: BTreeMap<_, Traffic> = BTreeMap::new();
    for counted in totals.peers.iter().filter(|counted| counted.messages > 0) {
        if selects(counted.region) {
            *peers.entry((counted.peer, counted.direction, counted.one_sided)).or_default() +=
                Traffic { messages: counted.messages, bytes: counted.bytes };
        }
    }
    let peer = |((peer, direction, one_sided), traffic)| PeerTraffic {
        peer,
        direction,
        one_sided,
        traffic,
    };
    peers.into_iter().map(peer).collect()
}

fn findings(
    definitions: &Definitions,
    totals: &Totals,
    sites: &LocalMap<SiteShare>,
) -> Vec<RecordedFinding> {
    let counts: FxHashMap<_, _> = totals.findings.iter().copied().collect();
    let global = |(key, fact): &(String, Fact)| match fact {
        Fact::Site(site) => Some((key.clone(), Fact::Site(sites.get(*site)?.site as u32))),
        _ => Some((key.clone(), fact.clone())),
    };
    // A finding may be newer than the totals, so count at least 1. Only `invalid-argument` can be
    // withdrawn, and so count 0.
    let count = |id, name| {
        let least = u64::from(name != Name::InvalidArgument.into());
        counts.get(id).map_or(1, |&count| count.max(least))
    };
    let recorded = definitions.findings.iter().filter_map(|(id, finding)| {
        let share = sites.get(finding.site)?;
        Some(RecordedFinding {
            site: share.site,
            region: share.region,
            name: finding.name,
            buffer: finding.buffer.and_then(|buffer| definitions.buffers.get(&buffer)).cloned(),
            repaired: finding.repaired,
            facts: finding.facts.iter().filter_map(global).collect(),
            count: count(id, finding.name),
        })
    });
    recorded.collect()
}
