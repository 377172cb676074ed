//! What this process has open on each window, and the findings of calls that do not fit that.

use super::{
    epochs::{Epochs, Step, Violation},
    origin_buffers::OriginBuffers,
};
use crate::{
    sys::{lock::CallLock, memory},
    trace::{
        Recorder,
        findings::{self, Finding},
        sites,
    },
};
use mpilens_format::{CommunicatorId, EpochFault, Fact, Name, SiteId, calls::Peer};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;

/// Lock order: take this before the request table's lock.
static WINDOWS: CallLock<FxHashMap<CommunicatorId, Window>> =
    CallLock::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Default)]
pub struct Window {
    pub epochs: Epochs,
    pub buffers: OriginBuffers,
    /// The addresses that other processes may write through it.
    pub exposed: Range<usize>,
}

pub fn with<T>(window: CommunicatorId, work: impl FnOnce(&mut Window) -> T) -> Option<T> {
    Some(work(memory::with_capacity_for_one(&mut WINDOWS.lock())?.entry(window).or_default()))
}

/// Whether other processes may write any of these addresses.
pub fn is_exposed(addresses: Range<usize>) -> bool {
    let overlaps =
        |it: &Window| it.exposed.start < addresses.end && addresses.start < it.exposed.end;
    WINDOWS.lock().values().any(overlaps)
}

pub fn before_access(
    (recorder, site): (&Recorder, SiteId),
    window: CommunicatorId,
    target: u32,
    has_request: bool,
) {
    if let Some(violation) =
        with(window, |it| it.epochs.access(site, target, has_request)).flatten()
    {
        report(recorder, site, Peer::Rank(target), violation);
    }
}

pub fn before_step(recorder: &Recorder, window: CommunicatorId, step: &Step) {
    if let Some(violation) = with(window, |it| it.epochs.check(step)).flatten() {
        report(recorder, step.site, step.target, violation);
    }
}

pub fn before_free(recorder: &Recorder, site: SiteId, window: CommunicatorId) {
    with(window, |it| it.buffers.release(None, None));
    let open = with(window, |it| it.epochs.open()).flatten();
    if open.is_some() {
        report(recorder, site, Peer::None, (EpochFault::OpenAtFree, open));
    }
}

pub fn forget(window: CommunicatorId) {
    WINDOWS.lock().remove(&window);
}

/// Once MPI has finished, since a callback of `MPI_Finalize` may still close an epoch.
pub fn at_end(recorder: &Recorder) {
    let windows = std::mem::take(&mut *WINDOWS.lock());
    for site in windows.values().filter_map(|window| window.epochs.open()) {
        report(recorder, site, Peer::None, (EpochFault::OpenAtFinalize, None));
    }
}

#[cold]
fn report(recorder: &Recorder, site: SiteId, target: Peer, (fault, earlier): Violation) {
    let finding = Finding { is_urgent: true, ..Finding::named(Name::RmaEpoch) };
    findings::raise(recorder, site, finding, || {
        let mut facts = vec![("fault", Fact::Number(fault as i64))];
        facts.extend(target.rank().map(|rank| ("target", Fact::Number(rank.into()))));
        if let Some(earlier) = earlier {
            let function = Fact::Text(sites::routine_name(earlier).to_owned());
            facts.extend([("earlier", Fact::Site(earlier)), ("earlier_function", function)]);
        }
        facts
    });
}
