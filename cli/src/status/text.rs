//! The status for people.

use super::life_name;
use crate::{
    report::text::short_place,
    terminal::{FAINT, HEADING, printable},
};
use mpilens_analysis::{
    RankSet,
    profile::{Profile, SiteIndex},
    status::{CommunicatorSeen, Group, Life, Problem, State, Status, Version, Waiting},
    units::{count, plural, seconds},
};
use mpilens_format::CommunicatorKind;
use std::collections::BTreeMap;

/// How many entries of a list are shown without `--all`.
const GROUPS: usize = 24;
const DETAILS: usize = 8;

struct Text<'a> {
    profile: &'a Profile,
    shows_all: bool,
}

/// Holds styles: write it through `anstream`.
pub fn text(profile: &Profile, status: &Status, shows_all: bool) -> String {
    let text = Text { profile, shows_all };
    let groups = text.first(GROUPS, "", status.groups.iter().map(|group| text.group(group)));
    let problems = status.problems.iter().map(|problem| text.problem(problem));
    let suspicions = status.suspicions.iter().map(|suspicion| {
        let (cycle, way_out) = (text.cycle(&suspicion.cycle), suspicion.way_out());
        format!("{HEADING}Waiting:{HEADING:#} {cycle}, but {way_out}")
    });
    let [problems, suspicions] =
        [text.first(DETAILS, "", problems), text.first(DETAILS, "", suspicions)];
    let parts = [vec![text.headline(status)], groups, problems, suspicions];
    let parts = parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n");
    parts.collect::<Vec<_>>().join("\n")
}

impl Text<'_> {
    fn headline(&self, status: &Status) -> String {
        let job = &self.profile.job;
        let mut lives: BTreeMap<Life, u64> = BTreeMap::new();
        status.lives.iter().for_each(|&life| *lives.entry(life).or_default() += 1);
        let counts = lives.into_iter().map(|(life, number)| (number, life_name(life)));
        let counts = counts.chain([(job.missing.len(), "not recorded")]).filter(|it| it.0 > 0);
        let counts: Vec<_> = counts.map(|(n, name)| format!("{} {name}", count(n))).collect();
        let program = printable(job.program.rsplit('/').next().unwrap_or_default());
        let size = plural(job.world_size.into(), "rank");
        format!("{HEADING}{program}{HEADING:#}, {size}: {}", counts.join(", "))
    }

    fn group(&self, group: &Group) -> String {
        let mut who = self.ranks(&group.ranks);
        who.extend(group.thread.map(|thread| format!(", thread {thread}")));
        let waits = group.waiting.iter().map(|waiting| self.waiting(group, waiting));
        let lines = [format!("{HEADING}{who}:{HEADING:#} {}", self.doing(group))];
        lines.into_iter().chain(self.first(DETAILS, "    ", waits)).collect::<Vec<_>>().join("\n")
    }

    fn doing(&self, group: &Group) -> String {
        let [least, most] = [group.seconds.0, group.seconds.1].map(seconds);
        let time = if least == most { least } else { format!("{least} to {most}") };
        let doing = match (group.state, group.site.map(|site| self.call(site))) {
            (State::Finished, _) => return "finished MPI".to_owned(),
            (State::InCall, Some(call)) => format!("in {call} for {time}"),
            (State::Polling, Some(call)) => format!("polling in {call} for {time}"),
            (State::Computing, Some(call)) => format!("outside MPI for up to {most}, after {call}"),
            (State::InCall | State::Polling, None) => format!("in an MPI call for {time}"),
            (State::Computing, None) => "outside MPI".to_owned(),
        };
        match (group.life, group.last_seen) {
            (Life::Dead, _) => format!("dead, last seen {doing}"),
            (Life::Silent, _) => format!("silent (dead, stopped or cut off), last seen {doing}"),
            (Life::Unknown, _) => format!("no longer recorded, last seen {doing}"),
            (Life::Stopped, true) => format!("stopped, last seen {doing}"),
            (Life::Stopped, false) => format!("stopped {doing}"),
            (_, true) => format!("last seen {doing}"),
            (_, false) => doing,
        }
    }

    fn waiting(&self, group: &Group, waiting: &Waiting) -> String {
        let Waiting { ranks, on, communicator, tag, is_moving } = waiting;
        let who = if *ranks == group.ranks { "waiting".to_owned() } else { self.who_waits(ranks) };
        let mut whom = self.ranks(&on.ranks);
        if !on.needs_each && on.ranks.len() > 1 {
            whom.insert_str(0, "one or more of ");
        }
        if on.is_partial {
            whom += if on.needs_each { ", and perhaps others" } else { ", or on others" };
        }
        let details = communicator.iter().map(|it| self.communicator(it));
        let details: Vec<_> = details.chain(tag.map(|tag| format!("tag {tag}"))).collect();
        if !details.is_empty() {
            whom += &format!(" {FAINT}({}){FAINT:#}", details.join(", "));
        }
        let data = if *is_moving { "; the data may be on its way" } else { "" };
        format!("    {who} on {whom}{data}")
    }

    fn problem(&self, problem: &Problem) -> String {
        let (name, explanation) = match problem {
            Problem::Cycle { ranks } => ("Deadlock", self.cycle(ranks)),
            Problem::DifferentCollectives { communicator, ordinal, calls } => {
                let has_roots = calls.iter().filter(|version| version.root.is_some()).count() > 1;
                let version = |Version { site, root, ranks }: &Version| {
                    let root =
                        root.filter(|_| has_roots).map(|it| format!(", with root rank {it}"));
                    let (ranks, call) = (self.ranks(ranks), self.call(*site));
                    format!("    {ranks}: {call}{}", root.unwrap_or_default())
                };
                let explanation = format!(
                    "all members of {} must make the same call as its collective number {}\n{}",
                    self.communicator(communicator),
                    count(u128::from(*ordinal) + 1),
                    self.first(DETAILS, "    ", calls.iter().map(version)).join("\n")
                );
                ("Different collectives", explanation)
            }
            Problem::Abandoned { waiting, gone } => {
                let (who, whom) = (self.who_waits(waiting), self.ranks(gone));
                ("Abandoned", format!("{who} on {whom}, which finished MPI or died"))
            }
        };
        format!("{HEADING}{name}:{HEADING:#} {explanation}")
    }

    fn cycle(&self, ranks: &[u32]) -> String {
        let mut stations: Vec<_> = ranks.iter().chain(&ranks[..1]).map(u32::to_string).collect();
        if !self.shows_all && ranks.len() > DETAILS {
            let left_out = format!("({} more)", count((ranks.len() - DETAILS) as u64));
            stations.splice(DETAILS - 1..ranks.len() - 1, [left_out]);
        }
        format!("the waits form a cycle, rank {}", stations.join(" -> "))
    }

    fn who_waits(&self, ranks: &RankSet) -> String {
        format!("{} {}", self.ranks(ranks), if ranks.len() == 1 { "waits" } else { "wait" })
    }

    fn ranks(&self, ranks: &RankSet) -> String {
        if self.shows_all && ranks.len() > 1 { format!("ranks {ranks}") } else { ranks.describe() }
    }

    fn call(&self, site: SiteIndex) -> String {
        let site = &self.profile.sites[site];
        printable(&format!("{} at {}", site.function, short_place(site.user_frame()))).into_owned()
    }

    fn communicator(&self, communicator: &CommunicatorSeen) -> String {
        let noun = match communicator.kind {
            CommunicatorKind::World => return "MPI_COMM_WORLD".to_owned(),
            CommunicatorKind::Alone => return "MPI_COMM_SELF".to_owned(),
            CommunicatorKind::Window => "window",
            CommunicatorKind::File => "file",
            CommunicatorKind::Made | CommunicatorKind::Unseen => "communicator",
        };
        match communicator.made_at {
            Some(site) => format!("the {noun} from {}", self.call(site)),
            None => format!("the {noun} {}", communicator.name),
        }
    }

    /// At most `most` lines, and one that says what was left out.
    fn first(
        &self,
        most: usize,
        indent: &str,
        lines: impl ExactSizeIterator<Item = String>,
    ) -> Vec<String> {
        let left_out = if self.shows_all { 0 } else { lines.len().saturating_sub(most) };
        let note = format!("{indent}{FAINT}and {} more (--all){FAINT:#}", count(left_out as u64));
        let shown = lines.len() - left_out;
        lines.take(shown).chain((left_out > 0).then_some(note)).collect()
    }
}
