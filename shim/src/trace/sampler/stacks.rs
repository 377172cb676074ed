//! Numbers and counts the stacks that samples find.

use crate::{
    sys::{
        generation,
        loader::{self, Object, Owner},
        perf::Sample,
        settings, unwind,
    },
    trace::sites,
};
use mpilens_format::{Definition, Frame, Stack, StackId};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Beyond this many stacks, new ones keep only `SHALLOW_FRAMES`. Beyond twice as many, no frames.
const MAX_DEEP_STACKS: usize = 1 << 12;
const SHALLOW_FRAMES: usize = 2;
/// An MPI library's frames come on top of the program's.
const MAX_WALKED: usize = 64;
const MAX_ADDRESSES: usize = 1 << 15;

#[derive(Default)]
pub struct Stacks {
    /// By number.
    pub counts: Vec<u64>,
    pub new: Vec<NewStack>,
    /// By the return addresses, and whether the first called MPI.
    numbers: FxHashMap<(Vec<usize>, bool), StackId>,
    /// By return address.
    code: FxHashMap<usize, Option<(Owner, Arc<Object>)>>,
    /// By the address at which an object is loaded.
    owners: FxHashMap<usize, Option<Owner>>,
    code_changes: u64,
}

/// The writer defines it, since only the writer knows whether the live file may still be touched.
pub struct NewStack {
    id: StackId,
    frames: Vec<(Arc<Object>, usize)>,
    is_in_mpi: bool,
}

impl NewStack {
    pub fn definition(self) -> Definition {
        let frames = self.frames.iter().map(|(object, address)| Frame {
            module: Some(sites::module_number(&object.module)),
            address: (address - object.bias) as u64,
        });
        Definition::Stack(self.id, Stack { frames: frames.collect(), is_in_mpi: self.is_in_mpi })
    }
}

impl Stacks {
    /// `None` for a sample that says nothing of the program's own code.
    pub fn count(&mut self, sample: &Sample) -> Option<StackId> {
        let changes = generation::code_changes();
        if std::mem::replace(&mut self.code_changes, changes) != changes {
            (self.numbers, self.code, self.owners) = Default::default();
        } else if self.code.len() > MAX_ADDRESSES {
            self.code.clear();
        }
        let mut stack = (Vec::new(), false);
        let addresses = unwind::walk_copy(sample.registers, sample.stack).take(MAX_WALKED);
        for (depth, (owner, address)) in
            addresses.map_while(|it| Some((self.owner_of(it)?, it))).enumerate()
        {
            match owner {
                Owner::Program => stack.0.push(address),
                Owner::Mpi => stack = (Vec::new(), true),
                Owner::OpenMp if depth == 0 => return None,
                Owner::OpenMp | Owner::Kernel => {}
            }
        }
        stack.0.first()?;
        stack.0.truncate(settings::get().depth as usize);
        for (most, frames) in [(MAX_DEEP_STACKS, SHALLOW_FRAMES), (2 * MAX_DEEP_STACKS, 0)] {
            if self.counts.len() >= most && !self.numbers.contains_key(&stack) {
                stack.0.truncate(frames);
            }
        }
        let id = *self.numbers.entry(stack).or_insert_with_key(|&(ref addresses, is_in_mpi)| {
            let frames = addresses.iter().filter_map(|&it| Some((self.code[&it].clone()?.1, it)));
            let id = self.counts.len() as StackId;
            self.new.push(NewStack { id, frames: frames.collect(), is_in_mpi });
            self.counts.push(0);
            id
        });
        self.counts[id as usize] += 1;
        Some(id)
    }

    fn owner_of(&mut self, address: usize) -> Option<Owner> {
        let known = self.code.entry(address).or_insert_with(|| {
            let object = loader::object_at(address - 1)?;
            let owner =
                self.owners.entry(object.bias).or_insert_with(|| loader::owner_of(address - 1));
            Some(((*owner)?, object))
        });
        known.as_ref().map(|&(owner, _)| owner)
    }
}
