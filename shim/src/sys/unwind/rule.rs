//! How to get from one frame to its caller: a row of an unwind table, cut down to the forms that
//! compilers emit at a call.
//!
//! The CFA, or canonical frame address, is the caller's stack pointer.

use super::machine::{FRAME_POINTER, STACK_POINTER};
use gimli::{
    CfaRule, EhFrame, Encoding, EndianSlice, NativeEndian, Operation, Register, RegisterRule,
    UnwindContextStorage, UnwindExpression, UnwindTableRow,
};

pub type Bytes<'a> = EndianSlice<'a, NativeEndian>;

#[derive(Clone, Copy)]
pub enum Rule {
    Step(Step),
    /// The table says that nothing called this frame.
    Outermost,
    /// No table, a signal frame, or a form that we do not follow.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub cfa: Cfa,
    pub return_address: Place,
    pub frame_pointer: Saved,
}

#[derive(Clone, Copy)]
pub enum Cfa {
    Is(Address),
    /// GCC saves the CFA in a frame that it realigns and that also varies in size.
    StoredAt(Address),
}

#[derive(Clone, Copy)]
pub enum Address {
    FromStackPointer(isize),
    FromFramePointer(isize),
}

/// Where a frame saved a register.
#[derive(Clone, Copy)]
pub enum Place {
    FromCfa(isize),
    At(Address),
}

#[derive(Clone, Copy)]
pub enum Saved {
    Unchanged,
    In(Place),
    Lost,
}

/// gimli's own rows are arrays of several kilobytes, too much for a thread with a small stack.
pub struct OnHeap;

impl UnwindContextStorage<usize> for OnHeap {
    type Rules = Vec<(Register, RegisterRule<usize>)>;
    type Stack = Vec<UnwindTableRow<usize, Self>>;
}

/// A row, with what is needed to read its expressions.
pub struct Row<'a> {
    pub rules: &'a UnwindTableRow<usize, OnHeap>,
    pub section: &'a EhFrame<Bytes<'a>>,
    pub encoding: Encoding,
    pub return_register: Register,
}

impl<'a> Row<'a> {
    pub fn simplify(&self) -> Option<Rule> {
        let return_address = match self.rules.register(self.return_register) {
            RegisterRule::Undefined => return Some(Rule::Outermost),
            rule => self.place(rule)?,
        };
        let frame_pointer = match self.rules.register(FRAME_POINTER) {
            // gimli also says "undefined" of a register that the table does not mention.
            RegisterRule::Undefined | RegisterRule::SameValue => Saved::Unchanged,
            rule => self.place(rule).map_or(Saved::Lost, Saved::In),
        };
        Some(Rule::Step(Step { cfa: self.cfa()?, return_address, frame_pointer }))
    }

    fn cfa(&self) -> Option<Cfa> {
        match *self.rules.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                address(register, offset).map(Cfa::Is)
            }
            CfaRule::Expression(expression) => match self.operations(expression)?[..] {
                [
                    Operation::RegisterOffset { register, offset, .. },
                    Operation::Deref { size: 8, space: false, .. },
                ] => address(register, offset).map(Cfa::StoredAt),
                _ => None,
            },
        }
    }

    fn place(&self, rule: RegisterRule<usize>) -> Option<Place> {
        match rule {
            RegisterRule::Offset(offset) => Some(Place::FromCfa(offset as isize)),
            RegisterRule::Expression(expression) => match self.operations(expression)?[..] {
                [Operation::RegisterOffset { register, offset, .. }] => {
                    address(register, offset).map(Place::At)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn operations(&self, expression: UnwindExpression<usize>) -> Option<Vec<Operation<Bytes<'a>>>> {
        let mut operations = expression.get(self.section).ok()?.operations(self.encoding);
        std::iter::from_fn(|| operations.next().transpose()).map(Result::ok).collect()
    }
}

fn address(register: Register, offset: i64) -> Option<Address> {
    match register {
        STACK_POINTER => Some(Address::FromStackPointer(offset as isize)),
        FRAME_POINTER => Some(Address::FromFramePointer(offset as isize)),
        _ => None,
    }
}
