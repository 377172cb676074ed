//! Slurm's `srun` passes on every variable, unless `--export` or its variables narrow that.

use super::Inherited;
use crate::launch::{environment::RankEnvironment, words::Words};

/// `sbatch --export` sets the first, so that the job's steps inherit its choice.
const EXPORT_VARIABLES: [&str; 2] = ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"];

/// Options after which the next word is not their value. Without these we could not tell where
/// the program starts, and might change an `--export` of its own.
const SHORT_SWITCHES: &str = "EHIKOQXZklsuv";
const LONG_SWITCHES: &str = "contiguous disable-status exact exclusive hold immediate \
    kill-on-bad-exit label multi-prog nice no-allocate no-kill overcommit overlap oversubscribe \
    preserve-env propagate pty quiet quit-on-interrupt reboot spread-job test-only unbuffered \
    use-min-nodes verbose x11";

pub fn arrange(
    words: &mut Words,
    ranks: &RankEnvironment,
    inherited: Inherited,
) -> Vec<(&'static str, String)> {
    let mut among_options = false;
    let mut at = 0;
    while at < words.len() {
        let word = words.text(at).to_owned();
        if !among_options || !word.starts_with('-') {
            // A colon starts the next part of a heterogeneous step.
            let next_part = word == ":" && (0..at).any(|before| words.program(before) == "srun");
            among_options = next_part || words.program(at) == "srun";
        } else if let Some(list) = word.strip_prefix("--export=") {
            words.amend(at, |_| format!("--export={}", extended(list, ranks)));
        } else if takes_next_word(&word) {
            at += 1;
            if word == "--export" {
                words.amend(at, |list| extended(list, ranks));
            }
        }
        at += 1;
    }
    let amended = |name| Some((name, extended(&inherited(name)?, ranks)));
    EXPORT_VARIABLES.into_iter().filter_map(amended).collect()
}

fn takes_next_word(option: &str) -> bool {
    match option.strip_prefix("--") {
        Some("") => false,
        Some(long) => !long.contains('=') && !LONG_SWITCHES.split(' ').any(|name| name == long),
        None => option[1..].trim_start_matches(|c| SHORT_SWITCHES.contains(c)).len() == 1,
    }
}

fn extended(list: &str, ranks: &RankEnvironment) -> String {
    match list.to_ascii_uppercase().as_str() {
        "ALL" => list.into(),
        "NONE" | "NIL" => ranks.add_to_list("", ","),
        _ => ranks.add_to_list(list, ","),
    }
}
