//! `overlapping-receives`: follows a point-to-point receive while it is open.

use super::{
    datatype,
    footprint::Footprint,
    open_receives::{Claim, Entry},
};
use crate::{
    inspection::Inspection,
    plan::{Plan, Side},
    process::epoch,
    record::{Thread, findings},
};
use mpilens_bindings::operation::Mode;
use mpilens_format::{Fact, Name};
use std::{cell::RefCell, sync::Arc};

const CACHED_SITES: usize = 32;

/// Dropped without `end` where the program leaks the request.
#[derive(Default)]
pub struct Receive {
    entry: Option<Entry>,
    /// What a persistent receive claims at each start.
    persistent: Option<Box<Claim>>,
}

impl Receive {
    #[inline(always)]
    pub fn new(call: &Inspection) -> Self {
        let (thread, plan) = (call.thread, call.plan);
        match call.arguments.route.mode {
            Mode::Nonblocking => {
                let entry = claim(call).and_then(|claim| open(plan, claim));
                Self { entry, persistent: None }
            }
            Mode::Persistent => Self { entry: None, persistent: claim(call).map(Box::new) },
            // It is never entered, since the program may leave it by a jump.
            Mode::Blocking => {
                if !thread.checks.open_receives.is_empty() {
                    claim(call).inspect(|claim| check(thread, plan, claim));
                }
                Self::default()
            }
        }
    }

    #[inline]
    pub fn begin(&mut self, plan: &Plan) {
        if let Some(claim) = &self.persistent {
            self.entry = None;
            self.entry = open(plan, Claim::clone(claim));
        }
    }

    #[inline]
    pub fn end(&mut self) {
        self.entry = None;
    }
}

#[inline(always)]
fn open(plan: &Plan, claim: Claim) -> Option<Entry> {
    // The calling thread, with the lifetime that an entry needs.
    let thread = Thread::current()?;
    Some(
        thread
            .checks
            .open_receives
            .open_alone(claim)
            .unwrap_or_else(|claim| open_among_others(thread, plan, claim)),
    )
}

#[inline(never)]
fn open_among_others(thread: &'static Thread, plan: &Plan, claim: Claim) -> Entry {
    check(thread, plan, &claim);
    thread.checks.open_receives.open(claim)
}

#[inline]
fn check(thread: &Thread, plan: &Plan, claim: &Claim) {
    if let Some(earlier) = thread.checks.open_receives.overlapped_by(claim)
        && let Some(side) = &plan.receive
    {
        let fault = super::error(Name::OverlappingReceives, side);
        findings::raise(thread, plan.site, fault, || vec![("earlier", Fact::Site(earlier))]);
    }
}

#[inline(always)]
fn claim(call: &Inspection) -> Option<Claim> {
    let (site, side) = (call.plan.site, call.plan.receive.as_ref().filter(|side| side.bytes > 0)?);
    let address = super::address(call, side)?;
    let is_contiguous = side.buffer.shape.as_ref().is_none_or(|shape| shape.is_contiguous());
    if is_contiguous && datatype::is_dense(side.datatype.as_ref()?) {
        let (start, end) = Footprint::block(side.bytes)?.bounds(address);
        return Some(Claim { site, start, end, gapped: None });
    }
    let footprint = call.thread.checks.footprints.find(call, side)?;
    let (start, end) = footprint.bounds(address);
    Some(Claim { site, start, end, gapped: Some(footprint) })
}

/// The footprint that each of a few sites had last.
#[derive(Default)]
pub struct FootprintCache(RefCell<[Option<Box<Cached>>; CACHED_SITES]>);

struct Cached {
    side: Side,
    /// In another epoch, the datatype's handle may be another datatype's.
    epoch: u64,
    footprint: Option<Arc<Footprint>>,
}

impl FootprintCache {
    #[inline(never)]
    fn find(&self, call: &Inspection, side: &Side) -> Option<Arc<Footprint>> {
        let slot = &mut self.0.borrow_mut()[call.plan.site as usize % CACHED_SITES];
        let epoch = epoch::current();
        slot.take_if(|cached| cached.epoch != epoch || cached.side != *side);
        let cached = slot.get_or_insert_with(|| {
            Box::new(Cached {
                side: side.clone(),
                epoch,
                footprint: footprint(call, side).map(Arc::new),
            })
        });
        cached.footprint.clone()
    }
}

fn footprint(call: &Inspection, side: &Side) -> Option<Footprint> {
    let datatype = side.datatype.as_ref()?;
    match side.buffer.shape.as_deref().filter(|shape| !shape.is_contiguous()) {
        Some(section) => {
            Footprint::of_section(section, side.bytes).filter(|_| datatype::is_dense(datatype))
        }
        None => datatype::footprint(call.arguments.dialect.library.abi, datatype, side.count?),
    }
}
