//! Validates a call's arguments against the standard, before the library aborts on them.
//!
//! The table of routines gives each parameter's domain. This full check runs at the first call from
//! a site. Later transfers take the few tests of [`is_plainly_valid`], and come here only if they
//! fail one.

mod buffers;
mod fault;
mod handles;
mod numbers;
mod operators;
mod screen;
mod shapes;
mod significance;

pub use fault::{Fault, Raised};
pub use screen::{is_plain_envelope, is_plainly_valid, names_window_member};

use crate::{
    decode::{Arguments, Decoder},
    mpi::{Library, communicators::Communicator},
};
use mpilens_bindings::{
    operation::Operation,
    table::{Domain, Kind, Parameter, Passing, Returns, Routine, Width},
};
use mpilens_format::Violation;
use significance::Significance;

struct Check<'a> {
    decoder: Decoder<'a>,
    arguments: Arguments,
    library: &'static Library,
    routine: &'static Routine,
    /// The call's communicator, window or file, if it is a known one.
    scope: Option<&'a Communicator>,
    significance: Significance,
}

/// An argument, or one element of it.
#[derive(Clone, Copy)]
struct Item {
    parameter: &'static Parameter,
    position: usize,
    index: Option<usize>,
}

pub fn find_invalid_argument(decoder: Decoder) -> Option<Fault> {
    let (arguments, route) = (decoder.arguments, decoder.arguments.route);
    let routine = route.symbol.routine;
    // MPI_T routines accept null for any output, and return errors in normal use.
    let is_exempt = route.operation == Operation::Abort || routine.name.starts_with("MPI_T_");
    if routine.returns != Returns::ErrorCode || is_exempt {
        return None;
    }
    let scope = decoder.communicator();
    let significance = Significance::of(&arguments, scope);
    let check = Check {
        decoder,
        arguments,
        library: arguments.dialect.library,
        routine,
        scope,
        significance,
    };
    // The library may refuse a scalar before it reads any array, so we must not read one either.
    let fault = (check.first_fault(|item| check.scalar(item)))
        .or_else(|| check.first_fault(|item| check.array(item)))
        .or_else(|| check.topology())
        .or_else(|| check.shape())
        .or_else(|| check.buffers())
        .or_else(|| check.operator());
    check.note_history();
    fault
}

impl Check<'_> {
    fn items(&self) -> impl Iterator<Item = Item> {
        let parameters = self.arguments.route.signature.parameters().iter().enumerate();
        parameters.map(|(position, &parameter)| Item { parameter, position, index: None })
    }

    fn named(&self, name: &str) -> Option<Item> {
        self.items().find(|item| item.parameter.name == name)
    }

    /// The first error in a significant argument, preferring those reported even if the call
    /// succeeds.
    fn first_fault(&self, fault_of: impl Fn(Item) -> Option<Fault>) -> Option<Fault> {
        let significant = self.items().filter(|&item| self.is_significant(item));
        // Programs leave the datatype of an empty buffer null, and some libraries allow that.
        let is_doubtful = |fault: &Fault| fault.constant == Some("MPI_DATATYPE_NULL");
        significant.filter_map(fault_of).min_by_key(|fault| (!fault.is_certain, is_doubtful(fault)))
    }

    fn scalar(&self, item: Item) -> Option<Fault> {
        let (word, dialect) = (self.arguments.word_at(item.position), self.arguments.dialect);
        let is_status = item.parameter.kind == Kind::Status;
        match item.parameter.passing {
            Passing::Value => self.value(item),
            Passing::Reference if is_status && dialect.ignores_status(word) => {
                Some(item.fault(Violation::IgnoredStatus))
            }
            Passing::Output if is_status && dialect.ignores_status(word) => None,
            Passing::Reference | Passing::Output if word == 0 => {
                Some(item.fault(Violation::NullPointer))
            }
            Passing::Reference => self.value(item.at(0)),
            Passing::Output | Passing::Array(_) | Passing::Opaque => None,
        }
    }

    fn array(&self, item: Item) -> Option<Fault> {
        let length @ 1.. = self.length(item)? else { return None };
        if self.arguments.word_at(item.position) == 0 {
            return Some(item.fault(Violation::NullPointer));
        }
        let mut significant = (0..length).map(|it| item.at(it)).filter(|&it| self.has_data(it));
        significant.find_map(|element| self.value(element))
    }

    /// `None` if the argument is not an array, or its length is unknown.
    fn length(&self, item: Item) -> Option<usize> {
        match item.parameter.passing {
            Passing::Array(Some(name)) => self.number(self.named(name)?)?.try_into().ok(),
            Passing::Array(None) => self.blocks(item),
            _ => None,
        }
    }

    fn value(&self, item: Item) -> Option<Fault> {
        match handles::kind_of(item.parameter) {
            Some(kind) => self.handle(item, kind),
            None => self.number_in_domain(item),
        }
    }

    fn number(&self, item: Item) -> Option<i64> {
        let width = match item.parameter.domain {
            Domain::NonNegative(width) | Domain::Positive(width) => width,
            _ => Width::Int,
        };
        self.arguments.number_at(item.position, width, item.index)
    }
}

impl Item {
    fn at(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    fn fault(self, violation: Violation) -> Fault {
        let index = self.index.filter(|_| matches!(self.parameter.passing, Passing::Array(_)));
        Fault { argument: Some(self.parameter.name), index, ..Fault::new(violation) }
    }
}
