//! Bugs that did not trigger in this run: `potential-deadlock` and `message-race`.

mod cycle;
mod race;

use super::{Description, Finding, Name, Related};
use crate::{
    RankSet,
    matching::{Listener, Observer},
    profile::{Profile, Selection, SiteIndex},
    unbuffered::Unbuffered,
};

pub(super) struct Schedules<'a> {
    profile: &'a Profile,
    replay: Unbuffered<'a>,
}

impl<'a> Schedules<'a> {
    pub fn new(profile: &'a Profile) -> Option<Self> {
        Some(Self { profile, replay: Unbuffered::new(profile)? })
    }
}

impl Observer for Schedules<'_> {
    fn listeners(&mut self) -> Vec<&mut dyn Listener> {
        self.replay.listeners()
    }

    fn after_round(&mut self) {
        self.replay.after_round();
    }
}

impl Schedules<'_> {
    /// Returns the ranks that could not be checked.
    pub fn conclude(self, findings: &mut Vec<Finding>) -> RankSet {
        let in_doubt = self.replay.in_doubt();
        let (profile, outcome) = (self.profile, self.replay.finish());
        let mut found = Vec::from_iter(outcome.cycles.iter().map(|it| cycle::finding(profile, it)));
        for starving in &outcome.starving {
            let is_new = !found.iter().any(|it| it.site == starving.first.wildcard.site);
            if is_new && race::is_blind_to_sender(profile, &starving.first) {
                found.push(race::deadlock(profile, starving));
            }
        }
        for race in &outcome.races {
            if !found.iter().any(|it| it.site == race.first.wildcard.site) {
                found.push(race::remark(profile, race, &outcome.starving));
            }
        }
        let is_selected = |finding: &Finding| {
            finding.ranks.iter().any(|rank| profile.sites[finding.site].ranks.contains(rank))
        };
        let is_narrowed = profile.selection != Selection::default();
        findings.extend(found.into_iter().filter(|it| !is_narrowed || is_selected(it)));
        in_doubt
    }
}

fn related(site: SiteIndex, rank: u32, what: String) -> Related {
    let message = format!("rank {rank}: {what}");
    Related { site, ranks: RankSet::from_iter([rank]), message, excerpt: None }
}
