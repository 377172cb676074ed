//! What Open MPI's parameter files say about the variables to pass on.

use super::Inherited;
use crate::launch::words::Words;
use std::{
    fs,
    path::{Path, PathBuf},
};

pub const USER_LIST: &str = "mca_base_env_list";

const LONGEST_TEXT: u64 = 1 << 16;

#[derive(Debug, Default, PartialEq)]
pub struct Parameters {
    /// The `NAME` or `NAME=VALUE` of each `-x`.
    pub exports: Vec<String>,
    pub user_list: Option<String>,
}

impl Parameters {
    pub fn read(words: &Words, inherited: Inherited) -> Self {
        let mut found = Self::default();
        let texts = files(words, inherited).into_iter().filter_map(|file| small_text(&file));
        texts.for_each(|text| text.lines().for_each(|line| found.add(line)));
        found
    }

    /// A line is `NAME = VALUE`, or options as on a command line.
    fn add(&mut self, line: &str) {
        if let Some((name, list)) = line.split_once('=')
            && name.trim() == USER_LIST
        {
            self.user_list = Some(list.trim().into());
        }
        for pair in shlex::split(line).unwrap_or_default().windows(2) {
            match pair[0].as_str() {
                "-x" | "--x" => self.exports.push(pair[1].clone()),
                USER_LIST if line.trim_start().starts_with('-') => {
                    self.user_list = Some(pair[1].clone());
                }
                _ => {}
            }
        }
    }
}

/// The installation's, the user's and the job's files, the strongest last.
fn files(words: &Words, inherited: Inherited) -> Vec<PathBuf> {
    let launcher = (0..words.len()).find(|&at| words.is_mpirun(at));
    let mut files: Vec<PathBuf> = match inherited("OMPI_MCA_mca_base_param_files") {
        Some(list) => list.rsplit([',', ':']).map(Into::into).collect(),
        None => {
            let home = inherited("HOME").map(PathBuf::from);
            let own = home.map(|home| home.join(".openmpi/mca-params.conf"));
            let site = site_file(launcher.map_or("mpirun", |at| words.text(at)));
            site.into_iter().chain(own).collect()
        }
    };
    let option =
        launcher.and_then(|at| (at..words.len()).find(|&at| words.option(at) == Some("tune")));
    let tuning = option.map(|at| words.text(at + 1).to_owned());
    let tuning = tuning.or_else(|| inherited("OMPI_MCA_mca_base_envar_file_prefix"));
    files.extend(tuning.iter().flat_map(|list| list.rsplit(',')).map(PathBuf::from));
    files
}

fn site_file(launcher: &str) -> Option<PathBuf> {
    let launcher = which::which(launcher).ok()?.canonicalize().ok()?;
    let prefix = launcher.parent()?.parent()?;
    let folder =
        if prefix == Path::new("/usr") { "/etc/openmpi".into() } else { prefix.join("etc") };
    Some(folder.join("openmpi-mca-params.conf"))
}

pub fn small_text(path: &Path) -> Option<String> {
    // Opening a pipe or a device could block, or take the program's input.
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LONGEST_TEXT)?;
    fs::read_to_string(path).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_line_are_read_and_comments_are_not() {
        let mut found = Parameters::default();
        let text = "# -x OLD\n-x A -x 'B=b c' --mca btl self\nbtl = tcp\n#mca_base_env_list = C";
        text.lines().for_each(|line| found.add(line));
        assert_eq!(
            found,
            Parameters { exports: vec!["A".into(), "B=b c".into()], user_list: None }
        );
        for line in ["mca_base_env_list = D=1;E", "--mca mca_base_env_list 'D=1;E'"] {
            found.add(line);
            assert_eq!(found.user_list.take().as_deref(), Some("D=1;E"));
        }
    }
}
