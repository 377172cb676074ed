//! Puts the things to fix first into words, for the text, the JSON and the page.

use super::text::{Page, procedure_and_line, short_place};
use mpilens_analysis::{
    Analysis,
    advice::{Fix, Subject, fix_first},
    findings::{Finding, Name, Severity},
    placement::Placement,
    profile::Rank,
    reasons::State,
    symbols::Frame,
    units::{bytes, percent, plural, seconds},
    views::Group,
    waits::Activity,
    whatif::Saving,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Advice<'a> {
    pub severity: &'static str,
    pub label: String,
    pub title: String,
    pub detail: String,
    pub remedy: String,
    /// A sentence on what the fix saves. Empty for a correctness finding.
    pub saving: String,
    /// The page's element that says more, or its row, such as `site-3`.
    pub target: String,
    #[serde(skip)]
    pub fix: Fix<'a>,
}

pub fn advice(analysis: &Analysis) -> Vec<Advice<'_>> {
    let elapsed = seconds(analysis.profile.time().elapsed);
    let in_words = |fix| {
        let Fix { subject, saving } = &fix;
        let (words, change) = match *subject {
            Subject::Finding(index) => (about_finding(analysis, index), "Fixing it"),
            Subject::Culprit(index) => about_culprit(analysis, index),
            Subject::Placement(index) => {
                (about_placement(&analysis.placement[index]), "Enough cores")
            }
            Subject::Imbalance => (about_imbalance(analysis), "Evening it out"),
            Subject::Line(ref line) => {
                (about_line(analysis, line), "Overlapping all of it with work")
            }
        };
        let saves = |it: Saving| {
            format!("{change} would save {} of {elapsed}.", roughly(it.seconds, it.is_estimate))
        };
        let Words { severity, label, title, detail, remedy, target } = words;
        let (severity, saving) = (severity.as_str(), saving.map(saves).unwrap_or_default());
        Advice { severity, label, title, detail, remedy, saving, target, fix }
    };
    fix_first(analysis).into_iter().map(in_words).collect()
}

/// Marks an estimate as one.
pub fn roughly(time: f64, is_estimate: bool) -> String {
    format!("{}{}", if is_estimate { "about " } else { "" }, seconds(time))
}

struct Words {
    severity: Severity,
    label: String,
    title: String,
    detail: String,
    remedy: String,
    target: String,
}

fn about_finding(analysis: &Analysis, index: usize) -> Words {
    let finding: &Finding = &analysis.findings[index];
    let site = &analysis.profile.sites[finding.site];
    let mut detail = format!("{} at {}", site.function, short_place(site.call_frame()));
    if finding.name == Name::Strided {
        let used = site
            .buffers
            .iter()
            .filter(|it| it.is_strided() || Some(&it.buffer.argument) == finding.argument.as_ref());
        let moved = used.clone().map(|it| it.traffic().bytes).fold(0, u64::saturating_add);
        if let Some(used) = used.max_by_key(|it| it.traffic().bytes) {
            let array = used.expression.as_ref().unwrap_or(&used.buffer.argument);
            detail = format!("{array} in {detail}, with {} sent plus received", bytes(moved));
        }
    }
    let alike = analysis.findings.iter().filter(|other| other.name == finding.name).count();
    if alike > 1 {
        detail += &format!(", and {}", plural(alike as u64 - 1, "more site"));
    }
    let explain = || format!("mpilens explain {} shows an example", finding.name);
    Words {
        severity: finding.severity,
        label: finding.name.to_string(),
        title: capitalized(&finding.message),
        detail: detail + if finding.repaired { ". It was repaired in this run." } else { "." },
        remedy: finding.help.as_deref().map_or_else(explain, capitalized) + ".",
        target: format!("finding-{index}"),
    }
}

/// With the change that would save the time.
fn about_culprit(analysis: &Analysis, index: usize) -> (Words, &'static str) {
    let (culprit, reasons) = (&analysis.waits.culprits[index], &analysis.reasons[index]);
    let rank = culprit.rank;
    let code = leading_code(analysis, index).map(procedure_and_line);
    let (title, remedy, change) = match (reasons.state, code, culprit.causes[0].activity) {
        (Some(State::Runnable), ..) => (
            format!("Rank {rank} is late because it is kept from its core"),
            analysis
                .placement
                .first()
                .map_or(format!("Give rank {rank} a core of its own"), |it| {
                    capitalized(&it.remedy)
                }),
            "Sharing that delay",
        ),
        (Some(State::Sleeping), ..) => (
            format!(
                "Rank {rank} is late because it sleeps outside MPI, as on a file, a lock or a timer"
            ),
            "Shorten that sleep. If it is input or output, spread it over the ranks or overlap it with work".to_owned(),
            "Sharing that delay",
        ),
        (_, Some(code), _) => (
            format!("Rank {rank} is late, in {code}"),
            format!("Give rank {rank} less work there, or share that work out"),
            "Sharing that work",
        ),
        (_, None, activity) => (
            format!(
                "Other ranks waited {} for rank {rank}",
                roughly(culprit.seconds, culprit.is_estimate())
            ),
            match activity {
                Activity::Between(..) => {
                    format!("Give rank {rank} less work there, or share that work out")
                }
                Activity::Inside(_) => {
                    format!("Check whether rank {rank} moves more data there, or shares its core")
                }
                Activity::Unrecorded => format!(
                    "Give rank {rank} less work. A larger --max-size shows where it has more"
                ),
            },
            "Sharing its extra work",
        ),
    };
    let detail = Page::new(analysis, None).worst_delay(index);
    let (severity, label, target) =
        (Severity::Warning, "imbalance".into(), format!("culprit-{rank}"));
    (Words { severity, label, title, detail, remedy: remedy + ".", target }, change)
}

/// The procedure in which the culprit spent the most extra time, at its most expensive line, if it
/// explains enough of the delay.
pub fn leading_code(analysis: &Analysis, culprit: usize) -> Option<&Frame> {
    const LEAST_SHARE: f64 = 0.15;
    let most = analysis.reasons[culprit]
        .code
        .iter()
        .flatten()
        .max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    (most.seconds > LEAST_SHARE * analysis.waits.culprits[culprit].late_seconds)
        .then(|| &analysis.profile.computation.frames[most.frame])
}

fn about_placement(placement: &Placement) -> Words {
    let were = if placement.ranks.len() == 1 { "was" } else { "were" };
    Words {
        severity: Severity::Warning,
        label: "placement".into(),
        title: capitalized(&format!("{} {were} {}", placement.ranks.describe(), placement.problem)),
        detail: "A rank that waits for a core also makes its partners wait.".into(),
        remedy: capitalized(&placement.remedy) + ".",
        target: "threads".into(),
    }
}

fn about_imbalance(analysis: &Analysis) -> Words {
    let by_work = |a: &&Rank, b: &&Rank| a.useful_seconds().total_cmp(&b.useful_seconds());
    let on = |rank: Option<&Rank>| {
        let words = |it: &Rank| format!("{} on rank {}", seconds(it.useful_seconds()), it.rank());
        rank.map(words).unwrap_or_default()
    };
    let ranks = analysis.profile.selected_ranks();
    let (least, most) = (on(ranks.clone().min_by(by_work)), on(ranks.max_by(by_work)));
    Words {
        severity: Severity::Warning,
        label: "imbalance".into(),
        title: "Work is spread unevenly over the ranks".into(),
        detail: format!("Time outside MPI runs from {least} to {most}."),
        remedy: "Divide the work anew among all ranks.".into(),
        target: "ranks".into(),
    }
}

fn about_line(analysis: &Analysis, line: &Group) -> Words {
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
    let whole: f64 = analysis.profile.selected_ranks().map(Rank::thread_seconds).sum();
    let share = percent(figures.seconds / whole);
    Words {
        severity: Severity::Remark,
        label: "costly line".into(),
        title: format!("{function} at {place} takes {share} of all ranks' time"),
        detail: detail + ".",
        remedy: remedy.into(),
        target: format!("site-{}", line.sites[0]),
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
