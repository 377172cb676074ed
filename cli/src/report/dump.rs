//! Every recorded call as one line of JSON, rank by rank.

use super::json::{CallLine, Movement, Origin, TransferEntry};
use mpilens_analysis::{
    RankSet,
    clocks::{Clock, Clocks},
    profile::{Profile, Rank},
};
use mpilens_format::{
    RunFile,
    calls::{Call, Record},
};
use std::io::Write;

/// Returns the ranks of which some records could not be read.
pub fn write(profile: &Profile, clocks: &Clocks, out: &mut dyn Write) -> anyhow::Result<RankSet> {
    let regions: Vec<_> = (0..profile.regions.len()).map(|it| profile.region_path(it)).collect();
    let mut damaged = RankSet::default();
    for (position, rank) in profile.ranks.iter().enumerate().filter(|(_, rank)| rank.selected) {
        let mut written = Ok(());
        let is_whole = rank.open().map(RunFile::with_windows).is_ok_and(|run| {
            let process =
                Process { profile, regions: &regions, rank, run: &run, clock: clocks.of(position) };
            let mut line = Vec::new();
            let mut write = |thread, call: Call| {
                if written.is_ok() {
                    line.clear();
                    written = process
                        .describe(thread, call, &mut line)
                        .and_then(|()| out.write_all(&line));
                }
            };
            let damage = run.read_records(|thread, record| {
                if let Record::Call(call) = record {
                    write(thread, call);
                }
            });
            rank.unreturned_records().for_each(|(thread, call)| write(thread, call));
            damage.is_ok_and(|damage| damage.is_empty())
        });
        written?;
        if !is_whole {
            damaged.insert(rank.rank());
        }
    }
    Ok(damaged)
}

struct Process<'a> {
    profile: &'a Profile,
    /// The path of each region.
    regions: &'a [String],
    rank: &'a Rank,
    run: &'a RunFile,
    clock: Clock,
}

impl Process<'_> {
    /// Adds nothing to `line` for a call outside the selection.
    fn describe(&self, thread: u32, call: Call, line: &mut Vec<u8>) -> std::io::Result<()> {
        let Self { profile, rank, .. } = *self;
        let share = rank.sites.get(call.site).filter(|share| profile.selects_region(share.region));
        let Some(share) = share else { return Ok(()) };
        let transfers = call.transfers.iter().filter_map(|transfer| {
            let origin = Origin::new(profile, rank.sites.get(transfer.site)?.site);
            let communicators = &self.run.definitions.communicators;
            let communicator = transfer.communicator.and_then(|id| communicators.get(&id));
            Some(TransferEntry::new(origin, communicator.map(Into::into), transfer))
        });
        let transfers: Vec<_> = transfers.collect();
        let on_time_line = |ticks| self.clock.nanoseconds(ticks) as f64 / 1e9;
        let described = CallLine {
            rank: rank.rank(),
            thread,
            origin: Origin::new(profile, share.site),
            binding: profile.sites[share.site].binding,
            region: share.region.map(|region| &*self.regions[region]),
            start: on_time_line(call.start),
            end: on_time_line(call.end),
            seconds: (rank.seconds(call.ticks()) * 1e9).round() / 1e9,
            count: call.count(),
            movement: Movement::of(&transfers),
            transfers: &transfers,
        };
        serde_json::to_writer(&mut *line, &described)?;
        line.write_all(b"\n")
    }
}
