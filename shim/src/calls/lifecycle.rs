//! Calls that start, pause or end the recording.

use super::{
    Call, Counted, Forward, Handler, Transfers,
    startup::{self, Model},
};
use crate::{
    checks::windows,
    decode::Arguments,
    mpi::{HandleKind, requests, route::Outcome},
    sys::{self, state},
    trace::{
        Record,
        findings::{self, Finding},
        regions, writer,
    },
};
use mpilens_bindings::{operation::Operation, symbol::Binding};
use mpilens_format::Name;

/// `MPI_Pcontrol` levels from this one up open a region, and their negatives close it.
const FIRST_REGION_LEVEL: i32 = 3;

/// Init, Finalize, their forms for sessions, and Abort.
pub struct Lifecycle {
    /// Read beforehand where the call frees its session.
    model: Model,
    has_finished: bool,
    /// Finalize is collective.
    together: Option<Transfers>,
}

impl Handler for Lifecycle {
    fn before(call: Call) -> Option<Self> {
        let operation = call.route.operation;
        match operation {
            Operation::Initialize => startup::set_starting(true),
            Operation::Abort => call.context.recorder.close_polls(),
            _ => {}
        }
        let model = if operation == Operation::Finalize { model(call) } else { Model::World };
        Counted::before(call);
        let together = (operation == Operation::Finalize).then(|| Transfers::begin(call)).flatten();
        Some(Self { model, has_finished: false, together })
    }

    /// The thread's slot names the call by now, so this is the moment to save before an abort.
    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        if call.route.operation == Operation::Abort {
            sys::keeping_errno(writer::save_at_end);
        }
        <Counted as Handler>::forward(&mut Counted, call, library)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        match call.route.operation {
            Operation::Initialize => {
                startup::opened(model(call));
                startup::set_starting(false);
                call.context.recorder.stream.leave_private_chunk();
                record.make_room_again();
            }
            Operation::Finalize => {
                self.together.as_mut().and_then(|it| it.end(call, outcome, record));
                self.has_finished = startup::closed(self.model);
                for (site, count) in self.has_finished.then(requests::drain_leaks)? {
                    findings::raise(
                        &call.context.recorder,
                        site,
                        Finding::named(Name::RequestLeak),
                        Vec::new,
                    )
                    .add(count - 1, 0);
                }
                windows::at_end(&call.context.recorder);
            }
            _ => {}
        }
        Some(())
    }

    fn failed(&mut self, call: Call, _: i32, _: &mut Record) -> Option<()> {
        (call.route.operation == Operation::Initialize).then(|| startup::set_starting(false))
    }

    fn recorded(self, _: Call) {
        if self.has_finished {
            startup::finish();
        }
    }
}

fn model(call: Call) -> Model {
    let route = call.route;
    let Some(position) =
        route.signature.parameters().iter().position(|parameter| parameter.name == "session")
    else {
        return Model::World;
    };
    Model::Session(<Arguments>::new(call.frame, route).and_then(|arguments| {
        let kind = HandleKind::Session;
        let address = Some(arguments.word_at(position)).filter(|&address| address != 0)?;
        let handle = arguments.load(address, arguments.dialect.handle_bytes(kind));
        Some(arguments.dialect.handle(kind, handle).to_c(kind))
    }))
}

pub struct Pcontrol {
    level: i32,
}

impl Handler for Pcontrol {
    /// Reads the level alone: other tools give further arguments their own meanings.
    fn before(call: Call) -> Option<Self> {
        let word = call.frame.word(0);
        let level = match call.route.symbol.binding {
            Binding::C => word as i32,
            // SAFETY: Fortran passes the address of an integer.
            _ => unsafe { *(word as *const i32).as_ref()? },
        };
        Counted::before(call).map(|_| Self { level })
    }

    /// Libraries abort on this call outside MPI, although it is the way to leave start-up out.
    fn forward(&mut self, _: Call, library: Forward) -> Outcome {
        if state::is_running() { library() } else { Outcome { result: 0, error: 0 } }
    }

    fn succeeded(&mut self, _: Call, _: Outcome, record: &mut Record) -> Option<()> {
        match self.level {
            0 => state::set_paused(true),
            1 if state::is_paused() => {
                state::set_paused(false);
                record.is_counted = true;
            }
            2 => writer::save_soon(),
            _ => {}
        }
        Some(())
    }

    fn recorded(self, call: Call) {
        if self.level.unsigned_abs() >= FIRST_REGION_LEVEL as u32 {
            let mark = if self.level > 0 { regions::begin } else { regions::end };
            mark(
                &call.context.recorder,
                format!("pcontrol-{}", self.level.unsigned_abs()).as_bytes(),
            );
        }
    }
}
