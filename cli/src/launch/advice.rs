//! What to tell the user when ranks may go, or went, unrecorded.

use super::{environment::inherited, words::Words};
use crate::library;
use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
};

const HOST_OPTIONS: [&str; 4] = ["H", "host", "hosts", "nodelist"];
const HOST_FILE_OPTIONS: [&str; 2] = ["hostfile", "machinefile"];
const HOST_FILE_VARIABLES: [&str; 5] = [
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "LSB_DJOB_HOSTFILE",
    "PBS_NODEFILE",
    "PE_HOSTFILE",
];

/// A warning, if the job may span hosts and the library is on a disk of this one.
pub fn on_visibility(command: &[OsString], library: &Path) -> Option<String> {
    (may_span_hosts(&Words(command.into())) && !library::is_on_network(library)).then(|| {
        format!(
            "{} is on a local disk, and ranks on other hosts need it at the same path; if they \
             lack it, set XDG_CACHE_HOME to a shared folder or install mpilens in one",
            library.display()
        )
    })
}

fn may_span_hosts(words: &Words) -> bool {
    let names_hosts = |at: usize| {
        let Some(option) = words.option(at) else { return false };
        let (name, value) = option.split_once('=').unwrap_or((option, words.text(at + 1)));
        let is_remote = |host: &str| host.split(':').next() != Some("localhost");
        HOST_FILE_OPTIONS.contains(&name)
            || (HOST_OPTIONS.contains(&name) && value.split(',').any(is_remote))
    };
    // Outside an allocation, `srun` starts even a single rank on another host.
    let in_slurm = match inherited("SLURM_JOB_NUM_NODES") {
        Some(nodes) => nodes != "1",
        None => words.program(0) == "srun",
    };
    in_slurm
        || (0..words.len()).any(names_hosts)
        || HOST_FILE_VARIABLES.iter().any(|name| inherited(name).is_some())
}

/// The likely causes, when a job has left no run file in `output`.
pub fn on_empty_run(command: &[OsString], output: &Path, status: u8) -> String {
    let folder = output.display();
    if let Err(error) = try_writing(output) {
        return format!(
            "nothing was recorded: {folder} cannot be written ({error}); choose another with -o"
        );
    }
    let mut causes = Vec::new();
    if status != 0 {
        causes.push(format!("the command failed (status {status}) before MPI had started"));
    }
    if may_span_hosts(&Words(command.into())) {
        causes.push(format!("the ranks' hosts do not see the library, or have their own {folder}"));
    }
    causes.extend(
        [
            "the program never starts MPI",
            "the run files could not be made, or were deleted, as the ranks will have said above",
            "MPI is linked statically: link it as a shared library",
            "the program calls PMPI_ names, or finds MPI with dlsym on libmpi's own handle",
            "a script, container or setuid program replaces or drops LD_PRELOAD",
            "the command only submits the job: put `mpilens run` inside the batch script",
        ]
        .map(String::from),
    );
    format!(
        "saw no MPI call. Likely causes:\n  - {}\n`mpilens doctor PROGRAM` checks how the program \
         is linked.",
        causes.join("\n  - ")
    )
}

/// Permissions alone do not tell: the disk may be full, and root passes every check of them.
fn try_writing(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|part| part.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map_err(|error| error.kind())?.write_all(&[0])
}
