//! Finds whom the calls of one-sided epochs waited for.
//!
//! Libraries differ in which call of an epoch blocks. So any call that may block is assumed to have
//! waited for the last partner call that could release it and that began while it was in progress.

use super::{Lane, Link, Partner, Reason, lookahead::Key, replay::Exchange};
use crate::clocks::Time;
use rustc_hash::FxHashMap;

/// What is waited for at one process, in the window with this identity.
pub type Gate = (u64, Signal);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// A target has opened its window to this process.
    Post,
    /// An origin has finished its accesses to this process.
    Complete,
    /// An origin has given up its lock on this process.
    Unlock,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub gate: Gate,
    pub lane: Lane,
    pub start: Time,
    /// Two shared locks do not exclude each other.
    pub is_shared: bool,
    /// A waiting call's end and result key. `None` for a call that releases waiters.
    pub waits: Option<(Time, Key)>,
}

#[derive(Default)]
pub struct Gates(FxHashMap<Gate, AtGate>);

#[derive(Default)]
struct AtGate {
    openers: Vec<Event>,
    /// Each waiting call, with the latest call so far that could have released it.
    waiters: Vec<(Event, Option<Event>)>,
}

impl Gates {
    pub fn add(&mut self, event: Event) {
        let gate = self.0.entry(event.gate).or_default();
        match event.waits {
            Some(_) => gate.waiters.push((event, None)),
            None => gate.openers.push(event),
        }
    }

    /// Every call that began before `horizon` has been added.
    pub fn settle(&mut self, horizon: Time, exchange: &Exchange) {
        self.0.retain(|&(_, signal), AtGate { openers, waiters }| {
            openers.sort_unstable_by_key(|it| (it.start, it.lane));
            let known = Vec::from_iter(openers.extract_if(.., |it| it.start < horizon));
            waiters.retain_mut(|(waiter, last)| {
                let Some((end, key)) = waiter.waits else { return false };
                let during = known[..known.partition_point(|it| it.start <= end)].iter().rev();
                let releases = |it: &&Event| {
                    it.lane.process != waiter.lane.process && !(it.is_shared && waiter.is_shared)
                };
                *last = during
                    .take_while(|it| it.start > waiter.start)
                    .find(releases)
                    .copied()
                    .or(*last);
                if end < horizon {
                    let reason = if signal == Signal::Complete {
                        Reason::LateSender
                    } else {
                        Reason::LateReceiver
                    };
                    let partner = last.map(|it| Partner {
                        lane: it.lane,
                        time: it.start,
                        attended: it.start,
                        reason,
                        levels_all: false,
                    });
                    let is_certain = end <= exchange.all_whole_until;
                    exchange.answer(waiter.lane.process, key, Link { partner, is_certain });
                }
                end >= horizon
            });
            !(openers.is_empty() && waiters.is_empty())
        });
    }
}
