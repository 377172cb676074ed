//! Open MPI gives ranks on other hosts only the variables that it is asked to.
//!
//! Its `-x` would need a visible launcher, and once for each program of an MPMD command.

use super::Inherited;
use crate::{
    launch::{environment::RankEnvironment, words::Words},
    notice::notice,
};
use std::{fs, path::Path};

/// The users' list. Open MPI 4 aborts if this is set along with `-x` or [`TUNE_LIST`].
const USER_LIST: &str = "mca_base_env_list";
const USER_LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const USER_LIST_SEPARATOR: &str = "OMPI_MCA_mca_base_env_list_delimiter";
/// Where Open MPI 4 keeps the `-x` lines of `--tune` files. It goes together with `-x`.
const TUNE_LIST: &str = "OMPI_MCA_mca_base_env_list_internal";
/// What PMIx collects for Open MPI 5, under the component's present and its former name.
const PMIX_LISTS: [&str; 2] =
    ["PMIX_MCA_pmdl_ompi_include_envars", "PMIX_MCA_pmdl_ompi5_include_envars"];
const PMIX_DEFAULT: &str = "OMPI_*,OPAL_*";

const LONGEST_SCRIPT: u64 = 1 << 16;

pub fn arrange(
    words: &mut Words,
    ranks: &RankEnvironment,
    inherited: Inherited,
) -> Vec<(&'static str, String)> {
    let extended = |name, default: &str, separator: &str| {
        (name, ranks.add_to_list(&inherited(name).unwrap_or(default.into()), separator))
    };
    let mut variables = Vec::from(PMIX_LISTS.map(|name| extended(name, PMIX_DEFAULT, ",")));
    let separator = inherited(USER_LIST_SEPARATOR).unwrap_or(";".into());
    if let Some(at) = (0..words.len()).find(|&at| words.text(at) == USER_LIST) {
        words.amend(at + 1, |list| ranks.add_to_list(list, &separator));
    } else if inherited(USER_LIST_VARIABLE).is_some() {
        variables.push(extended(USER_LIST_VARIABLE, "", &separator));
    } else if hides_user_list(words) {
        let names = ranks.add_to_list("", &separator);
        notice(format_args!("the command sets {USER_LIST}; for other hosts, add {names} to it"));
    } else {
        variables.push(extended(TUNE_LIST, "", ";"));
    }
    variables
}

/// Whether a shell command or a script sets the users' list where we cannot extend it.
fn hides_user_list(words: &Words) -> bool {
    words.0.iter().any(|word| {
        word.to_string_lossy().contains(USER_LIST)
            || script_text(word.as_ref()).is_some_and(|text| text.contains(USER_LIST))
    })
}

fn script_text(path: &Path) -> Option<String> {
    // Opening a pipe or a device could block, or take the program's input.
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LONGEST_SCRIPT)?;
    fs::read_to_string(path).ok()
}
