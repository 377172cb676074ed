//! Walks a copy of the top of another thread's stack.

use super::{
    Entry, machine,
    rule::{Address, Cfa, Place, Rule, Saved},
    tables::code_at,
};

impl Entry {
    /// From the values of [`SAMPLED_REGISTERS`](super::SAMPLED_REGISTERS).
    pub fn of_sample(registers: [u64; 3]) -> Self {
        let [frame_pointer, stack_pointer, next] = registers.map(|it| it as usize);
        // As if the instruction before had been a call.
        Self { return_address: next + 1, stack_pointer, frame_pointer }
    }
}

/// The return addresses, as far as the copy reaches. `copy` starts at the stack pointer.
pub fn walk_copy(entry: Entry, copy: &[u64]) -> impl Iterator<Item = usize> {
    let read = move |address: usize| {
        let offset = address.checked_sub(entry.stack_pointer).filter(|it| it % 8 == 0)?;
        copy.get(offset / 8).map(|&word| word as usize)
    };
    let caller = move |frame: &Entry| {
        let Rule::Step(step) = code_at(frame.return_address).rule else { return None };
        let address = |address| match address {
            Address::FromStackPointer(offset) => frame.stack_pointer.checked_add_signed(offset),
            Address::FromFramePointer(offset) => frame.frame_pointer.checked_add_signed(offset),
        };
        let cfa = match step.cfa {
            Cfa::Is(it) => address(it)?,
            Cfa::StoredAt(it) => read(address(it)?)?,
        };
        let saved = |place| match place {
            Place::FromCfa(offset) => read(cfa.checked_add_signed(offset)?),
            Place::At(it) => read(address(it)?),
        };
        let frame_pointer = match step.frame_pointer {
            Saved::Unchanged => frame.frame_pointer,
            // In an epilogue it has been restored, and its place lies below the copy.
            Saved::In(place) => saved(place).unwrap_or(frame.frame_pointer),
            Saved::Lost => 0,
        };
        let return_address = machine::code_address(saved(step.return_address)?);
        (cfa > frame.stack_pointer && return_address != 0).then_some(Entry {
            return_address,
            stack_pointer: cfa,
            frame_pointer,
        })
    };
    std::iter::successors(Some(entry), caller).map(|frame| frame.return_address)
}
