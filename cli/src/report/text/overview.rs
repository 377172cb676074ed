//! The top of every text report: the job, its time in MPI, and what the reader must know first.

use super::{Page, short_place};
use crate::{
    diagnostics,
    terminal::{HEADING, warning_label},
};
use mpilens_analysis::{
    RankSet,
    findings::{Finding, Policy},
    profile::{Rank, Thread},
    units::{self, percent, plural, seconds},
};
use mpilens_bindings::library::Release;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

impl Page<'_> {
    /// `most` limits the warnings, and the lines about ranks that did not finish.
    pub(super) fn write_overview(&mut self, most: usize, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{HEADING}")?;
        self.write_sentence("", &self.title(), out)?;
        write!(out, "{HEADING:#}")?;
        self.write_sentence("", &self.time_in_mpi(), out)?;
        let others = self.profile.job.mention_of_others();
        let notes = [self.efficiency(), self.selection(), self.sampling(), others];
        notes.iter().flatten().try_for_each(|note| self.write_sentence("", note, out))?;

        let unfinished = self.first(self.unfinished(), most, "unfinished group", "--by rank");
        let warnings = self.profile.warnings.iter().map(ToString::to_string).collect();
        let warnings = self.first(warnings, most, "warning", "--level 2");
        let label = warning_label();
        unfinished.iter().chain(&warnings).try_for_each(|it| self.write_sentence(&label, it, out))
    }

    /// Errors and warnings. Remarks are only counted.
    pub(super) fn write_findings(&mut self, most: usize, out: &mut dyn Write) -> io::Result<()> {
        let findings = Policy::default().apply(&self.analysis.findings);
        if let remarks @ 1.. = (self.analysis.findings.len() - findings.len()) as u64 {
            let remarks = plural(remarks, "remark");
            self.left_out.push(format!("{remarks} (mpilens check -Reverything)"));
        }
        let Some(tally) = diagnostics::tally(&findings) else { return Ok(()) };
        let repaired = match findings.iter().filter(|finding| finding.repaired).count() {
            0 => String::new(),
            repaired => format!(" ({repaired} repaired)"),
        };
        writeln!(
            out,
            "\n{HEADING}Findings:{HEADING:#} {tally}{repaired}; `mpilens check` explains"
        )?;
        // List one finding of each kind before any repeats, and name the kinds that do not fit.
        let mut seen = FxHashSet::default();
        let (firsts, repeats): (Vec<_>, Vec<_>) =
            self.merge_alike(findings).into_iter().partition(|it| seen.insert(it.name));
        let unseen = firsts.iter().skip(most).map(|finding| finding.name.to_string());
        let how = match unseen.collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "mpilens check".to_owned(),
            names => format!("mpilens check also shows {names}"),
        };
        for finding in self.first([firsts, repeats].concat(), most, "finding", &how) {
            self.write_sentence("- ", &diagnostics::short(&finding, self.profile), out)?;
        }
        Ok(())
    }

    /// Merges findings whose stacks differ only in outer frames, since they would print the same
    /// line.
    fn merge_alike(&self, findings: Vec<Finding>) -> Vec<Finding> {
        let (mut merged, mut positions) = (Vec::<Finding>::new(), FxHashMap::default());
        for finding in findings {
            let site = &self.profile.sites[finding.site];
            let places = [site.user_frame().label(), site.call_frame().label()];
            let key = (finding.name, finding.message.clone(), places);
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some(first) => {
                    first.ranks.add_all(&finding.ranks);
                    first.count = first.count.saturating_add(finding.count);
                }
                None => merged.push(finding),
            }
        }
        merged
    }

    fn title(&self) -> String {
        let job = &self.profile.job;
        let hosts: FxHashSet<_> = self.profile.ranks.iter().map(|rank| &rank.header.host).collect();
        let library = Release::parse(&job.library).map_or(job.library.clone(), |it| it.to_string());
        let time = self.profile.time();
        let ranks =
            plural(job.world_size.into(), if job.spawned { "spawned rank" } else { "rank" });
        format!(
            "{}: {ranks} on {}, {library}{}{} (and {} in MPI_Init and MPI_Finalize)",
            job.program.rsplit('/').next().unwrap_or_default(),
            plural(hosts.len() as u64, "host"),
            if library.is_empty() { "" } else { ", " },
            seconds(time.elapsed),
            seconds(time.start_and_end),
        )
    }

    fn time_in_mpi(&self) -> String {
        let mut text = format!("Time in MPI: {}", percent(self.profile.time().share));
        let by_share = |a: &&Rank, b: &&Rank| a.mpi_share().total_cmp(&b.mpi_share());
        let ranks = self.profile.selected_ranks();
        if let (Some(least), Some(most)) = (ranks.clone().min_by(by_share), ranks.max_by(by_share))
            && percent(least.mpi_share()) != percent(most.mpi_share())
        {
            let on = |rank: &Rank| format!("{} on rank {}", percent(rank.mpi_share()), rank.rank());
            text += &format!(", from {} to {}", on(least), on(most));
        }
        text
    }

    pub fn selection(&self) -> Option<String> {
        let selection = &self.profile.selection;
        let ranks = selection.ranks.as_ref().map(RankSet::describe);
        let region = selection.region.as_ref().map(|name| format!("the calls in region {name}"));
        let parts: Vec<String> = [ranks, region].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("The tables cover only {}.", parts.join(", and ")))
    }

    pub fn sampling(&self) -> Option<String> {
        let untimed = self.profile.sites.iter().map(|site| site.untimed_polls);
        let untimed = untimed.fold(0, u64::saturating_add);
        (untimed > 0).then(|| {
            let polls = units::count(untimed);
            format!("Every poll is counted, but the time of {polls} of them is a sampled estimate.")
        })
    }

    /// One sentence for each place where ranks stopped, the most common first.
    pub fn unfinished(&self) -> Vec<String> {
        let mut places: BTreeMap<String, RankSet> = BTreeMap::new();
        for rank in self.profile.selected_ranks().filter(|rank| !rank.complete) {
            places.entry(self.state(rank)).or_default().insert(rank.rank());
        }
        let mut places: Vec<_> = places.into_iter().collect();
        places.sort_by_key(|(_, ranks)| (std::cmp::Reverse(ranks.len()), ranks.clone()));
        let sentence = |(state, ranks): (String, RankSet)| {
            format!("{}: incomplete, {state}", ranks.describe())
        };
        places.into_iter().map(sentence).collect()
    }

    /// Where the threads of a rank that has not finished MPI are.
    pub(super) fn state(&self, rank: &Rank) -> String {
        let in_call = |thread: &Thread| {
            let call = thread.in_call?;
            let site = &self.profile.sites[call.site];
            let verb = if call.polling { "polling with" } else { "in" };
            let who = (rank.threads.len() > 1).then(|| format!("thread {} ", thread.thread));
            let place = short_place(site.user_frame());
            Some(format!("{}{verb} {} at {place}", who.unwrap_or_default(), site.function))
        };
        let after_call = |thread: &Thread| {
            let latest = thread.latest.as_ref()?;
            Some((latest.start, &self.profile.sites[rank.sites.get(latest.site)?.site]))
        };
        let calls: Vec<String> = rank.threads.iter().filter_map(in_call).collect();
        let state = match rank.threads.iter().filter_map(after_call).max_by_key(|(start, _)| *start)
        {
            _ if !calls.is_empty() => calls.join(", "),
            Some((_, site)) => {
                format!("outside MPI after {} at {}", site.function, short_place(site.user_frame()))
            }
            None => "in no known call".to_owned(),
        };
        if rank.last_seen { format!("last seen {state}") } else { state }
    }
}
