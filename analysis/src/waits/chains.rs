//! Follows each wait back to the ranks that caused it.
//!
//! Since the waiter and its partner last synchronised, the partner has spent more time than the
//! waiter on something. Extra busy time is blamed on the partner. Extra waiting is blamed on
//! whoever caused that wait, which is already known, since that wait ended earlier.

use super::{
    culprits::{Ledger, Origin},
    history::{History, Mix, keep_largest},
    timeline::{Doing, Stall, Timeline},
};
use crate::{
    clocks::Time,
    matching::{Lane, Reason},
    profile::Profile,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A wait is shared among at most this many causes, the largest.
const CAUSES: usize = 4;

pub struct Chains<'a> {
    /// By process and thread: whose fault each of its waits was.
    waited: Vec<Vec<History<Origin>>>,
    /// When one of two lanes last waited for a message to or from the other.
    last_met: FxHashMap<(Lane, Lane), Time>,
    ledger: Ledger<'a>,
    stalls: Vec<Stall>,
}

/// How the partner's busy time differs from the waiter's.
struct Excess {
    amount: f64,
    /// Where the partner spent more, in shares that sum to 1. Unused entries are 0.
    shares: [(Doing, f32); CAUSES],
}

impl<'a> Chains<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let waited = vec![Vec::new(); profile.ranks.len()];
        let (last_met, stalls) = Default::default();
        Self { waited, last_met, ledger: Ledger::new(profile), stalls }
    }

    pub fn into_ledger(self) -> Ledger<'a> {
        self.ledger
    }

    /// Takes the stalls that a round has found.
    pub fn follow(&mut self, timelines: &mut [Timeline]) {
        let mut stalls = std::mem::take(&mut self.stalls);
        timelines.iter_mut().for_each(|timeline| stalls.append(&mut timeline.stalls));
        stalls.par_sort_unstable_by_key(|it| (it.partner.time, it.partner.lane, it.lane));
        stalls.iter_mut().for_each(|stall| self.note_meeting(stall));
        let excesses: Vec<Excess> = (stalls.par_iter())
            .map_init(Comparer::default, |comparer, stall| comparer.excess(stall, timelines))
            .collect();
        let mut causes = Mix::new();
        for (stall, excess) in stalls.drain(..).zip(&excesses) {
            self.find_causes(&stall, excess, &mut causes);
            self.charge(&stall, &causes);
        }
        self.stalls = stalls;
        timelines.par_iter_mut().zip(&mut self.waited).for_each(|(timeline, waited)| {
            timeline.forget_details();
            waited.iter_mut().for_each(History::thin);
        });
    }

    fn note_meeting(&mut self, stall: &mut Stall) {
        let Stall { lane, partner, .. } = *stall;
        let pair = (lane.min(partner.lane), lane.max(partner.lane));
        let met = match partner.reason {
            // Not stored for collectives, which would need an entry for every pair of members.
            Reason::LateArrival => self.last_met.get(&pair).copied(),
            _ => self.last_met.insert(pair, partner.time),
        };
        stall.level_at = stall.level_at.max(met.unwrap_or(0)).min(stall.start);
    }

    fn find_causes(&self, stall: &Stall, excess: &Excess, causes: &mut Mix<Origin>) {
        let Stall { lane, partner, level_at, start, .. } = *stall;
        causes.clear();
        for (lane, sign, until) in [(partner.lane, 1.0, partner.time), (lane, -1.0, start)] {
            if let Some(waited) = self.waited_by(lane) {
                waited.add_to(causes, sign, level_at, until);
            }
        }
        // Waits that the two caused each other, even through other ranks, offset the excess.
        let is_mutual = |&mut ((process, _), _): &mut (Origin, f64)| {
            lane.process != partner.lane.process
                && (process == lane.process || process == partner.lane.process)
        };
        let paid: f64 = causes.extract_if(.., is_mutual).map(|(_, amount)| amount).sum();
        let others: f64 = causes.iter().map(|&(_, amount)| amount.max(0.0)).sum();
        let mut own = (excess.amount + paid).max(if others > 0.0 { 0.0 } else { 1.0 });
        if others > 0.0 {
            // Work before the partner's last wait cost nothing: it only shortened that wait.
            let waited_until =
                self.waited_by(partner.lane).and_then(|it| it.last_end_by(partner.time));
            let since_then = (partner.time - waited_until.unwrap_or(0)) as f64;
            let absorbed = (own - since_then).clamp(0.0, others);
            own -= absorbed;
            causes.iter_mut().for_each(|(_, amount)| *amount *= 1.0 + absorbed / others);
        }
        let own_part = |&(doing, share): &(Doing, f32)| {
            (share > 0.0).then(|| ((partner.lane.process, doing), own * f64::from(share)))
        };
        causes.extend(excess.shares.iter().filter_map(own_part));
        keep_largest(causes, CAUSES, (partner.time - start) as f64);
    }

    fn waited_by(&self, lane: Lane) -> Option<&History<Origin>> {
        self.waited[lane.process as usize].get(lane.thread as usize)
    }

    fn charge(&mut self, stall: &Stall, causes: &Mix<Origin>) {
        let threads = &mut self.waited[stall.lane.process as usize];
        let thread = stall.lane.thread as usize;
        if thread >= threads.len() {
            threads.resize_with(thread + 1, History::default);
        }
        let mut start = stall.start;
        for &(origin, amount) in causes {
            let end = start + amount as Time;
            threads[thread].push(start, end, origin);
            start = end;
        }
        if stall.is_selected {
            self.ledger.charge(stall, causes);
        }
    }
}

/// Works out one [`Excess`] after another.
#[derive(Default)]
struct Comparer {
    /// The cache key: the latest partner and interval, which the waiters at a collective share.
    asked: Option<(Lane, Time, Time)>,
    partners_mix: Mix<Doing>,
    partners_amount: f64,
    difference: Mix<Doing>,
}

impl Comparer {
    fn excess(&mut self, stall: &Stall, timelines: &[Timeline]) -> Excess {
        let Stall { lane, partner, level_at, start, .. } = *stall;
        let add = |mix: &mut Mix<Doing>, lane: Lane, sign, until| {
            let busy = timelines[lane.process as usize].busy(lane.thread);
            busy.map_or(0.0, |busy| busy.add_to(mix, sign, level_at, until))
        };
        let question = (partner.lane, level_at, partner.time);
        if self.asked.replace(question) != Some(question) {
            self.partners_mix.clear();
            self.partners_amount = add(&mut self.partners_mix, partner.lane, 1.0, partner.time);
        }
        let mix = &mut self.difference;
        mix.clone_from(&self.partners_mix);
        let amount = self.partners_amount - add(mix, lane, -1.0, start);
        let explained: f64 = mix.iter().map(|&(_, more)| more.max(0.0)).sum();
        if explained < 0.02 * (partner.time - start) as f64 {
            // No excess: the two took turns at the same work, or the partner only waited.
            mix.clone_from(&self.partners_mix);
        }
        keep_largest(mix, CAUSES, 1.0);
        let mut shares = [(Doing::Unknown, 0.0); CAUSES];
        shares[0].1 = 1.0;
        for (share, &(doing, more)) in shares.iter_mut().zip(&*mix) {
            *share = (doing, more as f32);
        }
        Excess { amount, shares }
    }
}
