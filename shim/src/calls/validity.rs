//! When the arguments of a call are checked, and calls that come outside MPI.

use super::{Call, Counted, Handler, startup};
use crate::{
    checks::{self, Fault, Raised},
    decode::form::Form,
    mpi::{
        HandleKind, Unseen, groups,
        route::{ErrorCode, Route},
    },
    sys::state,
};
use mpilens_bindings::{
    operation::Operation,
    signature::Role,
    table::{Domain, Kind},
};
use mpilens_format::Violation;

/// Bounds the cost at a site whose routine has no quicker test.
const MOST_CHECKED_CALLS: u16 = 4096;

impl Call {
    /// Before a call in the general form.
    pub fn check_arguments_if_due(self) {
        let checked = self.site.checked_calls.get();
        let is_due = checked == 0 || checked < MOST_CHECKED_CALLS && !self.may_skip_check();
        if is_due || self.arguments.is_none() {
            self.site.checked_calls.set(checked.saturating_add(1));
            self.check_arguments();
        }
    }

    /// For a call that is not the first from its site. The routines that programs call in inner
    /// loops are spared, and their handlers ask for the check when an argument looks wrong.
    fn may_skip_check(self) -> bool {
        use Operation::*;
        match self.route.operation {
            Send | Receive | SendReceive | MatchedReceive | Probe { .. } | OneSided(_) => true,
            Collective(_) | Neighbourhood(_) | Synchronize | File { .. } | FileEnd => true,
            Complete(_) | Start | Poll | Cancel | FreeRequest | Convert { .. } => true,
            Plain if self.route.signature.position(Role::Window).is_some() => {
                self.decoder(Unseen::Leave).is_some_and(|it| checks::names_window_member(&it))
            }
            Plain => !has_varying_inputs(self.route) && !self.has_null_communicator(),
            _ => false,
        }
    }

    fn has_null_communicator(self) -> bool {
        self.arguments.is_some_and(|it| {
            it.handle(Role::Communicator, HandleKind::Communicator) == Some(it.dialect.comm_null)
        })
    }

    /// Saves the call's `invalid-argument`, if it has one.
    #[inline(never)]
    pub fn check_arguments(self) {
        let invalid = &self.context.invalid_argument;
        if invalid.get().is_none() && self.route.dialect.is_some() {
            let fault = misplaced(self.route)
                .or_else(|| checks::find_invalid_argument(self.decoder(Unseen::Leave)?));
            invalid.set(fault.map(|fault| fault.raise(&self.context.recorder, self.site.id)));
        }
    }

    /// What the check has saved. Take it before the library has the call, which may make others.
    pub fn take_invalid_argument(self) -> Option<Raised> {
        self.context.invalid_argument.take()
    }
}

/// A call before MPI has started or after it has ended, or one that starts it again.
fn misplaced(route: &Route) -> Option<Fault> {
    let routine = route.symbol.routine;
    let violation = if route.operation == Operation::Initialize {
        let starts_world = routine.name.starts_with("MPI_Init");
        let has_ended = || state::has_started() && startup::is_finalized();
        let is_second = starts_world && (groups::has_world_communicator() || has_ended());
        is_second.then_some(Violation::SecondInit)?
    } else if state::is_running() || !needs_running_library(route) {
        return None;
    } else if state::has_started() {
        Violation::AfterFinalize
    } else {
        startup::start_saving_early().then_some(Violation::BeforeInit)?
    };
    Some(Fault::new(violation))
}

/// The standard allows fewer routines outside MPI, but libraries allow others such as `MPI_Wtime`.
fn needs_running_library(route: &Route) -> bool {
    let routine = route.symbol.routine;
    let has_object = routine.parameters.iter().any(|parameter| {
        !matches!(parameter.kind, Kind::Buffer | Kind::Text | Kind::Status | Kind::Other)
            || matches!(parameter.domain, Domain::Group | Domain::Operator)
    });
    let may_fail = route.error_code != ErrorCode::Nowhere;
    routine.name == "MPI_Finalize" || has_object && may_fail && route.operation != Operation::Abort
}

/// Whether a routine that moves nothing has inputs worth checking at every call.
pub fn has_varying_inputs(route: &Route) -> bool {
    let routine = route.symbol.routine;
    let names_rank = |domain| matches!(domain, Domain::Rank | Domain::Group);
    // BLACS calls MPI_Type_match_size for each message, and no rule bounds its inputs.
    let constructs = |kind| kind == Kind::NewDatatype && routine.name != "MPI_Type_match_size";
    routine.name.starts_with("MPI_Cart_")
        || routine.parameters.iter().any(|it| names_rank(it.domain) || constructs(it.kind))
}

/// A call that is only counted, and whose first argument is a communicator.
pub struct Query;

impl<F: Form> Handler<F> for Query {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        let communicator = arguments.handle_at(0, HandleKind::Communicator, None);
        communicator.filter(|&it| it != arguments.dialect.comm_null)?;
        Counted::before(call).map(|_| Self)
    }
}
