//! Numbers and counts the stacks that samples find.

use crate::{
    sys::{
        generation,
        loader::{self, Owner},
        perf::Sample,
        settings, unwind,
    },
    trace::{definitions, sites},
};
use mpilens_format::{Definition, Frame, Stack, StackId};
use rustc_hash::FxHashMap;

/// Later stacks keep only their first frames, and past twice as many they keep none.
const MAX_DEEP_STACKS: usize = 1 << 12;
const SHALLOW_FRAMES: usize = 2;
/// An MPI library's frames come on top of the program's.
const MAX_WALKED: usize = 64;
const MAX_ADDRESSES: usize = 1 << 15;

#[derive(Default)]
pub struct Stacks {
    /// By number.
    pub counts: Vec<u64>,
    numbers: FxHashMap<Stack, StackId>,
    /// By return address.
    code: FxHashMap<usize, Option<(Owner, Frame)>>,
    /// By the address at which an object is loaded.
    owners: FxHashMap<usize, Option<Owner>>,
    code_changes: u64,
}

impl Stacks {
    /// `None` for a sample that says nothing of the program's own code.
    pub fn count(&mut self, sample: &Sample) -> Option<StackId> {
        let changes = generation::code_changes();
        if std::mem::replace(&mut self.code_changes, changes) != changes
            || self.code.len() > MAX_ADDRESSES
        {
            (self.code, self.owners) = Default::default();
        }
        let mut stack = Stack { frames: Vec::new(), is_in_mpi: false };
        let addresses = unwind::walk_copy(sample.registers, sample.stack).take(MAX_WALKED);
        for (depth, (owner, frame)) in addresses.map_while(|it| self.code_at(it)).enumerate() {
            match owner {
                Owner::Program => stack.frames.push(frame),
                Owner::Mpi => stack = Stack { frames: Vec::new(), is_in_mpi: true },
                Owner::OpenMp if depth == 0 => return None,
                Owner::OpenMp | Owner::Kernel => {}
            }
        }
        stack.frames.first()?;
        stack.frames.truncate(settings::get().depth as usize);
        for (most, frames) in [(MAX_DEEP_STACKS, SHALLOW_FRAMES), (2 * MAX_DEEP_STACKS, 0)] {
            if self.counts.len() >= most && !self.numbers.contains_key(&stack) {
                stack.frames.truncate(frames);
            }
        }
        let id = *self.numbers.entry(stack).or_insert_with_key(|stack| {
            definitions::add(Definition::Stack(self.counts.len() as StackId, stack.clone()));
            self.counts.push(0);
            self.counts.len() as StackId - 1
        });
        self.counts[id as usize] += 1;
        Some(id)
    }

    fn code_at(&mut self, address: usize) -> Option<(Owner, Frame)> {
        *self.code.entry(address).or_insert_with(|| {
            let object = loader::object_at(address - 1)?;
            let owner =
                (*self.owners.entry(object.bias).or_insert_with(|| loader::owner_of(address - 1)))?;
            let module = (owner == Owner::Program).then(|| sites::module_number(&object.module));
            Some((owner, Frame { module, address: (address - object.bias) as u64 }))
        })
    }
}
