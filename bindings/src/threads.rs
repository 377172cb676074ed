//! The routines to which the thread level does not apply.

use crate::table::Routine;

impl Routine {
    /// Whether any thread may call it at any time. Beside those that the standard names, these are
    /// the ones that only read a clock, convert a handle or end the job.
    pub fn suits_any_thread(&self) -> bool {
        let name = self.name.trim_start_matches("MPI_");
        let starts = ["T_", "Info_", "Error_", "Session_", "Abi_", "Aint_", "Wtime", "Wtick"];
        let ends = ["_c2f", "_f2c", "_toint", "_fromint", "_version"];
        starts.iter().any(|start| name.starts_with(start))
            || ends.iter().any(|end| name.ends_with(end))
            || matches!(name, "Initialized" | "Finalized" | "Query_thread" | "Is_thread_main")
            || matches!(name, "Abort" | "Pcontrol" | "Get_address" | "F_sync_reg" | "Sizeof")
    }
}
