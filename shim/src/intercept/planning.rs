//! Gives a call its plan, and has the checks look at it.

use crate::{
    arguments::Arguments,
    handlers::Call,
    hooks,
    mpi::Unseen,
    plan::{Plan, Planner},
    process::{epoch, lifecycle},
};
use mpilens_bindings::operation::Operation;
use std::sync::Arc;

#[inline(never)]
pub fn plan_anew(call: &Call, unseen: Unseen) {
    let (thread, memo) = (call.thread, call.memo);
    // Read first: a handle that is freed while we plan must make the plan stale.
    let epoch = epoch::current();
    thread.reads.clear();
    let arguments =
        call.arguments.and_then(|_| Arguments::new(call.frame, memo.route, Some(&thread.reads)));
    let plan = match arguments {
        Some(arguments) => Planner { arguments, thread, site: &memo.site, unseen }.plan(),
        None => Plan::empty(memo.site_id),
    };
    if let Some(arguments) = arguments.filter(|_| memo.route.symbol.binding.has_descriptors()) {
        inspect(call, arguments, &plan);
    }
    // Until MPI starts, every call looks whether it has.
    let is_lasting = plan.is_whole && lifecycle::has_started() && !lifecycle::is_disabled();
    memo.expect(is_lasting.then_some(&thread.reads), epoch);
    let kept = &mut *memo.plan.borrow_mut();
    match Arc::get_mut(kept) {
        Some(unshared) => *unshared = plan,
        None => *kept = Arc::new(plan),
    }
}

fn inspect(call: &Call, arguments: Arguments, plan: &Plan) {
    let memo = call.memo;
    // A message's verdict does not depend on its peer or tag, or on where its section starts.
    let is_message = matches!(
        memo.route.operation,
        Operation::Send | Operation::Receive | Operation::SendReceive
    );
    let last = memo.plan.borrow();
    if is_message
        && memo.is_inspected.get()
        && (&last.send, &last.receive) == (&plan.send, &plan.receive)
    {
        return count_faults(call);
    }
    memo.faults.borrow_mut().clear();
    if plan.is_whole {
        hooks::inspect(&call.inspection(arguments, plan));
    }
    memo.is_inspected.set(plan.is_whole && call.thread.reads.are_repeatable());
}

/// Counts one more occurrence of each fault that the plan's arguments have.
#[inline]
pub fn count_faults(call: &Call) {
    call.memo.faults.borrow().iter().for_each(|occurrences| occurrences.add(1, 0));
}
