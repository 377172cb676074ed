//! Makes a new case for a call's arguments: plans the call, and has the checks look at it.

use crate::{
    arguments::Arguments,
    checks,
    frame::Frame,
    inspection::Inspection,
    mpi::Unseen,
    plan::{Plan, Planner},
    process::{epoch, lifecycle},
    record::{Case, Memo, Thread, Way, sites::Site},
    repair::{self, Diagnosis},
};
use mpilens_bindings::operation::Operation;
use std::sync::Arc;

/// The faults of the new case are counted once. Calls that repeat it take `way`.
#[inline(never)]
pub fn plan_anew(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
    unseen: Unseen,
    way: impl FnOnce(&Plan) -> Way,
) {
    // Read first: a handle that is freed while we plan must make the plan stale.
    let epoch = epoch::current();
    thread.reads.clear();
    let arguments =
        Arguments::new(frame, memo.route, Some(&thread.reads)).filter(|_| lifecycle::is_running());
    // A plan is large, so it is made in the place of one that is no longer needed.
    let mut shared =
        thread.spare_plan.take().unwrap_or_else(|| Arc::new(Plan::empty(memo.site_id)));
    let plan = Arc::make_mut(&mut shared);
    plan.clear(memo.site_id);
    if let Some(arguments) = arguments {
        Planner { arguments, thread, site: &memo.site, unseen }.plan(plan);
    }
    thread.raised.borrow_mut().clear();
    let checked =
        arguments.filter(|_| plan.is_whole && memo.route.symbol.binding.has_descriptors());
    if let Some(arguments) = checked {
        // SAFETY: the case is replaced only afterwards.
        let last = unsafe { memo.case() };
        plan.diagnosis = inspect(&Inspection { arguments, plan, thread }, last, &memo.site, unseen);
    }
    if let Some(arguments) = arguments {
        checks::look_for_temporaries(&Inspection { arguments, plan, thread });
    }
    // Until MPI starts, every call looks whether it has.
    let is_lasting = plan.is_whole && lifecycle::has_started() && !lifecycle::is_disabled();
    memo.cases.replace(&thread.stacks, |case| {
        case.expect(is_lasting.then_some(&thread.reads), epoch);
        let replaced = std::mem::replace(&mut case.plan, shared);
        thread.spare_plan.set(Some(replaced).filter(|plan| Arc::strong_count(plan) == 1));
        let plan = &case.plan;
        case.is_inspected = checked.is_some() && thread.reads.are_repeatable();
        std::mem::swap(&mut case.faults, &mut thread.raised.borrow_mut());
        case.way = way(plan);
        case.own.take();
        case.partner = plan.partner_words();
        case.shapes = [&plan.send, &plan.receive]
            .map(|side| side.as_ref().map(|side| side.buffer.lasting_shape()));
    });
}

/// Checks a set B call whose buffers, counts or datatypes are new to its stack. This comes before
/// the call, unless a handle is unseen: then it comes once the call has succeeded.
fn inspect(call: &Inspection, last: &Case, site: &Site, unseen: Unseen) -> Option<Arc<Diagnosis>> {
    // A message's verdict does not depend on its peer or tag, or on where its section starts.
    let operation = call.arguments.route.operation;
    let is_message =
        matches!(operation, Operation::Send | Operation::Receive | Operation::SendReceive);
    if is_message
        && last.is_inspected
        && (&last.plan.send, &last.plan.receive) == (&call.plan.send, &call.plan.receive)
    {
        last.count_faults();
        call.thread.raised.borrow_mut().clone_from(&last.faults);
        last.plan.diagnosis.clone()
    } else {
        checks::inspect(call);
        repair::inspect(call, site, unseen)
    }
}
