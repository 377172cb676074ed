//! The program's threads, each with its ring of samples and its times.

use super::{Seen, stacks::Stacks};
use crate::{
    sys::{
        clock,
        perf::{PERIOD_NS, Ring},
        state, tasks,
    },
    trace::writer::threads,
};
use libc::pid_t;
use mpilens_format::{ClockReading, Sample, Sampling, Task};
use std::collections::{BTreeMap, BTreeSet};

/// The most threads sampled at once, and the most rows. Later threads share the last row.
const MAX_TASKS: usize = 512;

pub struct Watched {
    main: pid_t,
    started: ClockReading,
    live: BTreeMap<pid_t, Thread>,
    tasks: Vec<Task>,
    cores: BTreeSet<u32>,
    /// `None` if samples are turned off.
    stacks: Option<Stacks>,
    refusal: Option<i32>,
}

struct Thread {
    ring: Option<Ring>,
    row: usize,
    /// The monotonic time, and the thread's running and runnable time, at the last survey.
    read: Option<[u64; 3]>,
}

impl Watched {
    pub fn new(main: pid_t, started: ClockReading, samples: bool) -> Self {
        let (live, tasks, cores, refusal) = Default::default();
        Self { main, started, live, tasks, cores, stacks: samples.then(Stacks::default), refusal }
    }

    /// Returns the new samples.
    pub fn round(&mut self) -> Vec<Sample> {
        let mut samples = Vec::new();
        let rings = self.live.values_mut().filter_map(|thread| thread.ring.as_mut());
        if let Some(stacks) = &mut self.stacks {
            for ring in rings {
                ring.drain(|sample| {
                    let microseconds =
                        sample.monotonic_ns.saturating_sub(self.started.monotonic_ns) / 1000;
                    let stack = (!state::is_paused()).then(|| stacks.count(&sample)).flatten();
                    samples.extend(stack.map(|stack| Sample { microseconds, stack }));
                });
            }
        }
        self.survey();
        samples
    }

    pub fn describe(&mut self, seen: &mut Seen) {
        seen.stacks.extend(self.stacks.iter_mut().flat_map(|it| it.new.drain(..)));
        seen.tasks.clone_from(&self.tasks);
        seen.cores = self.cores.iter().copied().map(Some).collect();
        seen.sampling = self.stacks.as_ref().map(|stacks| Sampling {
            period_ns: PERIOD_NS,
            counts: stacks.counts.clone(),
            refusal: self.refusal,
        });
    }

    fn survey(&mut self) {
        let Some(all) = tasks::list() else { return };
        let is_the_programs =
            |id: &pid_t| all.contains(id) && threads::number_of(*id) != Some(None);
        let is_first = self.tasks.is_empty();
        self.live.retain(|id, _| is_the_programs(id));
        for id in [self.main].iter().chain(&all).copied().filter(is_the_programs) {
            if !self.live.contains_key(&id) && self.live.len() < MAX_TASKS {
                self.watch(id);
            }
        }
        self.cores.clear();
        for (&id, thread) in &mut self.live {
            self.cores.extend(tasks::cores(id));
            let task = &mut self.tasks[thread.row];
            task.thread = task.thread.or(threads::number_of(id).flatten());
            let Some([running, runnable]) = tasks::times(id) else { continue };
            let now = [clock::monotonic_ns(), running, runnable];
            // A thread that started since the last survey accrued all its time in this interval.
            let birth = [now[0].saturating_sub(running + runnable), 0, 0];
            let before = thread.read.replace(now).unwrap_or(if is_first { now } else { birth });
            let sums = [&mut task.watched_ns, &mut task.running_ns, &mut task.runnable_ns];
            (0..).zip(sums).for_each(|(at, sum)| *sum += now[at].saturating_sub(before[at]));
        }
    }

    fn watch(&mut self, id: pid_t) {
        let ring = self.stacks.as_ref().and_then(|_| {
            // A thread may have ended meanwhile.
            let note = |error: std::io::Error| {
                self.refusal =
                    self.refusal.or(error.raw_os_error().filter(|&it| it != libc::ESRCH));
            };
            Ring::open(id).map_err(note).ok()
        });
        if self.tasks.len() < MAX_TASKS {
            self.tasks.push(Task::default());
        }
        self.live.insert(id, Thread { ring, row: self.tasks.len() - 1, read: None });
    }
}
