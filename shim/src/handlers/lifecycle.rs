//! Calls that start, pause or end the recording.

use super::{Call, Handler};
use crate::{
    arguments::Arguments,
    mpi::{HandleKind, requests},
    process::{
        clock,
        lifecycle::{self, Model},
    },
    record::{
        Recording,
        findings::{self, Fault},
        regions,
    },
    route::Outcome,
    writer,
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
}

impl Handler for Lifecycle {
    fn before(call: &Call) -> Option<Self> {
        let operation = call.memo.route.operation;
        match operation {
            Operation::Initialize => lifecycle::set_starting(true),
            Operation::Abort => call.thread.polls.close(call.thread, clock::now()),
            _ => {}
        }
        let model = if operation == Operation::Finalize { model(call) } else { Model::World };
        Some(Self { model, has_finished: false })
    }

    /// The thread's slot names the call by now, so this is the moment to save before an abort.
    fn answer(&self, call: &Call) -> Option<Outcome> {
        if call.memo.route.operation == Operation::Abort {
            writer::save_at_end();
        }
        None
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        match call.memo.route.operation {
            Operation::Initialize => {
                lifecycle::opened(model(call));
                lifecycle::set_starting(false);
                call.thread.stream.leave_private_chunk();
            }
            Operation::Finalize => {
                call.record_whole(recording);
                self.has_finished = lifecycle::closed(self.model);
                for (site, count) in self.has_finished.then(requests::drain_unfinished)? {
                    findings::raise(call.thread, site, Fault::named(Name::RequestLeak), Vec::new)
                        .add(count - 1, 0);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn failed(&mut self, call: &Call, _: i32, _: &mut Recording) -> Option<()> {
        (call.memo.route.operation == Operation::Initialize).then(|| lifecycle::set_starting(false))
    }

    fn recorded(&mut self, _: &Call) {
        if self.has_finished {
            lifecycle::finish();
        }
    }
}

fn model(call: &Call) -> Model {
    let route = call.memo.route;
    let Some(position) =
        route.signature.parameters().iter().position(|parameter| parameter.name == "session")
    else {
        return Model::World;
    };
    Model::Session(Arguments::new(call.frame, route, None).and_then(|arguments| {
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
    fn before(call: &Call) -> Option<Self> {
        let word = call.frame.word(0);
        let level = match call.memo.route.symbol.binding {
            Binding::C => word as i32,
            // SAFETY: Fortran passes the address of an integer.
            _ => unsafe { *(word as *const i32).as_ref()? },
        };
        Some(Self { level })
    }

    /// Libraries abort on this call outside MPI, although it is the way to leave start-up out.
    fn answer(&self, _: &Call) -> Option<Outcome> {
        (!lifecycle::is_running()).then_some(Outcome { result: 0, error: 0 })
    }

    fn succeeded(&mut self, _: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        match self.level {
            0 => lifecycle::set_paused(true),
            1 if lifecycle::is_paused() => {
                lifecycle::set_paused(false);
                recording.is_counted = true;
            }
            2 => writer::save_soon(),
            _ => {}
        }
        Some(())
    }

    fn recorded(&mut self, call: &Call) {
        if self.level.unsigned_abs() >= FIRST_REGION_LEVEL as u32 {
            let mark = if self.level > 0 { regions::begin } else { regions::end };
            mark(call.thread, format!("pcontrol-{}", self.level.unsigned_abs()).as_bytes());
        }
    }
}
