//! The contiguous copies that stand in for the sections of one call.

use super::{diagnosis::Diagnosis, operands::words, packer::Packer};
use crate::decode::Arguments;
use mpilens_bindings::{
    descriptor::{Layout, VECTOR_WORDS},
    operation::{Mode, Operation},
    sections::{Call, Form, Operand, Walk},
};
use rustc_hash::FxHashSet;
use std::{iter, mem::MaybeUninit, ops::Range, ptr, sync::Arc};

/// How to copy one section.
pub struct Recipe {
    /// Among the call's arguments.
    position: usize,
    layout: Layout,
    walk: Walk,
    element_bytes: usize,
    elements: usize,
    /// The positions that the call may move, block by block. A partition is a block.
    spans: Vec<Range<usize>>,
    returns: Return,
}

/// What is copied back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Return {
    Nothing,
    Everything,
    WhatArrived,
    /// The gaps of a datatype are not known, and may belong to another call.
    WhatChanged,
}

/// Whether the call's status can be trusted to say how much of its buffer was filled.
pub fn tells_arrival(call: &Call) -> bool {
    match call.routine.operation() {
        Operation::Receive | Operation::MatchedReceive => {
            call.operands.iter().all(|it| it.form != Form::Partitioned)
        }
        // MPICH leaves the status of an Isendrecv unset.
        operation => operation == Operation::SendReceive && call.routine.mode() == Mode::Blocking,
    }
}

impl Recipe {
    pub fn new(call: &Call, operand: &Operand, position: usize) -> Option<Self> {
        let shape = &operand.descriptor.shape;
        // A library may also touch a block that stays in place, or the rest of a packed buffer.
        let has_more = matches!(operand.form, Form::PerPeer | Form::Varying | Form::Packed);
        let bytes = if has_more && !operand.blocks.is_empty() {
            shape.bytes()?
        } else {
            operand.reach()?
        };
        let spans = operand
            .blocks
            .iter()
            .map(|block| block.span().map(|it| it.start as usize..it.end as usize));
        Some(Self {
            position,
            layout: operand.descriptor.layout,
            walk: Walk::of(shape),
            element_bytes: shape.element_bytes as usize,
            elements: bytes.div_ceil(shape.element_bytes.max(1)) as usize,
            spans: spans.collect::<Option<_>>()?,
            returns: match operand.is_written {
                false => Return::Nothing,
                true if operand.blocks.iter().any(|block| !block.datatype.is_dense()) => {
                    Return::WhatChanged
                }
                true if tells_arrival(call) => Return::WhatArrived,
                true => Return::Everything,
            },
        })
    }
}

/// Unset bytes, aligned for any element.
struct Memory(Vec<MaybeUninit<u128>>);

impl Memory {
    fn new(bytes: usize) -> Option<Self> {
        let mut words = Vec::new();
        words.try_reserve_exact(bytes.div_ceil(size_of::<u128>())).ok()?;
        Some(Self(words))
    }

    fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

struct StandIn {
    /// The address of the section's first element, which the program keeps valid while the
    /// transfer is open.
    section: usize,
    memory: Memory,
    /// For [`Return::WhatChanged`], `memory` as the library was given it.
    before: Memory,
}

impl StandIn {
    fn packer<'a>(&mut self, recipe: &'a Recipe) -> Packer<'a> {
        Packer { walk: &recipe.walk, section: self.section as *mut u8, copy: self.memory.start() }
    }

    /// `span` is one of the recipe's.
    fn pack(&mut self, recipe: &Recipe, span: Range<usize>) {
        // SAFETY: every span lies within the section and within both pieces of memory.
        unsafe {
            self.packer(recipe).pack(span.clone());
            if recipe.returns == Return::WhatChanged {
                let [from, to] =
                    [&mut self.memory, &mut self.before].map(|it| it.start().add(span.start));
                ptr::copy_nonoverlapping(from, to, span.len());
            }
        }
    }

    /// `span` must have been packed, so that bytes the library did not write keep their values.
    fn unpack(&mut self, recipe: &Recipe, span: Range<usize>, arrived: Option<u64>) {
        let packer = self.packer(recipe);
        // SAFETY: as in `pack`.
        unsafe {
            match (recipe.returns, arrived) {
                (Return::Nothing, _) => {}
                (Return::WhatChanged, _) => packer.unpack_changes(span, self.before.start()),
                (Return::WhatArrived, Some(bytes)) => {
                    packer.unpack(span.start..span.end.min(bytes as usize))
                }
                _ => packer.unpack(span),
            }
        }
    }
}

pub struct Copies {
    diagnosis: Arc<Diagnosis>,
    /// One for each recipe.
    copies: Vec<StandIn>,
    is_open: bool,
    /// The partitions that the program already has.
    delivered: FxHashSet<usize>,
}

impl Copies {
    /// `None` if there is no memory for them.
    pub fn new(diagnosis: Arc<Diagnosis>, arguments: &Arguments) -> Option<Self> {
        let copy = |recipe: &Recipe| {
            let bytes = recipe.elements * recipe.element_bytes;
            Some(StandIn {
                section: words(arguments, recipe.position)?(0) as usize,
                memory: Memory::new(bytes)?,
                before: Memory::new(if recipe.returns == Return::WhatChanged { bytes } else { 0 })?,
            })
        };
        let copies = diagnosis.recipes.iter().map(copy).collect::<Option<_>>()?;
        Some(Self { diagnosis, copies, is_open: false, delivered: FxHashSet::default() })
    }

    pub(super) fn returns_data(&self) -> bool {
        self.diagnosis.recipes.iter().any(|recipe| recipe.returns != Return::Nothing)
    }

    fn each(&mut self) -> impl Iterator<Item = (&Recipe, &mut StandIn)> {
        iter::zip(&self.diagnosis.recipes, &mut self.copies)
    }

    /// Makes the call with descriptors of the copies in place of the program's.
    pub(super) fn standing_in<T>(
        &mut self,
        arguments: &Arguments,
        forward: impl FnOnce() -> T,
    ) -> T {
        let frame = arguments.frame;
        let mut descriptors = [[0; VECTOR_WORDS]; 2];
        let mut originals = [None; 2];
        for (((recipe, copy), descriptor), original) in
            self.each().zip(&mut descriptors).zip(&mut originals)
        {
            let Some(word) = words(arguments, recipe.position) else { continue };
            // Libraries reject aliased buffers, so an empty copy keeps the section's own address.
            let base =
                if recipe.elements == 0 { copy.section } else { copy.memory.start() as usize };
            *descriptor = recipe.layout.describe_vector(word, base as u64, recipe.elements as u64);
            *original = Some((recipe.position, frame.word(recipe.position)));
            frame.set_word(recipe.position, descriptor.as_ptr() as usize);
        }
        let result = forward();
        originals.into_iter().flatten().for_each(|(position, word)| frame.set_word(position, word));
        result
    }

    /// Fills the copies before the transfer starts. Does nothing if it is already active, an error
    /// that the library reports.
    pub(super) fn start(&mut self) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.delivered.clear();
            for (recipe, copy) in self.each() {
                recipe.spans.iter().for_each(|span| copy.pack(recipe, span.clone()));
            }
        }
    }

    /// Copies the results back when the transfer has ended, with the bytes that its status names.
    #[inline(never)]
    pub fn finish(&mut self, arrived: Option<u64>) {
        if std::mem::take(&mut self.is_open) {
            for (recipe, copy) in iter::zip(&self.diagnosis.recipes, &mut self.copies) {
                let left =
                    recipe.spans.iter().enumerate().filter(|(at, _)| !self.delivered.contains(at));
                left.for_each(|(_, span)| copy.unpack(recipe, span.clone(), arrived));
            }
        }
    }

    pub(super) fn fill_partition(&mut self, partition: usize) {
        for (recipe, copy) in self.each().filter(|(recipe, _)| recipe.returns == Return::Nothing) {
            recipe.spans.get(partition).inspect(|&span| copy.pack(recipe, span.clone()));
        }
    }

    pub(super) fn deliver_partition(&mut self, partition: usize) {
        if self.is_open && self.delivered.insert(partition) {
            for (recipe, copy) in self.each() {
                recipe
                    .spans
                    .get(partition)
                    .inspect(|&span| copy.unpack(recipe, span.clone(), None));
            }
        }
    }
}
