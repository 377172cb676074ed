//! One access to a window, and the standard's rules for two that share bytes.

use super::{EpochKind, Party, signals::Knowledge, targets::Reach};
use crate::clocks::Time;
use mpilens_bindings::{abi::Operator, operation::OneSided};
use mpilens_format::SignatureRun;
use std::rc::Rc;

#[derive(Clone)]
pub struct Access<'a> {
    pub party: Party<'a>,
    /// The identity of the window, and the target's world rank.
    pub memory: (u64, u32),
    pub reach: Reach,
    pub effect: Effect<'a>,
    pub epoch: Epoch,
    pub issued: Time,
    /// When the call that completes it began.
    pub completed: Time,
    /// The origin's vector clock when the access was issued.
    pub known: Rc<Knowledge>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Epoch {
    /// The ordinal of the fence before it.
    Fence(u64),
    /// The number of the target's exposure epoch. It is known once the access is complete.
    Exposure(u64),
    Lock {
        is_exclusive: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Effect<'a> {
    Get,
    Put,
    /// `operator` is 0 in a compare-and-swap.
    Atomic {
        operator: u32,
        fetches: bool,
        element: Option<&'a SignatureRun>,
    },
}

/// Why two accesses must not be concurrent.
#[derive(Clone, Copy, Debug)]
pub enum Clash<'a> {
    /// At least one writes, and at least one is not atomic.
    NotAtomic,
    Types([&'a str; 2]),
    /// Their elements have this size in bytes, but start at different offsets.
    Alignment(u64),
    Operators([u32; 2]),
}

impl Epoch {
    pub fn kind(self) -> EpochKind {
        match self {
            Self::Fence(_) => EpochKind::Fence,
            Self::Exposure(_) => EpochKind::Exposure,
            Self::Lock { .. } => EpochKind::Lock,
        }
    }
}

impl<'a> Effect<'a> {
    pub fn of(call: OneSided, operator: u32, element: Option<&'a SignatureRun>) -> Self {
        match call {
            OneSided::Get => Self::Get,
            OneSided::Put => Self::Put,
            _ => Self::Atomic { operator, fetches: call != OneSided::Accumulate, element },
        }
    }

    pub fn writes(self) -> bool {
        match self {
            Self::Get => false,
            Self::Put => true,
            Self::Atomic { operator, .. } => operator != Operator::NoOp as u32,
        }
    }

    /// Such an access is over at its target once it is complete at its origin.
    pub fn fetches(self) -> bool {
        matches!(self, Self::Get | Self::Atomic { fetches: true, .. })
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic { .. })
    }
}

impl<'a> Access<'a> {
    /// Whether no synchronisation orders the two accesses. Both must be complete.
    pub fn is_concurrent_with(&self, other: &Self) -> bool {
        let is_own = self.party.rank == other.party.rank;
        match (self.epoch, other.epoch) {
            (Epoch::Fence(own), Epoch::Fence(its)) => own == its,
            // A write is pending until the target's `MPI_Win_wait`, whatever its origin does.
            (Epoch::Exposure(own), Epoch::Exposure(its)) => {
                let reads_first = |a: &Self, b: &Self| a.effect.fetches() && a.precedes(b);
                own == its && !reads_first(self, other) && !reads_first(other, self)
            }
            (Epoch::Lock { is_exclusive: own }, Epoch::Lock { is_exclusive: its }) => {
                (is_own || !(own || its)) && !self.precedes(other) && !other.precedes(self)
            }
            _ => false,
        }
    }

    fn precedes(&self, other: &Self) -> bool {
        match self.party.rank == other.party.rank {
            true => self.completed <= other.issued,
            false => self.completed <= other.known.of(self.party.rank),
        }
    }

    /// What forbids the two to be concurrent, if they share bytes.
    pub fn clash_with(&self, other: &Self) -> Option<Clash<'a>> {
        use Effect::Atomic;
        if !self.effect.writes() && !other.effect.writes() {
            return None;
        }
        let (Atomic { operator, element, .. }, Atomic { operator: its, element: its_element, .. }) =
            (self.effect, other.effect)
        else {
            return Some(Clash::NotAtomic);
        };
        if let Some((own, its)) = element.zip(its_element) {
            if !own.is_same_type_as(its) {
                return Some(Clash::Types([&own.datatype, &its.datatype]));
            }
            let apart = self.reach.start.abs_diff(other.reach.start);
            if self.reach.is_dense()
                && other.reach.is_dense()
                && !apart.is_multiple_of(own.bytes.max(1))
            {
                return Some(Clash::Alignment(own.bytes));
            }
        }
        // Accumulates from one origin are ordered. Compare-and-swap is exempt: locks often mix it
        // with MPI_REPLACE, and the standard does not say which operator it counts as.
        let is_operator = |it: u32| it != 0 && it != Operator::NoOp as u32;
        let differ = operator != its && is_operator(operator) && is_operator(its);
        (differ && self.party.rank != other.party.rank).then_some(Clash::Operators([operator, its]))
    }
}
