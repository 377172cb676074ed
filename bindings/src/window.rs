//! The routines that open, flush and close the epochs of a window, and their constants.

use crate::{abi::Abi, table::Routine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochCall {
    Fence,
    Lock,
    Unlock,
    LockAll,
    UnlockAll,
    /// With `is_local`, it completes accesses only at their origin.
    Flush {
        is_local: bool,
    },
    FlushAll {
        is_local: bool,
    },
    Sync,
    Post,
    Start,
    Complete,
    /// Win_wait, or a Win_test that succeeds.
    Wait,
}

impl Routine {
    pub fn epoch_call(&self) -> Option<EpochCall> {
        use EpochCall::*;
        Some(match self.name.strip_prefix("MPI_Win_")? {
            "fence" => Fence,
            "lock" => Lock,
            "unlock" => Unlock,
            "lock_all" => LockAll,
            "unlock_all" => UnlockAll,
            "flush" => Flush { is_local: false },
            "flush_local" => Flush { is_local: true },
            "flush_all" => FlushAll { is_local: false },
            "flush_local_all" => FlushAll { is_local: true },
            "sync" => Sync,
            "post" => Post,
            "start" => Start,
            "complete" => Complete,
            "wait" | "test" => Wait,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct WindowConstants {
    pub lock_exclusive: i32,
    pub mode_noprecede: i32,
    pub mode_nosucceed: i32,
}

impl Abi {
    pub fn window_constants(self) -> WindowConstants {
        let [lock_exclusive, mode_noprecede, mode_nosucceed] = match self {
            Self::OpenMpi => [1, 2, 16],
            Self::Mpich => [234, 8192, 16384],
            Self::Standard => [301, 2048, 16384],
        };
        WindowConstants { lock_exclusive, mode_noprecede, mode_nosucceed }
    }
}
