//! Queues the calls of one process until every call that they could have waited for has been read.

use super::{Link, Listener, Reason, Step, lookahead::Key, replay::Exchange};
use crate::clocks::Time;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Stale match results are not swept until there are this many results.
const FEW_ANSWERS: usize = 1024;

/// A transfer that a call could have waited for.
#[derive(Clone, Copy, Debug)]
pub enum Awaited {
    /// With the receiver's position. It gets a match result only if the receiver came later.
    Send(Key, Option<u32>),
    /// A receive or a collective. It is unmatched unless it gets a match result.
    Answer(Key),
}

#[derive(Default)]
pub struct StepQueue {
    threads: Vec<ThreadQueue>,
    length: usize,
    pub answers: FxHashMap<Key, Link>,
    answers_when_swept: usize,
}

#[derive(Default)]
struct ThreadQueue {
    /// Each with the number of its entries in `awaited`.
    steps: VecDeque<(Step, u32)>,
    awaited: VecDeque<Awaited>,
    has_entered_first: bool,
}

impl StepQueue {
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline]
    pub fn push(&mut self, step: Step) {
        let thread = step.thread as usize;
        if thread >= self.threads.len() {
            self.threads.resize_with(thread + 1, ThreadQueue::default);
        }
        self.threads[thread].steps.push_back((step, 0));
        self.length += 1;
    }

    /// Adds to the thread's latest step.
    #[inline]
    pub fn awaits(&mut self, thread: u32, awaited: Awaited) {
        let queue = &mut self.threads[thread as usize];
        if let Some((_, count)) = queue.steps.back_mut() {
            *count += 1;
            queue.awaited.push_back(awaited);
        }
    }

    /// Gives `listener` the calls that ended before `horizon`. Returns how many there were.
    pub fn release(
        &mut self,
        horizon: Time,
        exchange: &Exchange,
        listener: &mut impl Listener,
    ) -> usize {
        let (held, mut links) = (self.length, Vec::new());
        let mut oldest = horizon;
        for queue in &mut self.threads {
            while let Some(&(step, count)) = queue.steps.front() {
                if !std::mem::replace(&mut queue.has_entered_first, true) {
                    listener.entered(&step);
                }
                if step.end >= horizon {
                    oldest = oldest.min(step.start);
                    break;
                }
                let awaited = queue.awaited.drain(..count as usize);
                links.clear();
                links.extend(awaited.map(|it| link(it, &step, &mut self.answers, exchange)));
                listener.finished(&step, &links);
                queue.steps.pop_front();
                queue.has_entered_first = false;
                self.length -= 1;
            }
        }
        self.sweep(oldest);
        held - self.length
    }

    /// Drops the match results of sends that had already completed or were freed.
    fn sweep(&mut self, oldest_start: Time) {
        if self.answers.len() > 2 * self.answers_when_swept + FEW_ANSWERS {
            self.answers.retain(|_, link| {
                link.partner.is_none_or(|partner| {
                    partner.reason != Reason::LateReceiver || partner.attended > oldest_start
                })
            });
            self.answers_when_swept = self.answers.len();
        }
    }
}

#[inline]
fn link(
    awaited: Awaited,
    step: &Step,
    answers: &mut FxHashMap<Key, Link>,
    exchange: &Exchange,
) -> Link {
    let (answer, is_certain) = match awaited {
        Awaited::Send(key, receiver) => {
            let is_whole = |at: u32| exchange.processes[at as usize].whole_until >= step.end;
            (answers.remove(&key), receiver.is_some_and(is_whole) && !step.follows_damage)
        }
        Awaited::Answer(key) => (answers.remove(&key), false),
    };
    answer.unwrap_or(Link { partner: None, is_certain })
}
