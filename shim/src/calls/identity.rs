//! Works out which process of which job this is.

use crate::{
    mpi::{self, Library, groups::Group, pmpi},
    sys::{
        clock, loader,
        settings::{STARTUP, variable},
    },
};
use mpilens_format::{Header, JobIdentity, limits, settings};
use std::{ffi::CStr, fs};

/// Each launcher's variables for the rank and the number of ranks.
const RANK_VARIABLES: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("PMIX_RANK", "PMIX_SIZE"),
];

/// This process's rank, and the size of its world. MPI must be running.
pub fn rank_and_size(library: Option<&Library>) -> (u32, u32) {
    let from_library = || {
        let world = Group::world(library?)?;
        world.rank().zip(world.size())
    };
    let from_launcher = |(rank, size)| {
        let number = |name| variable(name)?.parse::<u32>().ok().filter(|&n| n < limits::RANKS);
        let rank = number(rank)?;
        Some((rank, number(size).unwrap_or(0).max(rank + 1)))
    };
    from_library().or_else(|| RANK_VARIABLES.into_iter().find_map(from_launcher)).unwrap_or((0, 1))
}

/// Needs `MPI_COMM_WORLD`.
pub fn has_parent(library: &Library) -> bool {
    let mut parent = 0usize;
    // SAFETY: MPI has been initialized.
    unsafe { pmpi!(ok Comm_get_parent(&raw mut parent)) }.is_some() && parent != library.comm_null
}

pub fn header(rank: u32, world_size: u32, spawned: bool) -> Header {
    let slurm_step =
        || Some(format!("{}.{}", variable("SLURM_JOB_ID")?, variable("SLURM_STEP_ID")?));
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Header {
        recorder: env!("CARGO_PKG_VERSION").to_owned(),
        job: JobIdentity {
            given: variable(settings::JOB),
            launcher: variable("PMIX_NAMESPACE").or_else(slurm_step),
            spawned,
        },
        rank,
        world_size,
        host: host(),
        boot: boot.trim().to_owned(),
        pid: std::process::id(),
        parent_pid: std::os::unix::process::parent_id(),
        program: program(),
        library: mpi::version_text(),
        abi: mpi::library().map(|library| library.abi),
        settings: STARTUP.settings.clone(),
        clock: clock::source(),
        started: STARTUP.time,
        initialized: clock::reading(),
        live_file: None,
    }
}

fn host() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is valid, and its last byte stays 0.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// By its entry point, since `/proc/self/exe` names the loader where that was run by hand.
fn program() -> String {
    // SAFETY: always safe.
    let entry = unsafe { libc::getauxval(libc::AT_ENTRY) };
    let object = loader::object_at(entry as usize);
    object
        .map(|object| String::from_utf8_lossy(&object.module.path).into_owned())
        .unwrap_or_default()
}
