//! Known library bugs on legal calls, which the programs generated for that library must avoid.

use mpilens_bindings::library::Family;

use super::code::Dialect;
use super::part::Part;

#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// Only Wait, Test and Waitall finish a persistent collective, a partitioned message or a file
    /// access reliably.
    RarerCompletions,
    /// A persistent scatter, or an allgather of a derived datatype, aborts once it is restarted.
    Restarts,
    /// A broadcast between groups that does not block fills a derived datatype with garbage.
    DerivedTypesBetweenGroups,
    /// A partitioned message can hang, and crashes in `mpi_f08`.
    Partitions,
    /// Isendrecv releases a derived datatype once too often, or fills its gaps with anything.
    DerivedTypesInIsendrecv,
    /// Isendrecv leaves its status unset, so nothing tells that a message was short.
    StatusOfIsendrecv,
    /// The Fortran layer frees its copy of the datatypes before an all-to-all-w has finished.
    DerivedTypesOutliveCall,
    /// An all-to-all-w in place that does not block truncates blocks of different datatypes.
    MixedTypesInPlace,
    /// The Fortran layer takes an all-to-all-w's number of datatypes from the local group.
    TypesOfRemoteGroup,
    /// A collective with an array of counts that does not block corrupts the heap.
    CountsOutliveCall,
    /// The v and w neighbourhood calls work on distributed graphs only.
    UnevenNeighbours,
    /// The result of a neighbourhood all-to-all-w differs now and then, just past its blocks.
    TypesOfNeighbours,
    /// A neighbourhood all-to-all-w reads past its counts unless the degrees in and out are equal.
    SwappedDegrees,
    /// Large-count file access is missing, or gives an invalid request.
    LargeCountFiles,
    /// Waiting for a one-sided request can hang.
    OneSidedRequests,
    /// Testany leaves its flag and its index as they were, unless it has finished a request.
    StaleTestany,
    /// Ialltoall and Allgatherv_init crash in place.
    InPlaceWithRequest,
    /// A broadcast between groups refuses the datatype of a rank that names no root.
    BroadcastBystander,
}

impl Part {
    pub fn suffers(&self, fault: Fault) -> bool {
        let (mpi, is_fortran) = (self.mpi, self.dialect != Dialect::C);
        let (is_open_mpi, is_mpich) = (mpi.is_open_mpi(), !mpi.is_open_mpi());
        match fault {
            Fault::RarerCompletions
            | Fault::DerivedTypesBetweenGroups
            | Fault::DerivedTypesInIsendrecv
            | Fault::StatusOfIsendrecv
            | Fault::MixedTypesInPlace => is_mpich,
            Fault::Restarts => mpi.is(Family::Mpich, &[4, 0]) || mpi.is(Family::Mvapich, &[]),
            Fault::SwappedDegrees => mpi.is(Family::Mpich, &[4, 0]),
            Fault::Partitions => is_open_mpi,
            Fault::DerivedTypesOutliveCall => is_open_mpi && is_fortran,
            Fault::TypesOfRemoteGroup => is_fortran,
            Fault::CountsOutliveCall => mpi.is(Family::OpenMpi, &[5]) && is_fortran,
            Fault::UnevenNeighbours | Fault::TypesOfNeighbours | Fault::LargeCountFiles => {
                is_mpich && self.dialect == Dialect::F08
            }
            Fault::StaleTestany | Fault::InPlaceWithRequest | Fault::BroadcastBystander => {
                mpi.is(Family::OpenMpi, &[6]) && self.dialect == Dialect::F08
            }
            Fault::OneSidedRequests => mpi.is(Family::Intel, &[]),
        }
    }
}
