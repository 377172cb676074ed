//! What each routine does: the hand-written overlay on the generated table.

use crate::table::{Kind, Routine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Moves nothing and changes no handle that matters here.
    Plain,

    Send,
    Receive,
    /// Sendrecv, and its `_replace` form.
    SendReceive,
    /// Mrecv and Imrecv.
    MatchedReceive,
    /// Probe and Mprobe, and with `polls` their `I` forms.
    Probe {
        polls: bool,
    },
    Collective(Collective),
    /// A collective over the neighbours in a topology.
    Neighbourhood(Collective),
    OneSided(OneSided),
    /// With `split`, the `_begin` call of a split collective.
    File {
        writes: bool,
        split: bool,
    },
    FileEnd,

    Complete(Completion),
    /// Start and Startall.
    Start,
    Cancel,
    FreeRequest,
    /// Asks a yes-or-no question, and completes no request.
    Poll,
    /// Gives the other language's handle of a request, or else of a message.
    Convert {
        is_request: bool,
        to_fortran: bool,
    },

    NewCommunicator(Construction),
    FreeCommunicator,
    /// Makes a window or opens a file, over a communicator.
    NewWindowOrFile,
    FreeWindowOrFile,
    /// Fence, and the calls on files that all ranks make together.
    Synchronize,
    CommitDatatype,
    FreeDatatype,

    /// Init, Init_thread and Session_init.
    Initialize,
    /// Finalize and Session_finalize.
    Finalize,
    Abort,
    Pcontrol,
}

/// Who sends to whom. The v and w forms differ only in their parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Barrier,
    Broadcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Reduce,
    Allreduce,
    ReduceScatter,
    Scan,
    Exscan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OneSided {
    Put,
    Get,
    Accumulate,
    GetAccumulate,
    FetchAndOp,
    CompareAndSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Completion {
    pub of: Quantity,
    /// Returns at once, whether or not anything finished.
    pub polls: bool,
    /// Leaves finished requests in place, as Request_get_status does.
    pub keeps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    One,
    Any,
    Some,
    All,
}

/// Which ranks take part in making a communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Construction {
    /// All ranks of the parent; the result has the parent's members.
    Duplicate,
    /// All ranks of the parent.
    FromParent,
    /// The new communicator's own members.
    FromGroups,
    /// Ranks of another job as well.
    AcrossJobs,
}

/// When the data of a call moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Blocking,
    Nonblocking,
    /// At each Start of the request that the call makes.
    Persistent,
}

impl Routine {
    pub fn mode(&self) -> Mode {
        match self.takes(Kind::NewRequest) {
            false => Mode::Blocking,
            true if self.name.ends_with("_init") => Mode::Persistent,
            true => Mode::Nonblocking,
        }
    }

    /// Whether the library may still use a buffer when the call has returned.
    pub fn outlives_call(&self) -> bool {
        self.mode() != Mode::Blocking
            || self.keeps_buffer()
            || matches!(
                self.operation(),
                Operation::OneSided(_) | Operation::File { split: true, .. }
            )
    }

    /// Whether it makes its buffer part of a window, or attaches it for buffered sends.
    #[inline]
    pub fn keeps_buffer(&self) -> bool {
        matches!(
            self.name,
            "MPI_Win_create"
                | "MPI_Win_attach"
                | "MPI_Buffer_attach"
                | "MPI_Comm_attach_buffer"
                | "MPI_Session_attach_buffer"
        )
    }

    pub fn operation(&self) -> Operation {
        let name = self.name["MPI_".len()..].to_lowercase();
        let stem = match self.mode() {
            Mode::Blocking => &name,
            Mode::Persistent => name.trim_end_matches("_init"),
            Mode::Nonblocking => name.strip_prefix('i').unwrap_or(&name),
        };
        point_to_point(stem)
            .or_else(|| collective(stem).map(Operation::Collective))
            .or_else(|| collective(stem.strip_prefix("neighbor_")?).map(Operation::Neighbourhood))
            .or_else(|| one_sided(stem).map(Operation::OneSided))
            .or_else(|| file(stem.strip_prefix("file_")?))
            .or_else(|| completion(stem).map(Operation::Complete))
            .or_else(|| construction(stem).map(Operation::NewCommunicator))
            .unwrap_or_else(|| other(stem))
    }
}

impl Operation {
    pub fn ends_mpi(self) -> bool {
        matches!(self, Self::Finalize | Self::Abort)
    }

    /// Whether a call of `routine` may end the library's use of an earlier call's buffer.
    #[inline]
    pub fn may_complete(self, routine: &str) -> bool {
        use Operation::*;
        match self {
            Complete(_) | Cancel | FreeRequest | Poll | Synchronize | FileEnd => true,
            FreeWindowOrFile | FreeCommunicator | Finalize | Abort => true,
            Plain => routine.starts_with("MPI_Win_") || routine.contains("_detach"),
            _ => false,
        }
    }

    /// Whether a call of `routine` can never wait for another rank or a file, as `MPI_Wtime` cannot.
    pub fn is_local(self, routine: &str) -> bool {
        use Operation::*;
        match self {
            Plain if routine.contains("_get_") || routine.ends_with("_query") => true,
            Plain => !Plain.may_complete(routine) && !routine.starts_with("MPI_File_"),
            other => matches!(other, Convert { .. } | CommitDatatype | FreeDatatype | Pcontrol),
        }
    }

    /// Whether a call of `routine` may wait for another rank, between the start and the end of MPI.
    pub fn communicates(self, routine: &str) -> bool {
        use Operation::*;
        !self.is_local(routine) && !matches!(self, Initialize | Finalize | File { .. } | FileEnd)
    }

    /// Whether a call may return with nothing done, and be repeated.
    #[inline]
    pub fn polls(self) -> bool {
        match self {
            Self::Probe { polls } | Self::Complete(Completion { polls, .. }) => polls,
            other => other == Self::Poll,
        }
    }
}

fn point_to_point(stem: &str) -> Option<Operation> {
    Some(match stem {
        "send" | "bsend" | "rsend" | "ssend" | "psend" => Operation::Send,
        "recv" | "precv" => Operation::Receive,
        "sendrecv" | "sendrecv_replace" => Operation::SendReceive,
        "mrecv" => Operation::MatchedReceive,
        "probe" | "mprobe" => Operation::Probe { polls: false },
        "iprobe" | "improbe" => Operation::Probe { polls: true },
        _ => return None,
    })
}

fn collective(stem: &str) -> Option<Collective> {
    Some(match stem {
        "barrier" => Collective::Barrier,
        "bcast" => Collective::Broadcast,
        "gather" | "gatherv" => Collective::Gather,
        "scatter" | "scatterv" => Collective::Scatter,
        "allgather" | "allgatherv" => Collective::Allgather,
        "alltoall" | "alltoallv" | "alltoallw" => Collective::Alltoall,
        "reduce" => Collective::Reduce,
        "allreduce" => Collective::Allreduce,
        "reduce_scatter" | "reduce_scatter_block" => Collective::ReduceScatter,
        "scan" => Collective::Scan,
        "exscan" => Collective::Exscan,
        _ => return None,
    })
}

fn one_sided(stem: &str) -> Option<OneSided> {
    Some(match stem {
        "put" | "rput" => OneSided::Put,
        "get" | "rget" => OneSided::Get,
        "accumulate" | "raccumulate" => OneSided::Accumulate,
        "get_accumulate" | "rget_accumulate" => OneSided::GetAccumulate,
        "fetch_and_op" => OneSided::FetchAndOp,
        "compare_and_swap" => OneSided::CompareAndSwap,
        _ => return None,
    })
}

fn file(verb: &str) -> Option<Operation> {
    let access = verb.strip_prefix('i').unwrap_or(verb);
    let writes = access.starts_with("write");
    Some(match verb {
        "open" => Operation::NewWindowOrFile,
        "close" => Operation::FreeWindowOrFile,
        "set_view" | "set_size" | "preallocate" | "sync" | "seek_shared" => Operation::Synchronize,
        _ if !writes && !access.starts_with("read") => return None,
        _ if verb.ends_with("_end") => Operation::FileEnd,
        _ => Operation::File { writes, split: verb.ends_with("_begin") },
    })
}

fn completion(stem: &str) -> Option<Completion> {
    let (rest, polls, keeps) = [("wait", false, false), ("test", true, false)]
        .into_iter()
        .chain([("request_get_status", true, true)])
        .find_map(|(verb, polls, keeps)| Some((stem.strip_prefix(verb)?, polls, keeps)))?;
    let of = match rest.trim_start_matches('_') {
        "" => Quantity::One,
        "any" => Quantity::Any,
        "some" => Quantity::Some,
        "all" => Quantity::All,
        _ => return None,
    };
    Some(Completion { of, polls, keeps })
}

fn construction(stem: &str) -> Option<Construction> {
    Some(match stem {
        "comm_dup" | "comm_dup_with_info" | "comm_idup" | "comm_idup_with_info" => {
            Construction::Duplicate
        }
        "comm_create"
        | "comm_split"
        | "comm_split_type"
        | "cart_create"
        | "cart_sub"
        | "graph_create"
        | "dist_graph_create"
        | "dist_graph_create_adjacent"
        | "intercomm_merge" => Construction::FromParent,
        "comm_create_group"
        | "comm_create_from_group"
        | "intercomm_create"
        | "intercomm_create_from_groups" => Construction::FromGroups,
        "comm_spawn"
        | "comm_spawn_multiple"
        | "comm_accept"
        | "comm_connect"
        | "comm_join"
        | "comm_get_parent" => Construction::AcrossJobs,
        _ => return None,
    })
}

fn other(stem: &str) -> Operation {
    match stem {
        "start" | "startall" => Operation::Start,
        "cancel" => Operation::Cancel,
        "request_free" => Operation::FreeRequest,
        "win_test" | "parrived" => Operation::Poll,
        "request_c2f" | "request_f2c" | "message_c2f" | "message_f2c" => Operation::Convert {
            is_request: stem.starts_with("request"),
            to_fortran: stem.ends_with("c2f"),
        },
        "comm_free" | "comm_disconnect" => Operation::FreeCommunicator,
        "win_create" | "win_create_dynamic" | "win_allocate" | "win_allocate_shared" => {
            Operation::NewWindowOrFile
        }
        "win_free" => Operation::FreeWindowOrFile,
        "win_fence" => Operation::Synchronize,
        "type_commit"
        | "type_dup"
        | "type_create_f90_real"
        | "type_create_f90_integer"
        | "type_create_f90_complex" => Operation::CommitDatatype,
        "type_free" => Operation::FreeDatatype,
        "init" | "init_thread" | "session_init" => Operation::Initialize,
        "finalize" | "session_finalize" => Operation::Finalize,
        "abort" => Operation::Abort,
        "pcontrol" => Operation::Pcontrol,
        _ => Operation::Plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{routine, routines};

    #[test]
    fn modes_share_an_operation() {
        let of = |name| routine(name).map(|r| (r.operation(), r.mode())).unwrap();
        let gather = Operation::Collective(Collective::Gather);
        assert_eq!(of("MPI_Gatherv"), (gather, Mode::Blocking));
        assert_eq!(of("MPI_Igatherv"), (gather, Mode::Nonblocking));
        assert_eq!(of("MPI_Gatherv_init"), (gather, Mode::Persistent));
        assert_eq!(of("MPI_Session_init"), (Operation::Initialize, Mode::Blocking));
        assert_eq!(of("MPI_Test_cancelled").0, Operation::Plain);
        let read = Operation::File { writes: false, split: false };
        assert_eq!(of("MPI_File_iread_at_all"), (read, Mode::Nonblocking));
    }

    #[test]
    fn only_local_routines_with_a_buffer_are_plain() {
        let plain: Vec<_> = routines()
            .iter()
            .filter(|r| r.operation() == Operation::Plain && !r.name.starts_with("MPI_T_"))
            .filter(|r| r.takes(Kind::Buffer) || r.takes(Kind::NewCommunicator))
            .map(|r| &r.name[4..])
            .collect();
        let local = "Address Buffer_attach Comm_attach_buffer F_sync_reg Free_mem Get_address Pack \
                     Pack_external Reduce_local Session_attach_buffer Sizeof Unpack \
                     Unpack_external Win_attach Win_detach";
        assert_eq!(plain.join(" "), local);
    }
}
