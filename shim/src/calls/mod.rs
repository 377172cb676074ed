//! What each kind of routine needs done before and after the library has had the call.
//!
//! A handler's value carries what it learnt across the call, in the call's own frame. It refers to
//! no cache, since a callback or a coroutine may empty those, and the call may come back on
//! another thread.

mod access;
mod awaited;
mod complete;
mod datatypes;
mod epoch;
mod handles;
mod held;
mod identity;
mod lifecycle;
mod objects;
mod probe;
mod release;
mod request;
mod request_control;
mod scratch;
pub mod startup;
mod transfer;
mod validity;
mod verdicts;

pub use access::Access;
pub use complete::Complete;
pub use datatypes::{Constructor, Datatypes};
pub use epoch::Epoch;
pub use handles::Handles;
pub use lifecycle::{Lifecycle, Pcontrol};
pub use objects::Objects;
pub use probe::{Matched, Probe};
pub use request_control::{Conversion, Start, Withdrawal};
pub use scratch::Local;
pub use transfer::Transfers;
pub use validity::{Query, has_varying_inputs};

use crate::{
    checks,
    decode::{
        Arguments, Arrays, Decoder,
        form::{Form, General},
    },
    mpi::{
        Unseen,
        route::{Outcome, Route},
    },
    repair::{self, Forward},
    sys::{frame::Frame, settings},
    trace::{
        Record, Recorder, Site,
        findings::{self, Finding},
    },
};
use mpilens_bindings::signature::Role;
use mpilens_format::{Fact, Name};
use std::cell::Cell;

/// What one thread keeps for its calls.
#[repr(C)]
pub struct Context {
    pub recorder: Recorder,
    pub arrays: Arrays,
    pub checks: checks::ThreadState,
    /// That of the call which is being prepared.
    invalid_argument: Cell<Option<checks::Raised>>,
    verdicts: verdicts::Verdicts,
    scratch: scratch::Pool,
}

impl Context {
    pub fn new(thread: u32) -> Self {
        Self {
            recorder: Recorder::new(thread),
            arrays: Arrays::default(),
            checks: Default::default(),
            invalid_argument: Cell::new(None),
            verdicts: Default::default(),
            scratch: Default::default(),
        }
    }
}

/// One call of the program, on the thread that has it now.
#[derive(Clone, Copy)]
pub struct Call<F: Form = General> {
    pub context: &'static Context,
    pub site: &'static Site,
    pub route: &'static Route,
    pub frame: Frame,
    /// `None` where the arguments cannot be understood, or MPI is not running.
    pub arguments: Option<Arguments<F>>,
    pub local: *mut Local,
    /// False for a poll that is left out of the sample, as most are.
    pub is_timed: bool,
}

pub trait Handler<F: Form = General>: Sized {
    /// Whether it serves routines that may return with nothing done.
    const MAY_POLL: bool = false;

    /// `None` leaves the call to the general form, and there to be only counted and timed. The
    /// frame must then be as it was.
    fn before(call: Call<F>) -> Option<Self>;

    /// In the general form, lets the handler change or answer the call.
    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        match call.arguments.filter(|_| settings::get().repair) {
            Some(arguments) => repair::around_call(&arguments, library),
            None => library(),
        }
    }

    /// Whether the call, which succeeded, was a poll that found nothing. That is its end.
    #[inline(always)]
    fn found_nothing(&mut self, _: Call<F>) -> bool {
        false
    }

    /// About how many transfers the call has, if that may be more than two.
    #[inline(always)]
    fn transfers(&self, _: Call<F>) -> usize {
        2
    }

    /// Records what the call moved.
    #[inline(always)]
    fn succeeded(&mut self, _: Call<F>, _: Outcome, _: &mut Record) -> Option<()> {
        None
    }

    fn failed(&mut self, _: Call<F>, _error: i32, _: &mut Record) -> Option<()> {
        None
    }

    /// After the call has been recorded.
    #[inline(always)]
    fn recorded(self, _: Call<F>) {}
}

/// A call that moves nothing and changes no handle, or whose arguments cannot be understood.
pub struct Counted;

impl<F: Form> Handler<F> for Counted {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        call.context.recorder.slot.set_partner([0; 2]);
        Some(Self)
    }
}

/// A poll that finishes no request, such as Parrived.
pub struct Question;

impl Handler for Question {
    const MAY_POLL: bool = true;

    fn before(call: Call) -> Option<Self> {
        Counted::before(call).map(|_| Self)
    }

    fn found_nothing(&mut self, call: Call) -> bool {
        call.says_no()
    }
}

impl<F: Form> Call<F> {
    #[inline(always)]
    pub fn general(self) -> Call {
        let Self { context, site, route, frame, arguments, local, is_timed } = self;
        let arguments = arguments.map(Arguments::general);
        Call { context, site, route, frame, arguments, local, is_timed }
    }

    #[inline(always)]
    fn decoder(self, unseen: Unseen) -> Option<Decoder<'static, F>> {
        let context = self.context;
        Some(Decoder::new(self.arguments?, (&context.recorder, self.site), &context.arrays, unseen))
    }

    /// Whether the call has a flag, and has set it to false.
    #[inline(always)]
    fn says_no(self) -> bool {
        self.arguments.and_then(|arguments| arguments.integer_in(Role::Flag, 0)) == Some(0)
    }
}

impl Call {
    /// What the checks do before every call in the general form.
    pub fn follow_buffers(self) {
        if let Some(arguments) = self.arguments {
            checks::follow_lent_buffers(arguments, &self.context.recorder, &self.context.checks);
        }
    }

    #[cold]
    pub fn report_failure(self, error: i32) {
        findings::raise(
            &self.context.recorder,
            self.site.id,
            Finding::named(Name::CallFailed),
            || {
                let text = self.arguments.and_then(|it| it.dialect.library.error_text(error));
                let text = text.map(|text| ("text", Fact::Text(text)));
                [("code", Fact::Number(error.into()))].into_iter().chain(text).collect()
            },
        );
    }
}
