//! Puts `rma-epoch` into words.

use super::{Description, Evidence, Name};
use crate::profile::SiteIndex;
use mpilens_bindings::{table, window::EpochCall};
use mpilens_format::EpochFault::{self, *};

const OPEN_ONE: &str = "open an epoch first, with MPI_Win_fence, MPI_Win_lock or MPI_Win_start";

pub fn describe(evidence: &Evidence) -> Option<Description> {
    let function = evidence.function;
    let target =
        evidence.number("target").map_or("its target".to_owned(), |it| format!("rank {it}"));
    let earlier = evidence.text("earlier_function").unwrap_or("an earlier call");
    let outside = || Description::new(format!("{function} accesses {target} outside an epoch"));
    Some(match EpochFault::from_number(evidence.number("fault")?)? {
        NoEpoch => outside()
            .label("no epoch is open on this window")
            .note("the library may refuse the access, lose it, or make it at any time")
            .help(OPEN_ONE),
        AfterLastFence => outside()
            .label("no epoch is open on this window")
            .note("the fence before it asserted MPI_MODE_NOSUCCEED, and so opened none")
            .help("drop that assertion, or move the access before the fence"),
        NotLocked => outside()
            .label(format!("{target} is not locked"))
            .help("lock each target that is accessed, or all with MPI_Win_lock_all"),
        NotInGroup => outside()
            .label(format!("{target} is not in the group of the epoch"))
            .help("add the target to the group of MPI_Win_start"),
        NeedsLock => Description::new(format!("{function} is called without a lock on {target}"))
            .label("not in a passive-target epoch")
            .note("accesses with requests are not allowed in the epoch of a fence or a start")
            .help("use the routine without a request, or MPI_Win_lock"),
        AlreadyOpen => Description::new(format!("{function} is called while {}", open(earlier)))
            .label("an epoch is already open on this window")
            .note("the epochs of a process on one window must not overlap, except locks of different targets")
            .help(format!("call {} first", closer(earlier))),
        NotOpen => {
            let opener = match epoch_call(function)? {
                EpochCall::Unlock => format!("MPI_Win_lock on {target}"),
                EpochCall::Flush { .. } => format!("lock on {target}"),
                EpochCall::UnlockAll => "MPI_Win_lock_all".to_owned(),
                EpochCall::Complete => "MPI_Win_start".to_owned(),
                EpochCall::Wait => "MPI_Win_post".to_owned(),
                _ => "lock".to_owned(),
            };
            Description::new(format!("{function} is called with no {opener} in effect"))
                .label("its epoch is not open")
                .help("open the epoch first, and close it only once")
        }
        FalseAssertion => {
            Description::new(format!("{function} asserts MPI_MODE_NOPRECEDE after {earlier}"))
                .label("has accesses to complete")
                .note("the library may skip the work that completes them")
                .help("drop the assertion")
        }
        OpenAtFree => Description::new(format!("{function} is called while {}", open(earlier)))
            .label("an epoch is still open on this window")
            .help(format!("call {} before the window is freed", closer(earlier))),
        OpenAtFinalize => Description::new(format!("MPI ended while {}", open(function)))
            .label("its epoch is never closed")
            .note("accesses are complete only once their epoch is closed")
            .help(format!("call {} before MPI_Finalize", closer(function))),
    })
}

/// The earlier call of such a finding, and what it is.
pub fn other_call(evidence: &Evidence) -> Option<(SiteIndex, &'static str)> {
    let fault = evidence.number("fault").filter(|_| evidence.name == Name::RmaEpoch)?;
    let message = match EpochFault::from_number(fault)? {
        AfterLastFence => "the last fence",
        NotLocked => "this locks another target",
        NotInGroup => "the epoch starts here",
        AlreadyOpen => "its epoch is still open",
        FalseAssertion => "this is not complete yet",
        OpenAtFree => "its epoch is never closed",
        NoEpoch | NeedsLock | NotOpen | OpenAtFinalize => return None,
    };
    Some((evidence.site("earlier")?, message))
}

fn epoch_call(function: &str) -> Option<EpochCall> {
    table::routine(function)?.epoch_call()
}

/// `function` has opened an epoch, or is an access that relies on a fence.
fn open(function: &str) -> String {
    match epoch_call(function) {
        Some(_) => format!("the epoch of {function} is open"),
        None => format!("{function} awaits a closing fence"),
    }
}

fn closer(function: &str) -> &'static str {
    match epoch_call(function) {
        Some(EpochCall::Lock) => "MPI_Win_unlock",
        Some(EpochCall::LockAll) => "MPI_Win_unlock_all",
        Some(EpochCall::Start) => "MPI_Win_complete",
        Some(EpochCall::Post) => "MPI_Win_wait",
        _ => "MPI_Win_fence",
    }
}
