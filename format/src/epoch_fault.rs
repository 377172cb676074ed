//! The ways in which a call can break the rules for epochs.

/// An `rma-epoch` finding stores its number as the fact `fault`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochFault {
    /// An access, with no epoch open.
    NoEpoch = 0,
    /// An access after a fence with `MPI_MODE_NOSUCCEED`.
    AfterLastFence = 1,
    /// An access, while only other targets are locked.
    NotLocked = 2,
    /// An access to a target outside the group of `MPI_Win_start`.
    NotInGroup = 3,
    /// An access with a request, in an epoch of a fence or a start.
    NeedsLock = 4,
    AlreadyOpen = 5,
    /// A call that closes or flushes an epoch.
    NotOpen = 6,
    /// A fence with `MPI_MODE_NOPRECEDE` that has accesses to complete.
    FalseAssertion = 7,
    OpenAtFree = 8,
    OpenAtFinalize = 9,
}

impl EpochFault {
    pub fn from_number(number: i64) -> Option<Self> {
        use EpochFault::*;
        let of_accesses = [NoEpoch, AfterLastFence, NotLocked, NotInGroup, NeedsLock];
        let others = [AlreadyOpen, NotOpen, FalseAssertion, OpenAtFree, OpenAtFinalize];
        of_accesses.into_iter().chain(others).find(|&fault| fault as i64 == number)
    }
}
