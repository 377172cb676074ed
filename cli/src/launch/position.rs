//! Whether mpilens starts the launcher, or is started by it as in `mpirun -n 4 mpilens run --
//! ./app`.

use super::{environment::inherited, words::Words};
use std::ffi::OsString;

/// The size of the job and the rank, as Open MPI, Hydra and Slurm give them to each process.
const RANK_VARIABLES: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
];

/// Our rank, if a launcher has started several of us.
pub fn own_rank(command: &[OsString]) -> Option<u32> {
    // A shell opened with `srun --pty` has a rank's variables too.
    let words = Words(command.into());
    if (0..words.len()).any(|at| words.is_mpirun(at) || words.program(at) == "srun") {
        return None;
    }
    let number = |name: &str| inherited(name)?.to_str()?.parse::<u32>().ok();
    let (size, rank) =
        RANK_VARIABLES.iter().find_map(|(size, rank)| number(size).zip(number(rank)))?;
    (size > 1).then_some(rank)
}
