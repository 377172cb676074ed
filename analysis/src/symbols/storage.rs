//! Finds the variable that an address lies in, in static memory or in a stack frame.

use super::{
    declaration::Declaration,
    entry::{Entry, EntryKey},
    frame_address::FrameAddress,
    scope::{Scope, Scopes},
};
use addr2line::gimli::{self, AArch64, Operation, UnitOffset, X86_64};
use object::{Architecture, Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;
use std::{
    cell::{OnceCell, RefCell},
    ops::Range,
    rc::Rc,
};

#[derive(Default)]
pub struct Cache {
    symbols: OnceCell<Slots<()>>,
    frames: RefCell<FxHashMap<EntryKey, Rc<Slots<Local>>>>,
}

/// A block or procedure, and a variable that it declares.
type Local = (UnitOffset, UnitOffset);

/// Sorted runs of bytes, each with the variables that overlap in it.
struct Slots<T>(Vec<(Range<i64>, Vec<T>)>);

/// The stack memory around an address. Offsets count from that address.
pub struct Storage<'u, 'a> {
    /// The bytes of all variables that share it, in any block of the procedure.
    pub shared: Range<i64>,
    pub is_shared: bool,
    /// Those of them that are in scope, with their bytes.
    pub variables: Vec<(Declaration<'u, 'a>, Range<i64>)>,
}

impl<T> Slots<T> {
    fn new(mut variables: Vec<(Range<i64>, T)>) -> Self {
        variables.sort_by_key(|(bytes, _)| bytes.start);
        let mut slots: Vec<(Range<i64>, Vec<T>)> = Vec::new();
        for (bytes, variable) in variables.into_iter().filter(|(bytes, _)| !bytes.is_empty()) {
            match slots.last_mut().filter(|(last, _)| bytes.start < last.end) {
                Some((last, sharing)) => {
                    last.end = last.end.max(bytes.end);
                    sharing.push(variable);
                }
                None => slots.push((bytes, vec![variable])),
            }
        }
        Self(slots)
    }

    fn around(&self, address: i64) -> Option<&(Range<i64>, Vec<T>)> {
        let before = self.0.partition_point(|(bytes, _)| bytes.start <= address);
        self.0[..before].last().filter(|(bytes, _)| address < bytes.end)
    }
}

fn relative(bytes: &Range<i64>, address: i64) -> Range<i64> {
    bytes.start.saturating_sub(address)..bytes.end.saturating_sub(address)
}

impl<'a> Scopes<'_, 'a> {
    /// The bytes of the symbol around a static address, counted from that address. A common block
    /// or a set of equivalenced variables is one symbol.
    pub fn symbol_around(&self, address: u64) -> Option<Range<i64>> {
        let symbols = self.storage.symbols.get_or_init(|| {
            let all = self.described.symbols().chain(self.described.dynamic_symbols());
            let data = all.filter(|it| it.kind() == SymbolKind::Data && it.is_definition());
            // The library's own variables are sentinels, such as Fortran's MPI_BOTTOM.
            let own = data.filter(|it| !it.name().is_ok_and(is_sentinel));
            let bytes = |start: u64, size: u64| start as i64..start.saturating_add(size) as i64;
            Slots::new(own.map(|it| (bytes(it.address(), it.size()), ())).collect())
        });
        symbols.around(address as i64).map(|(bytes, _)| relative(bytes, address as i64))
    }

    /// The variables at an offset from the frame address of the call that returns to an address.
    pub fn storage_around(&self, return_address: u64, offset: i64) -> Option<Storage<'_, 'a>> {
        let scope = self.at(return_address, 0)?;
        let running = scope.running();
        let offset = offset.checked_add(self.frame_base_depth(running, return_address)?)?;
        let slots = (self.storage.frames.borrow_mut().entry(running.key()))
            .or_insert_with(|| Rc::new(locals(running)))
            .clone();
        let (shared, sharing) = slots.around(offset)?;
        let variables = in_scope(&scope, sharing)
            .into_iter()
            .filter_map(|variable| Some((variable, relative(&variable.frame_bytes()?, offset))));
        Some(Storage {
            shared: relative(shared, offset),
            is_shared: sharing.len() > 1,
            variables: variables.collect(),
        })
    }

    /// How far the base from which the places of locals are counted lies below the frame address.
    fn frame_base_depth(&self, procedure: Entry, return_address: u64) -> Option<i64> {
        let base = procedure.own(gimli::DW_AT_frame_base)?.exprloc_value()?;
        let register = match base.operations(procedure.unit.encoding()).next().ok()?? {
            Operation::CallFrameCFA => return Some(0),
            Operation::Register { register } => register,
            _ => return None,
        };
        let (stack_pointer, frame_pointer) = match self.described.architecture() {
            Architecture::X86_64 => (X86_64::RSP, X86_64::RBP),
            Architecture::Aarch64 => (AArch64::SP, AArch64::X29),
            _ => return None,
        };
        match self.frame_address(return_address)? {
            FrameAddress::AboveStackPointer(depth) => (register == stack_pointer).then_some(depth),
            FrameAddress::AboveFramePointer(depth) => (register == frame_pointer).then_some(depth),
        }
    }
}

fn is_sentinel(symbol: &str) -> bool {
    let symbol = symbol.to_ascii_lowercase();
    ["mpi_fortran_", "mpipriv", "mpifcmb", "mpir_", "__mpi_"]
        .iter()
        .any(|it| symbol.starts_with(it))
}

/// The variables in a procedure's stack frame, those of inlined procedures included.
fn locals(procedure: Entry) -> Slots<Local> {
    let (mut locals, mut scopes) = (Vec::new(), vec![procedure]);
    while let Some(scope) = scopes.pop() {
        locals.extend(scope.variables().into_iter().filter_map(|entry| {
            let bytes = Declaration { entry, is_local: true }.frame_bytes()?;
            Some((bytes, (scope.offset, entry.offset)))
        }));
        scopes.extend(scope.contents().inner_scopes.iter().map(|&inner| scope.at(inner)));
    }
    let mut slots = Slots::new(locals);
    slots.0.iter_mut().for_each(|(_, sharing)| sharing.sort_unstable());
    slots
}

fn in_scope<'u, 'a>(scope: &Scope<'u, 'a>, sharing: &[Local]) -> Vec<Declaration<'u, 'a>> {
    let blocks = scope.procedures.iter().flat_map(|&procedure| scope.blocks(procedure));
    let declared = blocks.flat_map(|block| {
        let from = &sharing[sharing.partition_point(|&(owner, _)| owner < block.offset)..];
        let own = from.iter().take_while(move |&&(owner, _)| owner == block.offset);
        own.map(move |&(_, variable)| Declaration { entry: block.at(variable), is_local: true })
    });
    declared.collect()
}
