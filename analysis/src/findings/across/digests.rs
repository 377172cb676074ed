//! Notices disagreements among calls that have no single records, from the sums that each rank keeps.
//!
//! The sums cannot say which call it was. They name the routine or the two ranks, and the lines.

use super::{Conclusion, RELATED_CALLS};
use crate::{
    RankSet,
    clocks::Time,
    findings::{Description, Finding, Name, Related},
    profile::SiteIndex,
    units,
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{Digest, Direction, Family};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

/// The bytes of each family, other than those that match anything.
type Typed = BTreeMap<Family, u64>;

impl Conclusion<'_, '_> {
    /// Sums are comparable only if every rank has counted all its calls, and none of them failed.
    pub fn has_digests(&self) -> bool {
        let job = self.job;
        job.profile.job.missing.is_empty()
            && (0..).zip(self.gaps).all(|(at, gaps)| {
                let has = |name| job.sites_with(at, name).next().is_some();
                job.rank(at).complete
                    && job.process(at).is_observed
                    && job.process(at).has_finished
                    && gaps.messages.min(gaps.collectives) == Time::MAX
                    && !has(Name::CallFailed)
                    && !has(Name::InvalidArgument)
            })
    }

    /// Adds what the single records have not already shown.
    pub fn add_from_digests(&self, findings: &mut Vec<Finding>) {
        if self.gaps.iter().all(|it| it.records == Time::MAX) || !self.has_digests() {
            return;
        }
        let lacks = |name| findings.iter().all(|it: &Finding| it.name != name);
        let collectives = lacks(Name::CollectiveMismatch).then(|| self.on_collectives());
        let messages = lacks(Name::SignatureMismatch).then(|| self.on_messages());
        findings.extend(collectives.into_iter().chain(messages).flatten());
    }

    fn on_collectives(&self) -> Vec<Finding> {
        let job = self.job;
        let mut sites = BTreeMap::<SiteIndex, (Digest, Vec<u32>)>::new();
        let mut untyped_routines = BTreeSet::new();
        for (at, rank) in (0..).zip(&job.profile.ranks) {
            for &(id, digest) in &rank.digests.collectives {
                let Some(site) = job.site(at, id) else { return Vec::new() };
                let (sum, ranks) = sites.entry(site).or_default();
                *sum += digest;
                ranks.push(rank.rank());
            }
            let untyped = rank.digests.sites.iter().filter(|((.., it), _)| *it == Family::ANY);
            for routine in untyped.filter_map(|&((id, ..), _)| job.routine(at, id)) {
                untyped_routines.insert(routine.number);
            }
        }
        let mut routines = BTreeMap::<u32, (Digest, Vec<_>)>::new();
        for (site, (mut digest, ranks)) in sites {
            let routine = job.routines[site].number;
            if untyped_routines.contains(&routine) {
                digest.types = 0;
            }
            // A digest sum of zero shows that the members agreed at this line.
            if digest != Digest::default() {
                let (sum, suspects) = routines.entry(routine).or_default();
                *sum += digest;
                suspects.push((site, RankSet::from_iter(ranks)));
            }
        }
        routines.retain(|_, (sum, _)| *sum != Digest::default());
        let subject = match routines.values().all(|(sum, _)| sum.terms == 0) {
            true => "the types of its data",
            false if routines.len() > 1 => "the routine, or on its root, operator or amount",
            false => "its root, operator or amount",
        };
        let message = format!("the members of a collective disagree on {subject}");
        let words = Description::new(message).label("the sums of these calls do not agree");
        // Sites that differ only in their callers show the same line.
        let mut lines: Vec<(SiteIndex, RankSet)> = Vec::new();
        let frame = |site: SiteIndex| job.profile.sites[site].call_frame();
        for (site, ranks) in routines.into_values().flat_map(|(_, suspects)| suspects) {
            let place = |site| (frame(site).place(), frame(site).column);
            match lines.iter_mut().take(RELATED_CALLS + 1).find(|it| place(it.0) == place(site)) {
                Some((_, all)) => all.add_all(&ranks),
                None => lines.push((site, ranks)),
            }
        }
        let suspects = lines.into_iter().map(|(site, ranks)| (site, ranks, "or these".to_owned()));
        Vec::from_iter(finding(Name::CollectiveMismatch, words, suspects))
    }

    fn on_messages(&self) -> Vec<Finding> {
        let (job, mut found) = (self.job, BTreeMap::<SiteIndex, Finding>::new());
        for (to, receiver) in (0..).zip(&job.profile.ranks) {
            let received = receiver.digests.peers.iter().filter(|it| it.0.1 == Direction::Received);
            for sender in Vec::from_iter(received).chunk_by(|one, other| one.0.0 == other.0.0) {
                let from = job.profile.position(sender[0].0.0);
                let Some(new) = from.and_then(|from| self.on_pair(from as u32, to)) else {
                    continue;
                };
                match found.get_mut(&new.site) {
                    Some(old) => old.ranks.add_all(&new.ranks),
                    None => drop(found.insert(new.site, new)),
                }
            }
        }
        found.into_values().collect()
    }

    fn on_pair(&self, from: u32, to: u32) -> Option<Finding> {
        let [sender, receiver] = [from, to].map(|at| self.job.rank(at).rank());
        let (sent, untyped_sent) = self.traffic(from, receiver, Direction::Sent);
        let (received, untyped) = self.traffic(to, sender, Direction::Received);
        let sum = |typed: &Typed| typed.values().map(|&bytes| u128::from(bytes)).sum::<u128>();
        let excess = |these: &Typed, those: &Typed| -> Typed {
            let less =
                |(&it, bytes): (_, &u64)| (it, bytes.saturating_sub(*those.get(&it).unwrap_or(&0)));
            these.iter().map(less).collect()
        };
        // Where the totals differ, a message was lost or the library did not tell its size.
        let is_whole =
            sum(&sent) + u128::from(untyped_sent) == sum(&received) + u128::from(untyped);
        let (sent, received) = (excess(&sent, &received), excess(&received, &sent));
        let wrong = sum(&sent).saturating_sub(untyped.into()) as u64;
        (is_whole && wrong > 0).then_some(())?;
        let most = |typed: Typed| typed.into_iter().max_by_key(|it| it.1).map(|it| it.0);
        let (sent, received) = (most(sent)?, most(received)?);
        let [sends, takes] = [sent, received].map(Family::describe);
        let words = Description::new(format!(
            "rank {receiver} receives {sends} from rank {sender} as {takes}"
        ))
        .label(format!("rank {receiver} receives {takes} here"))
        .note(format!(
            "at least {} arrived as another type than they were sent",
            units::plural(wrong, "byte")
        ));
        let sites = |at, way, family, text: String| {
            let rank = self.job.rank(at).rank();
            let sites = self.sites_moving(at, (way, family), wrong).into_iter();
            sites
                .take(RELATED_CALLS / 2)
                .map(move |site| (site, RankSet::from_iter([rank]), text.clone()))
        };
        let receives = sites(
            to,
            Direction::Received,
            received,
            format!("rank {receiver} also receives {takes} here"),
        );
        let sends = sites(from, Direction::Sent, sent, format!("rank {sender} sends {sends} here"));
        finding(Name::SignatureMismatch, words, receives.chain(sends))
    }

    /// With the bytes of [`Family::ANY`] apart.
    fn traffic(&self, at: u32, peer: u32, direction: Direction) -> (Typed, u64) {
        let all = &self.job.rank(at).digests.peers;
        let start = all.partition_point(|&((it, way, _), _)| (it, way) < (peer, direction));
        let own =
            all[start..].iter().take_while(|((it, way, _), _)| (*it, *way) == (peer, direction));
        let mut typed = Typed::from_iter(own.map(|&((.., family), bytes)| (family, bytes)));
        let untyped = typed.remove(&Family::ANY).unwrap_or(0);
        (typed, untyped)
    }

    /// The point-to-point sites that move such data, those first whose total is nearest to `bytes`.
    fn sites_moving(&self, at: u32, data: (Direction, Family), bytes: u64) -> Vec<SiteIndex> {
        use Operation::*;
        let job = self.job;
        let moving =
            job.rank(at).digests.sites.iter().filter(|((_, way, it), _)| (*way, *it) == data);
        let mut sites =
            Vec::from_iter(moving.filter_map(|&((id, ..), own)| Some((job.site(at, id)?, own))));
        sites.retain(|&(site, _)| {
            matches!(job.routines[site].operation, Send | Receive | SendReceive | MatchedReceive)
        });
        sites.sort_by_key(|&(_, own)| (Reverse(own >= bytes), own.abs_diff(bytes)));
        sites.into_iter().map(|(site, _)| site).collect()
    }
}

/// The finding is reported at the first of `suspects`.
fn finding(
    name: Name,
    words: Description,
    mut suspects: impl Iterator<Item = (SiteIndex, RankSet, String)>,
) -> Option<Finding> {
    let (site, ranks, _) = suspects.next()?;
    let words = words
        .note("this happened after the budget for single records was spent, so the call may be at any line shown")
        .help("run again with a larger --max-size to see the call and its values");
    let related = |(site, ranks, message)| Related { site, ranks, message, excerpt: None };
    let related = suspects.take(RELATED_CALLS).map(related).collect();
    Some(Finding { related, ..Finding::new(name, site, ranks, 1, words) })
}
