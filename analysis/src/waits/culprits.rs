//! Sums up whose fault the waits were, and tells a culprit from noise.
//!
//! In any program some rank comes last. A culprit is late by more than the typical rank, by more
//! than chance explains, and by enough to matter.

use super::{
    history::add_to_mix,
    timeline::{Doing, Stall},
};
use crate::{
    RankSet,
    clocks::{self, Time},
    profile::{Profile, SiteIndex},
};
use rustc_hash::FxHashMap;

/// A culprit is late for at least this many times as long as the median rank.
const LEAST_RATIO: f64 = 3.0;
/// A culprit's lateness beyond the median rank's is at least a share of the run. The share rises
/// with the time lost to the scheduler, from the first value up to the second.
pub(super) const LEAST_SHARE: (f64, f64) = (0.05, 0.2);
const LOST_TIME_WEIGHT: f64 = 0.5;
/// It is also at least this many standard deviations of what chance would give.
pub(super) const LEAST_DEVIATIONS: f64 = 3.0;
/// The seconds for which a scheduler may keep a rank from its core, by chance.
pub(super) const TIME_SLICE: f64 = 0.015;

/// What a rank was doing while others waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    /// Running the program's own code, after one call that communicates and before the next.
    Between(SiteIndex, SiteIndex),
    /// In an MPI call, and not waiting: moving data, say, or writing a file.
    Inside(SiteIndex),
    /// Running its own code where there are only totals, which do not tell between which calls.
    Unrecorded,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Culprit {
    pub rank: u32,
    /// The waiting that it caused, directly or through others, summed over the ranks that waited.
    pub seconds: f64,
    /// How long it was late, however many ranks waited.
    pub late_seconds: f64,
    /// The part of that by which it was also behind the next latest rank, as far as is known.
    pub lead_seconds: f64,
    pub victims: RankSet,
    /// Worst first, and never empty.
    pub causes: Vec<Cause>,
}

impl Culprit {
    /// Whether a part of its figures comes from totals.
    pub fn is_estimate(&self) -> bool {
        self.causes.iter().any(|cause| cause.is_estimate)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub activity: Activity,
    pub seconds: f64,
    /// The sites that waited for it, worst first.
    pub waiting: Vec<(SiteIndex, f64)>,
    /// Whether a part of it lies beyond the unbroken records.
    pub is_estimate: bool,
}

impl Cause {
    pub(super) fn scaled(mut self, factor: f64) -> Self {
        self.waiting.iter_mut().for_each(|(_, seconds)| *seconds *= factor);
        Self { seconds: self.seconds * factor, is_estimate: true, ..self }
    }

    /// Keeps `causes` worst first, with each activity once.
    pub(super) fn add_to(self, causes: &mut Vec<Self>) {
        match causes.iter_mut().find(|known| known.activity == self.activity) {
            Some(known) => {
                known.seconds += self.seconds;
                known.is_estimate |= self.is_estimate;
                for (site, seconds) in self.waiting {
                    add_to_mix(&mut known.waiting, site, seconds);
                }
                known.waiting.sort_by(|a, b| b.1.total_cmp(&a.1));
            }
            None => causes.push(self),
        }
        causes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    }
}

/// A process's position, and what it was doing.
pub(super) type Origin = (u32, Doing);

pub(super) struct Ledger<'a> {
    profile: &'a Profile,
    /// By position.
    accounts: Vec<Account>,
}

#[derive(Clone, Default)]
struct Account {
    /// By its activity and the site that waited.
    entries: FxHashMap<(Activity, SiteIndex), Amounts>,
    victims: RankSet,
    late_seconds: f64,
    /// The latest stretch of time in which it was late. Many ranks may wait through the same one.
    episode: (Time, Time),
    /// The variance that the earlier episodes would give its lateness, were they down to chance.
    variance: f64,
}

#[derive(Clone, Copy, Default)]
struct Amounts {
    caused: f64,
    late: f64,
}

impl<'a> Ledger<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, accounts: vec![Account::default(); profile.ranks.len()] }
    }

    /// `causes` have their nanoseconds. Stalls come in the order of their ends.
    pub fn charge(&mut self, stall: &Stall, causes: &[(Origin, f64)]) {
        let partner = stall.partner.lane.process;
        let is_lateness = |(position, doing): Origin| {
            position == partner && matches!(doing, Doing::Between(..) | Doing::Inside(_))
        };
        let own: f64 = causes.iter().filter(|cause| is_lateness(cause.0)).map(|it| it.1).sum();
        let new_share =
            self.accounts[partner as usize].add_episode(own as Time, stall.partner.time);
        let victim = self.profile.ranks[stall.lane.process as usize].rank();
        for &(origin @ (position, doing), nanoseconds) in causes {
            let Some(activity) = doing.activity() else { continue };
            let account = &mut self.accounts[position as usize];
            let amounts = account.entries.entry((activity, stall.site)).or_default();
            let seconds = nanoseconds * 1e-9;
            amounts.caused += seconds * stall.waiting_share;
            if is_lateness(origin) {
                amounts.late += seconds * new_share;
                account.late_seconds += seconds * new_share;
            }
            account.victims.insert(victim);
        }
    }

    /// The leading causes of every rank, each with its position, whether or not it stands out.
    pub fn causes(self) -> impl Iterator<Item = (usize, Cause)> {
        const LEADING: usize = 8;
        self.accounts.into_iter().enumerate().flat_map(|(at, account)| {
            account.into_culprit(0).causes.into_iter().take(LEADING).map(move |cause| (at, cause))
        })
    }

    /// `run_seconds` is how long a stretch of the run the charges cover, and `lost_seconds`
    /// how much of it the mean rank was seen to lose to the scheduler.
    /// `leads` are those of [`leads`](super::phases::leads).
    pub fn culprits(self, run_seconds: f64, lost_seconds: f64, leads: &[f64]) -> Vec<Culprit> {
        let least = (LOST_TIME_WEIGHT * lost_seconds)
            .clamp(LEAST_SHARE.0 * run_seconds, LEAST_SHARE.1 * run_seconds);
        let count = self.accounts.len();
        let typical = median(self.accounts.iter().map(|it| it.late_seconds).collect(), count);
        let by_gap: Vec<_> = self.accounts.iter().map(Account::lateness_by_gap).collect();
        let mut gaps: FxHashMap<Activity, Vec<f64>> = FxHashMap::default();
        by_gap.iter().flatten().for_each(|(&gap, &late)| gaps.entry(gap).or_default().push(late));
        let typical_in: FxHashMap<_, _> =
            gaps.into_iter().map(|(gap, all)| (gap, median(all, count))).collect();

        let mut culprits = Vec::new();
        for (((account, gaps), rank), &lead) in
            self.accounts.into_iter().zip(by_gap).zip(&self.profile.ranks).zip(leads)
        {
            let chance = LEAST_DEVIATIONS * (account.variance + account.last_variance()).sqrt();
            let stands_out = |late: f64, typical: f64| {
                late > LEAST_RATIO * typical && late - typical > chance.max(least)
            };
            // Also compare by phase and by place, since ranks that are each slow somewhere else
            // would hide each other in the median.
            if stands_out(account.late_seconds, typical)
                || stands_out(lead.min(account.late_seconds), LEAST_SHARE.0 * run_seconds)
                || gaps.iter().any(|(gap, &late)| stands_out(late, typical_in[gap]))
            {
                culprits.push(account.into_culprit(rank.rank()));
            }
        }
        culprits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        culprits
    }
}

impl Account {
    /// Adds lateness of `length` that ended at `end`. Returns the share of it not counted before.
    fn add_episode(&mut self, length: Time, end: Time) -> f64 {
        if length <= 0 {
            return 0.0;
        }
        let (start, (known_start, known_end)) = (end - length, self.episode);
        let overlap = end.min(known_end) - start.max(known_start);
        if overlap > 0 {
            self.episode = (start.min(known_start), end.max(known_end));
        } else {
            self.variance += self.last_variance();
            self.episode = (start, end);
        }
        1.0 - overlap.max(0) as f64 / length as f64
    }

    fn last_variance(&self) -> f64 {
        clocks::seconds(self.episode.1 - self.episode.0).min(TIME_SLICE).powi(2)
    }

    fn lateness_by_gap(&self) -> FxHashMap<Activity, f64> {
        let mut gaps = FxHashMap::default();
        for (&(activity, _), amounts) in &self.entries {
            if matches!(activity, Activity::Between(..)) {
                *gaps.entry(activity).or_default() += amounts.late;
            }
        }
        gaps
    }

    fn into_culprit(self, rank: u32) -> Culprit {
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        entries.sort_unstable_by_key(|&(key, _)| key);
        let cause = |entries: &[((Activity, SiteIndex), Amounts)]| {
            let mut waiting: Vec<_> = entries.iter().map(|(key, it)| (key.1, it.caused)).collect();
            waiting.sort_by(|a, b| b.1.total_cmp(&a.1));
            let seconds = waiting.iter().map(|&(_, seconds)| seconds).sum();
            Cause { activity: entries[0].0.0, seconds, waiting, is_estimate: false }
        };
        let mut causes: Vec<_> = entries.chunk_by(|a, b| a.0.0 == b.0.0).map(cause).collect();
        causes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let seconds = causes.iter().map(|cause| cause.seconds).sum();
        let Self { late_seconds, victims, .. } = self;
        Culprit { rank, seconds, late_seconds, lead_seconds: late_seconds, victims, causes }
    }
}

/// The lower median of `count` amounts, of which those not given are 0.
fn median(mut amounts: Vec<f64>, count: usize) -> f64 {
    amounts.sort_by(|a, b| b.total_cmp(a));
    amounts.get(count / 2).copied().unwrap_or(0.0)
}
