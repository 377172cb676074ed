//! Folds polls that find nothing into runs. Every one is counted. Where they come so fast that
//! reading the clock would slow the program, only some are timed, and stand for the others.

use super::{Site, stream::Stream, tally::Counter};
use crate::sys::clock;
use std::{
    cell::{Cell, RefCell},
    ops::Range,
};

/// Polls are timed about this often, so that the clock takes under 1% of the time.
const SAMPLING_MICROSECONDS: u64 = 4;
const MAX_STRIDE: u64 = 64;
/// About what the shim spends on a poll outside its two clock readings. It counts as time in the
/// poll, or half of a loop that does nothing but poll would pass for computation.
const OVERHEAD_NANOSECONDS: u64 = 40;

/// One thread's polls at one site.
pub struct Sampler {
    /// How many more may go untimed. 0 outside a run.
    countdown: Cell<u64>,
    /// Timed and untimed.
    polls: &'static Counter,
    /// Kept from run to run, since short runs tend to be alike.
    pace: Cell<Pace>,
    run: Cell<Option<Run>>,
}

#[derive(Clone, Copy)]
struct Pace {
    stride: u64,
    /// From one poll to the next, and inside one.
    spacing: u64,
    duration: u64,
}

#[derive(Clone, Copy)]
struct Run {
    start: u64,
    /// Of the latest poll that was timed.
    end: u64,
    count: u64,
    ticks: u64,
    /// The counter's untimed polls that `count` and `ticks` already hold.
    untimed_so_far: u64,
}

impl Sampler {
    pub fn new(polls: &'static Counter) -> Self {
        let pace = Pace { stride: 1, spacing: 0, duration: 0 };
        Self { countdown: Cell::new(0), polls, pace: Cell::new(pace), run: Cell::new(None) }
    }

    #[inline(always)]
    pub fn wants_time(&self) -> bool {
        self.countdown.get() == 0
    }

    #[inline(always)]
    pub fn count_untimed(&self) {
        self.countdown.set(self.countdown.get().saturating_sub(1));
        self.polls.add(0, 1);
    }

    #[inline]
    pub fn run_start(&self) -> Option<u64> {
        self.run.get().map(|run| run.start)
    }

    /// The time of an untimed poll that found something, and has just ended.
    pub fn estimate(&self, end: u64) -> Range<u64> {
        let earliest = self.run.get().map_or(0, |run| run.end);
        end.saturating_sub(self.pace.get().duration).max(earliest).min(end)..end
    }
}

/// The runs that one thread has open: several, where it polls from sites in turn.
#[derive(Default)]
pub struct Polls {
    open: RefCell<Vec<&'static Site>>,
    /// The runs' start, plus all ticks given to them. Estimates never take this past the clock.
    accounted_until: Cell<u64>,
}

impl Polls {
    pub fn count_timed(&self, stream: &Stream, site: &'static Site, start: u64, end: u64) {
        let Some(sampler) = &site.sampler else { return };
        sampler.polls.add(1, 0);
        let mut pace = Pace { duration: end - start, ..sampler.pace.get() };
        let mut run = sampler.run.get().unwrap_or_else(|| {
            let mut open = self.open.borrow_mut();
            if open.is_empty() {
                self.accounted_until.set(start);
                stream.hold_calls();
            }
            open.push(site);
            Run { start, end, count: 0, ticks: 0, untimed_so_far: sampler.polls.read().1 }
        });
        let (is_first, since) = (run.count == 0, end.saturating_sub(run.end));
        let polls = self.extend(&mut run, site, sampler, 1, pace.duration, end);
        if !is_first {
            pace.spacing = since / polls;
            let wanted = SAMPLING_MICROSECONDS * clock::ticks_a_microsecond() / pace.spacing.max(1);
            pace.stride = wanted.clamp(1, MAX_STRIDE.min(2 * pace.stride));
        }
        // The clock's low bit keeps the samples out of step with any rhythm in the program.
        sampler.countdown.set((pace.stride - 1) ^ (u64::from(pace.stride > 2) & end));
        sampler.pace.set(pace);
        sampler.run.set(Some(Run { end, ..run }));
    }

    /// Writes the open runs, which ended by `now`.
    pub fn close(&self, stream: &Stream, now: u64) {
        let mut last_end = 0;
        for site in self.open.borrow_mut().drain(..) {
            let Some((sampler, mut run)) =
                site.sampler.as_ref().and_then(|s| Some((s, s.run.take()?)))
            else {
                continue;
            };
            let pace = sampler.pace.get();
            let untimed = self.extend(&mut run, site, sampler, 0, pace.duration, now);
            last_end = (run.end + untimed * pace.spacing).min(now).max(run.end).max(last_end);
            sampler.countdown.set(0);
            stream.polls(site.id, run.start..last_end, (run.count, run.ticks));
        }
        stream.allow_calls();
    }

    /// Adds the polls since the last sample, `timed` among them. Returns how many they are.
    fn extend(
        &self,
        run: &mut Run,
        site: &Site,
        sampler: &Sampler,
        timed: u64,
        each: u64,
        now: u64,
    ) -> u64 {
        let untimed = sampler.polls.read().1;
        let polls = untimed - run.untimed_so_far + timed;
        let each = each + OVERHEAD_NANOSECONDS * clock::ticks_a_microsecond() / 1000;
        let ticks = (polls * each).min(now.saturating_sub(self.accounted_until.get()));
        self.accounted_until.set(self.accounted_until.get() + ticks);
        site.calls.add(0, ticks);
        *run = Run {
            count: run.count + polls,
            ticks: run.ticks + ticks,
            untimed_so_far: untimed,
            ..*run
        };
        polls
    }
}
