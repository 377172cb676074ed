//! Says which line waited how long for which rank, and what that rank was doing.

use super::{Page, short_place};
use crate::{report::advice::roughly, terminal::HEADING};
use mpilens_analysis::{
    profile::SiteIndex,
    reasons::State,
    units::{plural, seconds},
    waits::{Activity, Culprit},
};
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

/// What a culprit did, in the user's own lines, and the lines that waited for that.
#[derive(Default)]
struct Delay {
    seconds: f64,
    is_estimate: bool,
    waiting: BTreeMap<String, f64>,
}

impl Page<'_> {
    /// `most` limits the sentences.
    pub(super) fn write_waiting(&mut self, most: usize, out: &mut dyn Write) -> io::Result<()> {
        let waits = &self.analysis.waits;
        let is_known = self.analysis.knows_waits() || waits.estimated > 0.0;
        if self.profile.job.world_size == 1 || !is_known {
            return Ok(());
        }
        let mut total = self.total_waiting();
        let named = self.first(waits.culprits.iter().collect(), most, "culprit", "--level 2");
        let blame = |it: &&Culprit| {
            format!("rank {} caused {}", it.rank, roughly(it.seconds, it.is_estimate()))
        };
        total += &match named.is_empty() {
            true if waits.unreturned > waits.total.waiting() / 2.0 => {
                "; `mpilens status` shows whom they wait for".to_owned()
            }
            true if !self.analysis.placement.is_empty() => {
                "; ranks were kept from their cores".to_owned()
            }
            true => "; no rank stands out as the cause".to_owned(),
            false => format!("; {}", named.iter().map(blame).collect::<Vec<_>>().join(", ")),
        };
        writeln!(out)?;
        self.write_sentence(&format!("{HEADING}Waiting:{HEADING:#} "), &total, out)?;

        let mut sentences: Vec<_> = (0..named.len()).flat_map(|index| self.delays(index)).collect();
        sentences.sort_by(|a, b| b.0.total_cmp(&a.0));
        let sentences = self.first(sentences, most, "cause", "--level 2");
        sentences.iter().try_for_each(|(_, sentence)| self.write_sentence("- ", sentence, out))
    }

    fn total_waiting(&self) -> String {
        let waits = &self.analysis.waits;
        let recorded = waits.total.waiting();
        if waits.scaled + waits.estimated > 0.0 {
            return format!("{} over all ranks", roughly(recorded + waits.estimated, true));
        }
        let mut total = format!("{} over all ranks", seconds(recorded));
        let sites = self.profile.sites.iter().zip(&waits.sites);
        let at_the_end = sites.filter(|(site, _)| site.starts_or_ends_mpi());
        let at_the_end: f64 = at_the_end.map(|(_, split)| split.waiting()).sum();
        // The tables leave MPI_Finalize out, so they would not add up to the total.
        if at_the_end > 0.05 * recorded {
            total += &format!(" ({} of it in MPI_Finalize)", seconds(at_the_end));
        }
        if waits.unreturned > 0.05 * recorded {
            total +=
                &format!(", {} of it in calls that had not returned", seconds(waits.unreturned));
        }
        total
    }

    pub fn worst_delay(&self, index: usize) -> String {
        let worst = self.delays(index).into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        worst.map(|(_, sentence)| sentence + ".").unwrap_or_default()
    }

    /// A sentence for each thing that culprit `index` was busy with, and the seconds that it cost.
    fn delays(&self, index: usize) -> Vec<(f64, String)> {
        let culprit = &self.analysis.waits.culprits[index];
        let busy = match self.analysis.reasons[index].state {
            Some(State::Sleeping | State::Runnable) => "held up",
            Some(State::Computing) | None => "busy",
        };
        // Stacks that differ only beyond the user's line would read the same.
        let mut delays: BTreeMap<String, Delay> = BTreeMap::new();
        for cause in &culprit.causes {
            let activity = match cause.activity {
                Activity::Between(after, before) if self.call(after) == self.call(before) => {
                    format!("{busy} between successive calls at {}", self.call(after))
                }
                Activity::Between(after, before) => {
                    format!("{busy} between {} and {}", self.call(after), self.call(before))
                }
                Activity::Inside(site) => format!("{busy} inside {}", self.call(site)),
                Activity::Unrecorded => format!("{busy} where no single calls were recorded"),
            };
            let delay = delays.entry(activity).or_default();
            delay.seconds += cause.seconds;
            delay.is_estimate |= cause.is_estimate;
            for &(site, seconds) in &cause.waiting {
                *delay.waiting.entry(self.call(site)).or_default() += seconds;
            }
        }
        let sentence = |(activity, delay): (String, Delay)| {
            let (worst, waited) = delay.waiting.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
            let mut text = format!(
                "{worst} waited {} for rank {}, which was {activity}",
                roughly(*waited, delay.is_estimate),
                culprit.rank
            );
            if let others @ 1.. = delay.waiting.len() as u64 - 1 {
                let (others, rest) =
                    (plural(others, "other line"), seconds(delay.seconds - waited));
                text += &format!("; {others} waited {rest}");
            }
            Some((delay.seconds, text))
        };
        delays.into_iter().filter_map(sentence).collect()
    }

    fn call(&self, site: SiteIndex) -> String {
        let site = &self.profile.sites[site];
        format!("{} ({})", short_place(site.user_frame()), site.function)
    }
}
