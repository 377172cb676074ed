//! What is known of a call when the code for it is compiled.
//!
//! Each kind of call has one implementation, generic over a [`Form`]. [`General`] knows nothing
//! and serves any call. The other forms let the compiler leave out what cannot apply.

use crate::mpi::route::Route;
use mpilens_bindings::{
    abi::Integers,
    operation::{Collective, Completion, Mode, Operation, Quantity},
    signature::Role::{self, *},
    symbol::Binding,
};
use std::marker::PhantomData;

/// With 4-byte integers and counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    SetA,
    SetB,
}

/// Routines that differ only in their names.
#[derive(Clone, Copy)]
pub struct Routines {
    pub operation: Operation,
    pub mode: Mode,
    /// The roles of each parameter.
    pub parameters: &'static [&'static [Role]],
}

pub trait Form: Copy + 'static {
    const LANGUAGE: Option<Language>;
    const ROUTINES: Option<Routines>;
    /// Other forms are used only while MPI runs, ticks are cycles, and no option or pause is on.
    const IS_GENERAL: bool = Self::LANGUAGE.is_none();

    fn serves(route: &Route) -> bool {
        let is_same = |known: Routines| {
            let mut parameters = known.parameters.iter().enumerate();
            (known.operation, known.mode) == (route.operation, route.mode)
                && known.parameters.len() == route.signature.parameters().len()
                && parameters.all(|(position, roles)| {
                    roles.iter().all(|&role| route.signature.position(role) == Some(position))
                })
        };
        Self::IS_GENERAL
            || Self::LANGUAGE == Language::of(route) && Self::ROUTINES.is_none_or(is_same)
    }
}

impl Language {
    pub fn of(route: &Route) -> Option<Self> {
        let allows_fast_path = route.dialect.as_ref()?.integers == Integers::Narrow
            && !route.symbol.large_count
            && route.has_fixed_convention();
        allows_fast_path.then_some(match route.symbol.binding {
            Binding::C => Self::C,
            Binding::Fortran | Binding::F08 => Self::SetA,
            Binding::F08ts | Binding::Fts => Self::SetB,
        })
    }
}

#[derive(Clone, Copy)]
pub struct General;

impl Form for General {
    const LANGUAGE: Option<Language> = None;
    const ROUTINES: Option<Routines> = None;
}

/// The routines `R`, called in the language with that number.
#[derive(Clone, Copy)]
pub struct Known<R, const LANGUAGE: u8>(PhantomData<R>);

pub trait Group: Copy + 'static {
    const ROUTINES: Option<Routines>;
}

impl<R: Group, const LANGUAGE: u8> Form for Known<R, LANGUAGE> {
    const LANGUAGE: Option<Language> =
        Some([Language::C, Language::SetA, Language::SetB][LANGUAGE as usize]);
    const ROUTINES: Option<Routines> = R::ROUTINES;
}

#[derive(Clone, Copy)]
pub struct AnyRoutine;

impl Group for AnyRoutine {
    const ROUTINES: Option<Routines> = None;
}

macro_rules! groups {
    (@roles _) => { &[] };
    (@roles $($role:ident)+) => { &[$($role),+] };
    ($($name:ident: $operation:expr, $mode:ident, [$($($role:tt)|+),*];)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Group for $name {
            const ROUTINES: Option<Routines> = Some(Routines {
                operation: $operation,
                mode: Mode::$mode,
                parameters: &[$(groups!(@roles $($role)+)),*],
            });
        }
    )*};
}

const fn completes(of: Quantity, polls: bool) -> Operation {
    Operation::Complete(Completion { of, polls, keeps: false })
}

groups! {
    Sends: Operation::Send, Blocking,
        [SendBuffer, SendCount, SendType, Destination, SendTag, Communicator];
    Isends: Operation::Send, Nonblocking,
        [SendBuffer, SendCount, SendType, Destination, SendTag, Communicator, Requests];
    Recv: Operation::Receive, Blocking,
        [ReceiveBuffer, ReceiveCount, ReceiveType, Source, ReceiveTag, Communicator, Statuses];
    Irecv: Operation::Receive, Nonblocking,
        [ReceiveBuffer, ReceiveCount, ReceiveType, Source, ReceiveTag, Communicator, Requests];
    Sendrecv: Operation::SendReceive, Blocking,
        [SendBuffer, SendCount, SendType, Destination, SendTag, ReceiveBuffer, ReceiveCount,
         ReceiveType, Source, ReceiveTag, Communicator, Statuses];
    Barrier: Operation::Collective(Collective::Barrier), Blocking, [Communicator];
    Bcast: Operation::Collective(Collective::Broadcast), Blocking,
        [SendBuffer | ReceiveBuffer, SendCount | ReceiveCount, SendType | ReceiveType, Root,
         Communicator];
    Allreduce: Operation::Collective(Collective::Allreduce), Blocking,
        [SendBuffer, ReceiveBuffer, SendCount | ReceiveCount, SendType | ReceiveType, Op,
         Communicator];
    Reduce: Operation::Collective(Collective::Reduce), Blocking,
        [SendBuffer, ReceiveBuffer, SendCount | ReceiveCount, SendType | ReceiveType, Op, Root,
         Communicator];
    Alltoall: Operation::Collective(Collective::Alltoall), Blocking,
        [SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCount, ReceiveType, Communicator];
    Gatherv: Operation::Collective(Collective::Gather), Blocking,
        [SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCounts, ReceiveDisplacements,
         ReceiveType, Root, Communicator];
    Wait: completes(Quantity::One, false), Blocking, [Requests, Statuses];
    Test: completes(Quantity::One, true), Blocking, [Requests, Flag, Statuses];
    Waitall: completes(Quantity::All, false), Blocking, [RequestCount, Requests, Statuses];
    Testall: completes(Quantity::All, true), Blocking, [RequestCount, Requests, Flag, Statuses];
    Testany: completes(Quantity::Any, true), Blocking,
        [RequestCount, Requests, Index, Flag, Statuses];
    Iprobe: Operation::Probe { polls: true }, Blocking,
        [Source, ReceiveTag, Communicator, Flag, Statuses];
    Commit: Operation::CommitDatatype, Blocking, [SendType];
    Free: Operation::FreeDatatype, Blocking, [SendType];
    Vectors: Operation::Plain, Blocking, [SendCount, _, _, _, Created];
    Queries: Operation::Plain, Blocking, [Communicator, _];
    Clocks: Operation::Plain, Blocking, [];
}

impl Routines {
    /// For each role, its position, or [`ABSENT`].
    pub(super) const fn positions(self) -> [u8; Role::COUNT] {
        let (mut positions, mut position) = ([ABSENT; Role::COUNT], 0);
        while position < self.parameters.len() {
            let (roles, mut index) = (self.parameters[position], 0);
            while index < roles.len() {
                positions[roles[index] as usize] = position as u8;
                index += 1;
            }
            position += 1;
        }
        positions
    }
}

pub(super) const ABSENT: u8 = u8::MAX;
