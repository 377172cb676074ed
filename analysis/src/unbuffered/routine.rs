//! What the replay needs to know of a site's routine.

use super::act::SendMode;
use crate::profile::Site;
use mpilens_bindings::operation::{Completion, Construction, Operation, Quantity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    Always,
    /// Returns as soon as any of its requests has finished.
    ForAny,
    Never,
}

#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub send_mode: SendMode,
    pub blocking: Blocking,
    pub is_matched_probe: bool,
    /// Whether a call of it has a transfer, unless it failed or was not understood.
    pub always_moves: bool,
    /// Whether its transfers stay out of the replay.
    pub is_left_out: bool,
    /// Whether it can order ranks in a way that the replay does not follow.
    pub hides_order: bool,
    /// Whether it leaves a request that no record shows to be open.
    pub hides_request: bool,
}

impl Routine {
    pub fn of(site: &Site) -> Self {
        use Operation::*;
        let name = site.function.trim_start_matches("MPI_");
        let is_partitioned = matches!(name, "Psend_init" | "Precv_init");
        Self {
            send_mode: match name {
                "Ssend" | "Issend" | "Ssend_init" => SendMode::Synchronous,
                "Bsend" | "Ibsend" | "Bsend_init" => SendMode::Buffered,
                _ => SendMode::Standard,
            },
            blocking: match site.operation {
                operation if operation.polls() => Blocking::Never,
                Complete(Completion { of: Quantity::Any | Quantity::Some, .. }) => Blocking::ForAny,
                _ => Blocking::Always,
            },
            is_matched_probe: matches!(name, "Mprobe" | "Improbe"),
            always_moves: matches!(site.operation, Send | Receive | SendReceive | Collective(_))
                && !name.ends_with("_init"),
            // The standard expects `MPI_Comm_free` to be local, and programs rely on that.
            is_left_out: is_partitioned || name == "Comm_free",
            hides_order: match site.operation {
                NewCommunicator(Construction::FromGroups | Construction::AcrossJobs) => true,
                Poll | File { .. } | FileEnd | OneSided(_) => true,
                Plain => {
                    let epochs = ["post", "start", "complete", "wait", "lock", "unlock", "flush"];
                    let is_epoch = |verb: &str| {
                        verb == "sync" || epochs.iter().any(|epoch| verb.starts_with(epoch))
                    };
                    name.strip_prefix("Win_").is_some_and(is_epoch)
                        || name.contains("detach") && !name.starts_with("Win_")
                        || name.contains("flush")
                }
                _ => false,
            },
            hides_request: name == "Grequest_start"
                || name.contains("iflush")
                || name.starts_with("Request_get_status"),
        }
    }
}
