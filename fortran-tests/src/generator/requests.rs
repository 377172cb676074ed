//! Every way to start and finish requests.

use super::code::{Arg, Until, Variable, args};
use super::faults::Fault;
use super::part::Part;

/// When the data of a call moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Blocking,
    Nonblocking,
    Persistent,
}

impl Mode {
    pub const ALL: [Mode; 3] = [Mode::Blocking, Mode::Nonblocking, Mode::Persistent];

    /// Turns `Send` into `Isend` or `Send_init`.
    pub fn name(self, blocking: &str) -> String {
        match self {
            Mode::Blocking => blocking.into(),
            Mode::Nonblocking => format!("I{}", blocking.to_lowercase()),
            Mode::Persistent => format!("{blocking}_init"),
        }
    }
}

pub(super) const COMPLETIONS: [&str; 9] = [
    "Wait",
    "Waitall",
    "Waitany",
    "Waitsome",
    "Test",
    "Testall",
    "Testany",
    "Testsome",
    "Request_get_status",
];

/// Neighbouring elements of the array of requests.
#[derive(Clone, Copy)]
pub(super) struct Requests {
    start: usize,
    pub length: usize,
}

impl Requests {
    pub fn at(&self, index: usize) -> Arg {
        Arg::Out(Variable::Request, self.start + index)
    }

    /// For the few routines to which C passes a request by value.
    pub fn value(&self, index: usize) -> Arg {
        Arg::Element(Variable::Request, self.start + index)
    }

    fn all(&self) -> Arg {
        Arg::Slice { of: Variable::Request, start: self.start, length: self.length, step: 1 }
    }
}

impl Part {
    pub fn requests(&mut self, length: usize) -> Requests {
        Requests { start: self.reserve(Variable::Request, length), length }
    }

    /// How many times an operation in this mode will move its data.
    pub fn rounds(&mut self, mode: Mode) -> usize {
        if mode == Mode::Persistent { self.rng.usize(..=3) } else { 1 }
    }

    pub fn status(&mut self) -> Arg {
        if self.one_in(2) { "MPI_STATUS_IGNORE".into() } else { self.fresh(Variable::Status).out() }
    }

    /// Does all that is left to do after a call in this mode.
    pub fn drive(&mut self, rank: usize, mode: Mode, requests: &Requests, rounds: usize) {
        for _ in 0..rounds {
            self.begin(rank, mode, requests);
            self.end(rank, mode, requests);
        }
        self.release(rank, mode, requests);
    }

    pub fn begin(&mut self, rank: usize, mode: Mode, requests: &Requests) {
        if mode != Mode::Persistent {
            return;
        }
        if requests.length == 1 && self.one_in(2) {
            self.call(rank, "Start", args![requests.at(0)]);
        } else {
            self.call(rank, "Startall", args![requests.length, requests.all()]);
        }
    }

    pub fn end(&mut self, rank: usize, mode: Mode, requests: &Requests) {
        if mode != Mode::Blocking {
            self.complete(rank, requests);
        }
    }

    pub fn release(&mut self, rank: usize, mode: Mode, requests: &Requests) {
        if mode == Mode::Persistent {
            for index in 0..requests.length {
                self.call(rank, "Request_free", args![requests.at(index)]);
            }
        }
    }

    pub fn complete(&mut self, rank: usize, requests: &Requests) {
        let how = self.pick(if self.completes_simply {
            &["Wait", "Test", "Waitall"]
        } else {
            &COMPLETIONS[..]
        });
        self.complete_by(rank, requests, how);
    }

    pub fn complete_by(&mut self, rank: usize, requests: &Requests, how: &str) {
        let how =
            if how == "Testany" && self.suffers(Fault::StaleTestany) { "Waitany" } else { how };
        let (length, all) = (requests.length, requests.all());
        let (flag, number) = (self.fresh(Variable::Flag), self.fresh(Variable::Scratch));
        let (flag_out, until) = match how.starts_with("Wait") {
            true => (vec![], None),
            false => (args![flag.out()], Some(Until::True(flag))),
        };
        let statuses = match self.one_in(2) {
            true => "MPI_STATUSES_IGNORE".into(),
            false => self.slice(Variable::Status, length),
        };
        if how.ends_with("all") {
            self.call(rank, how, [args![length, all], flag_out, args![statuses]].concat()).until =
                until;
        } else if how.ends_with("some") {
            let indices = self.slice(Variable::Scratch, length);
            let args = args![length, all, number.out(), indices, statuses];
            self.call(rank, how, args).until = Some(Until::Undefined(number));
        } else {
            for index in (0..length).rev() {
                let (which, status) = match how {
                    "Waitany" | "Testany" => (args![length, all, number.out()], self.status()),
                    "Wait" | "Test" => (args![requests.at(index)], self.status()),
                    // Open MPI's Fortran layer never sets the flag if the status is ignored.
                    _ => (args![requests.value(index)], self.fresh(Variable::Status).out()),
                };
                let args = [which, flag_out.clone(), args![status]].concat();
                self.call(rank, how, args).until = until.clone();
            }
        }
        if how == "Request_get_status" {
            self.complete_by(rank, requests, "Waitall");
        }
    }
}
