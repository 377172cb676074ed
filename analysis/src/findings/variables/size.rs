//! `count-exceeds-buffer`: a call that runs over the end of a variable, or of a fixed section.

use super::{Fault, Use, words};
use crate::{
    findings::copies,
    source::Actual,
    symbols::{Declaration, Language, Scope, Scopes},
};
use mpilens_bindings::signature::Role;
use mpilens_format::{Operand, Place};
use std::ops::Range;

pub(super) fn excess(used: Use, scopes: &Scopes) -> Option<Fault> {
    let overrun = match used.operand.place {
        Place::Static(address) => used.overrun(&scopes.symbol_around(address).unwrap_or(0..0)),
        Place::Stack { frame, offset } => of_local(used, scopes, frame as usize, offset),
        Place::Elsewhere => None,
    };
    of_section(used, scopes).or(overrun)
}

fn of_local(used: Use, scopes: &Scopes, frame: usize, offset: i64) -> Option<Fault> {
    let (_, return_address) = *used.site.addresses.get(frame)?;
    let storage = scopes.storage_around(return_address, offset)?;
    // The call must overrun the memory of all the variables that share this slot.
    let (ranks, _) = used.overrun(&storage.shared)?;
    let scope = scopes.at(return_address, 0)?;
    let mut around = storage.variables.iter().filter(|(_, bytes)| bytes.contains(&0));
    around.find(|&&(variable, _)| is_live(used, variable, &scope, return_address))?;
    let end = storage.variables.iter().map(|(_, bytes)| bytes.end).max()?;
    let items = Vec::from_iter(used.items.iter().copied().filter(|it| ranks.contains(it.0)));
    Use { items: &items, ..used }.overrun(&(storage.shared.start..end))
}

/// Until a variable is first used, an optimiser may reuse its memory for a larger temporary.
fn is_live(used: Use, variable: Declaration, scope: &Scope, return_address: u64) -> bool {
    let mut frames = used.site.stack.iter().filter(|frame| frame.offset == return_address);
    !scope.may_be_optimised()
        || frames.any(|frame| {
            // A Fortran declaration says nothing of use, and has no reliable line.
            let first_line = match scope.language() {
                Language::Fortran => frame.line,
                _ => variable.line().zip(frame.line).map(|(own, call)| call.min(own + 1)),
            };
            let (binding, name) = (used.site.binding, variable.name().unwrap_or_default());
            first_line.is_some_and(|first| used.sources.mentions(frame, binding, first, &name))
        })
}

fn of_section(used: Use, scopes: &Scopes) -> Option<Fault> {
    let (site, operand) = (used.site, used.operand);
    let is_in_callers_module = match operand.place {
        Place::Stack { frame, .. } => site.addresses[frame as usize].0 == site.addresses[0].0,
        _ => true,
    };
    if !site.binding.is_fortran() || site.binding.has_descriptors() || !is_in_callers_module {
        return None;
    }
    let text = used.text(&operand.argument).filter(|text| text.contains(':'))?;
    let (Actual::Designator(parts), scope) = (Actual::parse(&text)?, used.scope(scopes)?) else {
        return None;
    };
    let bytes = copies::section_bytes(&parts, &scope)?;
    let count = used.text_in(Role::SendCount, Role::ReceiveCount).and_then(|it| it.parse().ok());
    // A count that is explicit in the source proves the overrun on this line.
    let is_written = count.is_some_and(|count| overruns(operand, count, &(0..bytes)));
    used.overrun(&(0..bytes)).filter(|_| is_written || used.is_of_its_line(&scope, scopes))
}

impl Use<'_> {
    /// `bytes` are those of the variable, counted from the buffer's address.
    fn overrun(self, bytes: &Range<i64>) -> Option<Fault> {
        let (ranks, items) = self.ranks_where(|items| overruns(self.operand, items, bytes))?;
        let Operand { argument, datatype, .. } = self.operand;
        let excess = words::Excess {
            needed: datatype.reach(items),
            held: bytes.end,
            items: items.try_into().ok()?,
            extent: datatype.extent,
        };
        let described = excess
            .describe(&self.site.function, argument)
            .label(format!("{} bytes from here to its end", bytes.end))
            .help("lower the count, correct the datatype, or pass a larger variable");
        Some((ranks, described))
    }
}

/// Whether `items` items begin in `bytes` and run past the end. A datatype that jumps out by a byte
/// displacement, or by a stride as long as `bytes`, may describe several variables and is allowed.
fn overruns(operand: &Operand, items: u64, bytes: &Range<i64>) -> bool {
    let (datatype, size) = (&operand.datatype, bytes.end.saturating_sub(bytes.start));
    let first = operand.first_item.saturating_mul(datatype.extent).saturating_add(datatype.start);
    if !bytes.contains(&first) || datatype.reach(items) <= bytes.end {
        return false;
    }
    if datatype.end <= bytes.end {
        return datatype.extent <= size;
    }
    datatype.longest_stride.is_some_and(|stride| stride < size as u64)
        || datatype.blocks.iter().any(|block| {
            let length = block.count.saturating_mul(block.element.bytes);
            bytes.contains(&block.offset)
                && block.offset.saturating_add_unsigned(length) > bytes.end
        })
}
