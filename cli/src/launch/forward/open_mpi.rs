//! Open MPI gives ranks on other hosts only the variables that it is asked to.
//!
//! Its `-x` would need a visible launcher, and once for each program of an MPMD command, so we use
//! its lists. Those replace or conflict with the user's, which must therefore be found first.

use super::{
    Inherited,
    open_mpi_files::{Parameters, USER_LIST, small_text},
};
use crate::{
    launch::{
        environment::{PRELOAD, RankEnvironment},
        words::Words,
    },
    notice::notice,
};

/// Open MPI 4 aborts if this is set along with `-x` or [`FILE_LIST`].
const USER_LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const USER_LIST_SEPARATOR: &str = "OMPI_MCA_mca_base_env_list_delimiter";
/// Where Open MPI 4 keeps the `-x` lines of its parameter files. It goes together with `-x`.
const FILE_LIST: &str = "OMPI_MCA_mca_base_env_list_internal";
/// What PMIx collects for Open MPI 5, under the component's present and its former name. These
/// values yield to `-x` on the command line, but win over the user's list and files.
const PMIX_LISTS: [&str; 2] =
    ["PMIX_MCA_pmdl_ompi_include_envars", "PMIX_MCA_pmdl_ompi5_include_envars"];
const PMIX_DEFAULT: &str = "OMPI_*,OPAL_*";

pub fn arrange(
    words: &mut Words,
    ranks: &RankEnvironment,
    inherited: Inherited,
) -> Vec<(&'static str, String)> {
    let separator = inherited(USER_LIST_SEPARATOR).unwrap_or(";".into());
    if amend_user_list(words, |list| ranks.add_to_list(list, &separator)) {
        return Vec::new();
    }
    let in_files = Parameters::read(words, inherited);
    if let Some(list) = inherited(USER_LIST_VARIABLE).or(in_files.user_list) {
        return vec![(USER_LIST_VARIABLE, ranks.add_to_list(&list, &separator))];
    }
    if hides_lists(words) {
        notice(
            "the script gives Open MPI its own list of variables, so ranks on other hosts may go \
             unrecorded; move `mpilens run` into the script, before the launcher",
        );
        return Vec::new();
    }

    let extended =
        |name| (name, ranks.add_to_list(&inherited(name).unwrap_or(PMIX_DEFAULT.into()), ","));
    let mut variables = Vec::from(PMIX_LISTS.map(extended));
    variables.push((FILE_LIST, ranks.add_to_list(&in_files.exports.join(";"), ";")));
    let preload = |export: &String| {
        let others = export.strip_prefix(PRELOAD)?.strip_prefix('=')?;
        Some((PRELOAD, ranks.preload_before(others)))
    };
    variables.extend(in_files.exports.iter().rev().find_map(preload));
    variables
}

/// Returns whether the command gives the user's list, as an option or through `env`.
fn amend_user_list(words: &mut Words, extend: impl Fn(&str) -> String) -> bool {
    let assignment = format!("{USER_LIST_VARIABLE}=");
    let assigns =
        |at: usize| words.text(at).starts_with(&assignment) && words.is_argument_of_env(at);
    if let Some(at) = (0..words.len()).find(|&at| words.text(at) == USER_LIST) {
        words.amend(at + 1, extend);
    } else if let Some(at) = (0..words.len()).find(|&at| assigns(at)) {
        words.amend(at, |word| format!("{assignment}{}", extend(&word[assignment.len()..])));
    } else {
        return false;
    }
    true
}

/// Whether a shell command or a script gives a list where we cannot extend it.
fn hides_lists(words: &Words) -> bool {
    let has_list = |text: &str| {
        let launches = text.contains("mpirun") || text.contains("mpiexec");
        text.contains(USER_LIST) || (launches && text.contains("-tune "))
    };
    let mut before_launcher = (0..words.len()).take_while(|&at| !words.is_mpirun(at));
    before_launcher.any(|at| {
        let word = words.text(at);
        has_list(word) || small_text(word.as_ref()).is_some_and(|script| has_list(&script))
    })
}
