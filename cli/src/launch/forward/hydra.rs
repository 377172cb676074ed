//! Hydra, the launcher of MPICH and Intel MPI, passes on every variable unless told otherwise.

use crate::launch::{environment::RankEnvironment, words::Words};

pub fn arrange(words: &mut Words, ranks: &RankEnvironment) {
    let Some(launcher) = (0..words.len()).find(|&at| words.is_mpirun(at)) else { return };
    for at in (launcher + 1..words.len()).rev() {
        match words.option(at) {
            Some("genvlist" | "envlist") => {
                words.amend(at + 1, |list| ranks.add_to_list(list, ","))
            }
            Some("genvnone" | "envnone") => {
                words.amend(at, |option| option.replace("none", "list"));
                words.0.insert(at + 1, ranks.add_to_list("", ",").into());
            }
            _ => {}
        }
    }
}
