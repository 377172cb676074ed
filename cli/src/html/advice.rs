//! Chooses the three things most worth fixing: wrong results first, then what cost the most time.

use crate::report::text::{Page, short_place};
use mpilens_analysis::{
    Analysis,
    findings::{Finding, Severity},
    profile::SiteIndex,
    units::{percent, plural, seconds},
    views::{self, Group},
    waits::{Activity, Culprit},
};
use rustc_hash::FxHashSet;
use serde::Serialize;

const SHOWN: usize = 3;

/// What takes less of the run than this is not worth a reader's time.
const NOTABLE_SHARE: f64 = 0.005;

#[derive(Serialize)]
pub struct Advice {
    severity: &'static str,
    label: String,
    title: String,
    detail: String,
    remedy: String,
    target: String,
}

pub fn advice(analysis: &Analysis, text: &Page) -> Vec<Advice> {
    // One card speaks for all findings of a name, so that a common fault hides no other.
    let mut seen = FxHashSet::default();
    let first_of_name = analysis.findings.iter().enumerate().filter(|(_, it)| seen.insert(it.name));
    let (habits, faults): (Vec<_>, Vec<_>) =
        first_of_name.partition(|(_, finding)| finding.severity == Severity::Remark);
    let card = |(index, finding)| about_finding(analysis, index, finding);

    let culprits = analysis.waits.culprits.iter().take(SHOWN);
    let mut costs: Vec<_> = culprits.map(|it| (it.seconds, about_culprit(text, it))).collect();
    let mut add = |sites: &[SiteIndex], seconds: f64, advice| {
        // Time that was mostly spent waiting for a culprit is that rank's to mend.
        let own = seconds - blamed(analysis, sites);
        if own > seconds / 2.0 {
            costs.push((own, advice));
        }
    };
    for &(index, habit) in &habits {
        add(&[habit.site], habit.seconds.unwrap_or(0.0), card((index, habit)));
    }
    let whole: f64 = analysis.profile.selected_ranks().map(|rank| rank.thread_seconds()).sum();
    for line in views::lines(&analysis.profile) {
        let has_habit = habits.iter().any(|(_, habit)| line.sites.contains(&habit.site));
        if !line.site.starts_or_ends_mpi() && !has_habit {
            add(&line.sites, line.figures.seconds, about_line(analysis, &line, whole));
        }
    }
    costs.retain(|&(cost, _)| cost > NOTABLE_SHARE * whole);
    costs.sort_by(|a, b| b.0.total_cmp(&a.0));

    let costs = costs.into_iter().map(|(_, advice)| advice);
    faults.into_iter().map(card).chain(costs).take(SHOWN).collect()
}

/// The waiting at some sites, which are in order, that counts against a culprit.
fn blamed(analysis: &Analysis, sites: &[SiteIndex]) -> f64 {
    let causes = analysis.waits.culprits.iter().take(SHOWN).flat_map(|culprit| &culprit.causes);
    let waits = causes.flat_map(|cause| &cause.waiting);
    waits.filter(|(site, _)| sites.binary_search(site).is_ok()).map(|(_, waited)| waited).sum()
}

fn about_finding(analysis: &Analysis, index: usize, finding: &Finding) -> Advice {
    let site = &analysis.profile.sites[finding.site];
    let mut detail = format!("{} at {}", site.function, short_place(site.call_frame()));
    let alike = analysis.findings.iter().filter(|other| other.name == finding.name).count();
    if alike > 1 {
        detail += &format!(", and {}", plural(alike as u64 - 1, "more site"));
    }
    let explain = || format!("mpilens explain {} shows an example", finding.name);
    Advice {
        severity: finding.severity.as_str(),
        label: finding.name.to_string(),
        title: capitalized(&finding.message),
        detail: detail + if finding.repaired { ". It was repaired in this run." } else { "." },
        remedy: finding.help.as_deref().map_or_else(explain, capitalized) + ".",
        target: format!("finding-{index}"),
    }
}

fn about_culprit(text: &Page, culprit: &Culprit) -> Advice {
    let rank = culprit.rank;
    let remedy = match culprit.causes[0].activity {
        Activity::Between(..) => {
            format!("Give rank {rank} less work there, or share that work out.")
        }
        Activity::Inside(_) => {
            format!("Check whether rank {rank} moves more data there, or shares its core.")
        }
    };
    Advice {
        severity: Severity::Warning.as_str(),
        label: "imbalance".into(),
        title: format!("Other ranks waited {} for rank {rank}", seconds(culprit.seconds)),
        detail: worst_delay(text, culprit),
        remedy,
        target: "culprits".into(),
    }
}

pub fn worst_delay(text: &Page, culprit: &Culprit) -> String {
    let worst = text.delays(culprit).into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    worst.map(|(_, sentence)| sentence + ".").unwrap_or_default()
}

fn about_line(analysis: &Analysis, line: &Group, whole: f64) -> Advice {
    let (figures, waiting) = (line.figures, analysis.split_of(&line.sites).waiting());
    let mut detail = format!("{} in {}", seconds(figures.seconds), plural(figures.calls, "call"));
    if waiting > 0.0 {
        detail += &format!(", of which {} was waiting for other ranks", seconds(waiting));
    }
    let remedy = if waiting > figures.seconds / 2.0 {
        "Even out the work that comes before it, or overlap the wait with other work."
    } else {
        "Call it less often, move less data, or overlap it with other work."
    };
    let (function, place) = (&line.site.function, short_place(line.site.user_frame()));
    Advice {
        severity: Severity::Remark.as_str(),
        label: "costly line".into(),
        title: format!(
            "{function} at {place} takes {} of the run",
            percent(figures.seconds / whole)
        ),
        detail: detail + ".",
        remedy: remedy.into(),
        target: "sites".into(),
    }
}

/// Leaves a first word alone if it may be the name of something.
pub fn capitalized(text: &str) -> String {
    match text.split_once(' ') {
        Some((word, _)) if !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase()) => {
            text[..1].to_uppercase() + &text[1..]
        }
        _ => text.to_owned(),
    }
}
