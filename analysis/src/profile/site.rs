//! A site: one routine reached by one stack, summed over ranks and regions.

use super::{Figures, ModuleIndex, Sizes, Traffic};
use crate::{RankSet, symbols::Frame};
use mpilens_bindings::{descriptor::Shape, operation::Operation, symbol::Binding};
use mpilens_format::{Buffer, BufferShape, Operand};
use std::collections::BTreeMap;

/// A return address in a module, or in code that no file holds.
pub type Address = (Option<ModuleIndex>, u64);

#[derive(Clone, Debug)]
pub struct Site {
    /// The C name, without the large-count `_c`.
    pub function: String,
    pub binding: Binding,
    /// `Plain` for a routine that this release does not know.
    pub operation: Operation,
    /// The stack as recorded, innermost first.
    pub addresses: Vec<Address>,
    /// The site's key in the pack. Empty if no pack is used.
    pub(crate) key: String,
    /// The Python frames that follow those.
    pub(super) script: Vec<mpilens_format::ScriptFrame>,
    /// Innermost first, with inlined frames, and never empty.
    pub stack: Vec<Frame>,
    /// The first frame outside the program's own MPI wrappers. See [`Self::user_frame`].
    pub user_depth: usize,
    /// The selected ranks that called it. The figures below are theirs.
    pub ranks: RankSet,
    pub figures: Figures,
    /// The calls that were polls and found nothing.
    pub empty_polls: u64,
    /// Those of them whose time is an estimate.
    pub untimed_polls: u64,
    /// The rank that spent the longest here, and how long.
    pub slowest: Option<(u32, f64)>,
    pub buffers: Vec<BufferUse>,
    /// Where its buffers lay, with each selected rank and the most items that a call spanned there.
    pub operands: BTreeMap<Operand, Vec<(u32, u64)>>,
    pub sizes: Sizes,
}

impl Site {
    pub fn script_lines(&self) -> impl Iterator<Item = u32> {
        self.script.iter().map(|frame| frame.line)
    }

    pub(crate) fn is_from_script(&self) -> bool {
        !self.script.is_empty()
    }

    /// Whether its calls can never wait.
    pub fn is_local(&self) -> bool {
        self.operation.is_local(&self.function)
    }

    /// The MPI call itself.
    pub fn call_frame(&self) -> &Frame {
        &self.stack[0]
    }

    /// The frame that views show first.
    pub fn user_frame(&self) -> &Frame {
        &self.stack[self.user_depth]
    }

    /// Its messages by size class: what it sent, and what it read from a window or a file. A sum
    /// over sites then counts each message once.
    pub fn messages(&self) -> impl Iterator<Item = (u8, Traffic)> {
        use Operation::*;
        let fetches = matches!(self.operation, OneSided(_) | File { .. } | FileEnd);
        let fetched = self.sizes.received.iter().filter(move |_| fetches);
        self.sizes.sent.iter().chain(fetched).map(|(&class, &traffic)| (class, traffic))
    }

    /// Whether it starts or finishes MPI, which does not count towards the share of time in MPI.
    pub fn starts_or_ends_mpi(&self) -> bool {
        matches!(self.operation, Operation::Initialize | Operation::Finalize)
    }
}

/// One argument of a site in one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct BufferUse {
    pub buffer: Buffer,
    /// What the source passes, such as `u(nx, 1:ny)`.
    pub expression: Option<String>,
    pub sent: Traffic,
    pub received: Traffic,
    /// The selected ranks that moved bytes through it.
    pub ranks: RankSet,
}

impl BufferUse {
    /// `None` without a descriptor.
    pub fn shape(&self) -> Option<&Shape> {
        if let BufferShape::Described(shape) = &self.buffer.shape { Some(shape) } else { None }
    }

    pub fn is_strided(&self) -> bool {
        self.shape().is_some_and(|shape| shape.allocated && !shape.is_contiguous())
    }

    /// Both directions together.
    pub fn traffic(&self) -> Traffic {
        [self.sent, self.received].into_iter().sum()
    }
}
