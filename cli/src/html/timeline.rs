//! The timeline: a lane of blocks for each thread.
//!
//! A block is one call for as long as a lane has room. After that, short calls that follow each
//! other are merged, and long ones, which matter most, stay as they are.

use super::{packed::pack, sites::Shown};
use mpilens_analysis::{
    Analysis, Progress,
    clocks::Clock,
    profile::{Profile, Rank},
    progress::Counter,
};
use mpilens_format::Reading;
use rayon::prelude::*;
use serde::Serialize;
use std::{collections::BTreeMap, ops::Range};

/// For all lanes together: about 5 MB.
const BLOCKS: usize = 450_000;
const LEAST_BLOCKS_A_LANE: usize = 8;

/// A merged block's times are rounded to its usual length divided by this, to pack into one
/// character.
const STEPS_A_BLOCK: u64 = 30;

#[derive(Serialize)]
pub struct Timeline {
    nanoseconds: u64,
    lanes: String,
    /// The critical path: a rank, a start and an end for each stretch.
    path: String,
}

pub fn timeline(analysis: &Analysis, shown: &Shown, progress: Progress) -> Timeline {
    let Analysis { profile, clocks, .. } = analysis;
    let all = profile.ranks.iter().enumerate().map(|(at, rank)| (rank, clocks.of(at)));
    let ranks: Vec<_> = all.filter(|(rank, _)| rank.selected).collect();
    let lives = || ranks.iter().map(|&(rank, clock)| life(rank, clock));
    let origin = lives().map(|life| life.start).min().unwrap_or(0);
    let nanoseconds = lives().map(|life| life.end - origin).max().unwrap_or(0).max(1);
    let threads: usize = ranks.iter().map(|(rank, _)| rank.threads.len().max(1)).sum();
    let room = (BLOCKS / threads.max(1)).max(LEAST_BLOCKS_A_LANE);
    let scale = Scale { origin, room, merged_length: nanoseconds.div_ceil(room as u64) };

    let counter = Counter::new(progress, "Drawing the timeline", ranks.len());
    let lanes = ranks.par_iter().map(|&(rank, clock)| {
        counter.step();
        scale.lanes_of(profile, shown, rank, clock)
    });
    let path = analysis.predictions.critical_path.iter().flat_map(|stretch| {
        let [start, end] =
            [stretch.start, stretch.end].map(|it| (it as u64).saturating_sub(origin));
        [stretch.rank.into(), start, end]
    });
    Timeline { nanoseconds, lanes: lanes.collect(), path: pack(path) }
}

/// From the end of `MPI_Init` to the start of `MPI_Finalize`, in nanoseconds.
fn life(rank: &Rank, clock: Clock) -> Range<u64> {
    let start = clock.nanoseconds(rank.header.initialized.ticks) as u64;
    start..start.saturating_add((rank.elapsed_seconds * 1e9) as u64)
}

#[derive(Clone, Copy)]
struct Scale {
    origin: u64,
    /// How many single calls a lane may hold.
    room: usize,
    merged_length: u64,
}

impl Scale {
    fn lanes_of(self, profile: &Profile, shown: &Shown, rank: &Rank, clock: Clock) -> String {
        let life = life(rank, clock);
        let time =
            |ticks| (clock.nanoseconds(ticks) as u64).clamp(life.start, life.end) - self.origin;
        let mut lanes = BTreeMap::<u32, Lane>::new();
        let mut add = |thread, site, ticks: Range<u64>, calls, inside: f64| {
            let (start, end) = (time(ticks.start), time(ticks.end.max(ticks.start)));
            if let Some(site) = shown.position(site) {
                let inside = ((inside * 1e9) as u64).min(end - start);
                lanes
                    .entry(thread)
                    .or_default()
                    .add(Block { start, end, site, calls, inside }, self);
            }
        };
        let read = rank.read_calls(|thread, share, call| {
            if profile.selects_region(share.region) {
                add(
                    thread,
                    share.site,
                    call.start..call.end,
                    call.count(),
                    rank.seconds(call.ticks()),
                );
            }
        });
        for thread in &rank.threads {
            let open = thread.in_call.and_then(|it| Some((it, rank.sites.get(it.local_site)?)));
            if let Some((call, share)) = open.filter(|(_, it)| profile.selects_region(it.region)) {
                // Only a part of a run of polls is inside MPI.
                let inside = call.seconds.min(share.figures.seconds);
                add(thread.thread, call.site, call.start..rank.saved.ticks, 1, inside);
            }
        }
        if lanes.is_empty() {
            lanes.insert(0, Lane::default());
        }
        let first = match (read, rank.records_end) {
            (Err(_), _) => 0..0,
            (Ok(()), end) => time(0)..end.map_or(life.end - self.origin, |end| time(end.ticks)),
        };
        let windows = rank.windows.iter().map(|it| time(it.from)..time(it.until));
        let recorded = stretches(rank, [first].into_iter().chain(windows), time, self.room);
        let packed =
            lanes.into_iter().map(|(thread, lane)| lane.pack(rank.rank(), thread, &recorded));
        packed.collect()
    }
}

/// Used in place of a percentage, to mark a stretch that has single records.
const RECORDED: u64 = 101;

/// A start, an end and a percentage in calls that can wait, in order: the `recorded` stretches, and
/// between them up to about `room` from the totals over time.
fn stretches(
    rank: &Rank,
    recorded: impl Iterator<Item = Range<u64>>,
    time: impl Fn(u64) -> u64,
    room: usize,
) -> Vec<[u64; 3]> {
    let every = rank.history.len().div_ceil(room / 2).max(1);
    let start = Reading { ticks: rank.header.initialized.ticks, ..Reading::default() };
    let some = rank.history.iter().step_by(every).chain(rank.history.last());
    let readings = Vec::from_iter([&start].into_iter().chain(some));
    let mut recorded = recorded.filter(|it| !it.is_empty()).peekable();
    let (mut all, mut now) = (Vec::new(), time(0));
    for pair in readings.windows(2) {
        let ticks = pair[1]
            .ticks
            .saturating_sub(pair[0].ticks)
            .saturating_mul(rank.communicating_threads as u64);
        let percent = (100.0 * pair[1].communicating.saturating_sub(pair[0].communicating) as f64
            / ticks.max(1) as f64)
            .min(100.0) as u64;
        let end = time(pair[1].ticks);
        while now < end {
            let next = match recorded.next_if(|it| it.start <= now) {
                Some(it) => [now, it.end.max(now), RECORDED],
                None => [now, recorded.peek().map_or(end, |it| it.start.min(end)), percent],
            };
            now = next[1];
            all.push(next);
        }
    }
    all.extend(recorded.map(|it| [it.start, it.end, RECORDED]));
    all
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Block {
    start: u64,
    end: u64,
    /// The site with the most time in the block.
    site: usize,
    calls: u64,
    /// The nanoseconds inside MPI.
    inside: u64,
}

#[derive(Default)]
struct Lane {
    blocks: Vec<Block>,
    /// The time of each site in the last block.
    shares: Vec<(usize, u64)>,
    /// How long a block may grow by merging. 0 while each call has its own.
    merged_length: u64,
}

impl Lane {
    fn add(&mut self, block: Block, scale: Scale) {
        self.push(block);
        if self.merged_length == 0 && self.blocks.len() > scale.room {
            self.merged_length = scale.merged_length;
            std::mem::take(&mut self.blocks).into_iter().for_each(|block| self.push(block));
        }
    }

    /// Calls that overlap, as runs of polls do, always share a block.
    fn push(&mut self, block: Block) {
        let floor = self.blocks.iter().rev().nth(1).map_or(0, |earlier| earlier.end);
        let joins = |last: &&mut Block| {
            block.start < last.end || block.end - last.start < self.merged_length
        };
        let Some(last) = self.blocks.last_mut().filter(joins) else {
            self.shares.clear();
            self.shares.push((block.site, block.inside));
            return self.blocks.push(block);
        };
        last.start = last.start.min(block.start).max(floor);
        last.end = last.end.max(block.end);
        last.calls = last.calls.saturating_add(block.calls);
        last.inside = last.inside.saturating_add(block.inside);
        let known = self.shares.iter().position(|&(site, _)| site == block.site);
        let at = known.unwrap_or_else(|| {
            self.shares.push((block.site, 0));
            self.shares.len() - 1
        });
        self.shares[at].1 = self.shares[at].1.saturating_add(block.inside);
        // Keep the site with the most time first.
        if self.shares[at].1 > self.shares[0].1 {
            self.shares.swap(0, at);
            last.site = block.site;
        }
    }

    /// Closes short gaps between merged blocks. Gaps inside them are hidden, so these would suggest
    /// a pattern that is not there.
    fn close_gaps(&mut self) {
        for at in 1..self.blocks.len() {
            let (next, block) = (self.blocks[at], &mut self.blocks[at - 1]);
            if block.calls.min(next.calls) > 1 && next.start - block.end < self.merged_length / 2 {
                block.end = next.start;
            }
        }
    }

    fn pack(mut self, rank: u32, thread: u32, stretches: &[[u64; 3]]) -> String {
        self.close_gaps();
        let unit =
            if self.merged_length == 0 { 1 } else { (self.merged_length / STEPS_A_BLOCK).max(2) };
        let count = self.blocks.len() as u64;
        let head = [rank.into(), thread.into(), unit, stretches.len() as u64, count];
        let mut before = 0;
        let blocks = self.blocks.iter().flat_map(|block| {
            let [start, end] = [block.start, block.end].map(|time| (time + unit / 2) / unit);
            let gap = start - std::mem::replace(&mut before, end);
            let share = block.inside as f64 / (block.end - block.start).max(1) as f64;
            [
                gap,
                end - start,
                block.site as u64,
                block.calls,
                (100.0 * share.min(1.0)).round() as u64,
            ]
        });
        pack(head.into_iter().chain(stretches.concat()).chain(blocks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_lane_merges_short_calls_and_keeps_long_ones() {
        let scale = Scale { origin: 0, room: 10, merged_length: 100 };
        let call = |start, length, site| Block {
            start,
            end: start + length,
            site,
            calls: 1,
            inside: length,
        };
        let mut lane = Lane::default();
        for start in (0..200).step_by(10) {
            lane.add(call(start, 1, 0), scale);
            lane.add(call(start + 2, 3, 1), scale);
        }
        lane.add(call(200, 700, 2), scale);
        let merged = |start| Block { start, end: start + 95, site: 1, calls: 20, inside: 40 };
        assert_eq!(lane.blocks, [merged(0), merged(100), call(200, 700, 2)]);
        lane.close_gaps();
        assert_eq!(lane.blocks.iter().map(|block| block.end).collect::<Vec<_>>(), [100, 195, 900]);
    }
}
