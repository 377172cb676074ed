//! How much of a run was checked, and the checks that could not apply, in each format.

use mpilens_analysis::{
    findings::{Coverage, Name, Unchecked},
    profile::Profile,
    units::percent,
};
use serde_json::{Value, json};

const WIDTH: usize = 96;
/// A longer list of check names is replaced by a summary.
const LISTED_NAMES: usize = 6;

/// A list with a blank line after it.
pub fn coverage(Coverage { one_rank, across_ranks, digests, replay }: Coverage) -> String {
    let rest = match digests > 0.0 {
        true => format!(", and {} by digests of types and collectives", percent(digests)),
        false => String::new(),
    };
    let [one_rank, across_ranks, replay] = [one_rank, across_ranks, replay].map(percent);
    format!(
        "Share of the run's time that was checked:\n\
         - within each rank: {one_rank}\n\
         - across ranks: {across_ranks} call by call{rest}\n\
         - replayed without buffering: {replay}\n\n"
    )
}

/// Empty, or a list with a blank line after it.
pub fn text(unchecked: &[Unchecked], profile: &Profile) -> String {
    if unchecked.is_empty() {
        return String::new();
    }
    let options = textwrap::Options::new(WIDTH)
        .initial_indent("- ")
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let lines = unchecked.iter().map(|it| textwrap::fill(&sentence(it, profile), &options) + "\n");
    format!("Not checked:\n{}\n", lines.collect::<String>())
}

pub fn json(unchecked: &Unchecked) -> Value {
    let Unchecked { names, ranks, reason } = unchecked;
    json!({"names": names, "ranks": ranks.to_string(), "reason": reason})
}

/// A SARIF notification.
pub fn sarif(unchecked: &Unchecked, profile: &Profile) -> Value {
    let text = format!("not checked: {}", sentence(unchecked, profile));
    json!({"level": "note", "message": {"text": text}, "properties": json(unchecked)})
}

fn sentence(Unchecked { names, ranks, reason }: &Unchecked, profile: &Profile) -> String {
    let what = match names.len() {
        ..=LISTED_NAMES => Vec::from_iter(names.iter().map(Name::to_string)).join(", "),
        _ if names.contains(&Name::Unfinished) => "everything".to_owned(),
        _ => "buffers, requests and errors".to_owned(),
    };
    match ranks.len() == u64::from(profile.job.world_size) {
        true => format!("{what}: {reason}"),
        false => format!("{what}, on {}: {reason}", ranks.describe()),
    }
}
