//! Makes each launcher pass our variables on to ranks on other hosts.
//!
//! We cannot tell which launcher will run, since a script may hide it. So every launcher is asked
//! through its own variables, which the others ignore. The command itself changes only where the
//! user's options would drop the preload.

mod hydra;
mod open_mpi;
mod open_mpi_files;
mod slurm;

use super::{
    environment::{PRELOAD, RankEnvironment},
    words::Words,
};

/// The value of one of our own process's variables.
pub type Inherited<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Amends the command, and returns the variables that control the launchers.
pub fn arrange(
    words: &mut Words,
    ranks: &RankEnvironment,
    inherited: Inherited,
) -> Vec<(&'static str, String)> {
    amend_preloads(words, ranks);
    hydra::arrange(words, ranks);
    let mut variables = open_mpi::arrange(words, ranks, inherited);
    variables.extend(slurm::arrange(words, ranks, inherited));
    variables
}

/// Where the command sets `LD_PRELOAD` itself, its value would replace ours.
fn amend_preloads(words: &mut Words, ranks: &RankEnvironment) {
    for at in 1..words.len() {
        let follows_option = matches!(words.option(at - 1), Some("x" | "genv" | "env"));
        if follows_option || words.is_argument_of_env(at) {
            words.amend(at, |word| ranks.amend_assignment(word));
        }
        if words.text(at) == PRELOAD && matches!(words.option(at - 1), Some("genv" | "env")) {
            words.amend(at + 1, |others| ranks.preload_before(others));
        }
    }
}

#[cfg(test)]
mod tests;
