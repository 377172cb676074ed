//! Tells the calls that can never wait for another rank or a file.

use crate::profile::Site;
use mpilens_bindings::operation::Operation::*;

/// Such as `MPI_Wtime` and `MPI_Comm_rank`.
pub fn is_local(Site { function, operation, .. }: &Site) -> bool {
    match operation {
        Plain if function.contains("_get_") || function.ends_with("_query") => true,
        Plain => !Plain.may_complete(function) && !function.starts_with("MPI_File_"),
        other => matches!(other, Convert { .. } | CommitDatatype | FreeDatatype | Pcontrol),
    }
}
