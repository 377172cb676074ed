//! From return addresses to procedures, files, lines and the variables in scope.
//!
//! A wrong name is worse than none. A binary is read only if it is the one that ran, and a
//! symbol names only the addresses inside it. Binaries can hold gigabytes of debug information,
//! so they are mapped, and only the units that made calls are parsed.

mod binary;
mod call_sites;
mod contents;
mod debug_files;
mod declaration;
mod dwarf;
mod entry;
mod frame;
mod frame_address;
mod libraries;
mod names;
mod procedures;
mod scope;
mod storage;
mod types;
mod variable;
mod wrappers;

pub use declaration::{Declaration, Language};
pub use frame::Frame;
pub use frame_address::FrameAddress;
pub(crate) use libraries::{is_mpi4py, is_runtime_library};
pub use scope::{Scope, Scopes, with_scopes};
pub use storage::Storage;
pub use types::{Field, Scalar, ScalarKind, Type};
pub use variable::{Bounds, Home, Variable};
pub use wrappers::leading_frames;

use binary::{Binary, Elf};
use libraries::is_c_runtime;
use mpilens_format::Module;
use object::Object;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The frames of each return address: several where calls were inlined, innermost first.
type Resolved = FxHashMap<u64, Vec<Frame>>;

#[derive(Debug, Default)]
pub struct Symbols {
    modules: FxHashMap<Module, Resolved>,
    problems: FxHashMap<Module, String>,
}

impl Symbols {
    /// Looks up return addresses, reading each binary once.
    pub fn resolve<'a>(addresses: impl IntoIterator<Item = (&'a Module, u64)>) -> Self {
        let mut wanted: FxHashMap<&Module, FxHashSet<u64>> = FxHashMap::default();
        for (module, address) in addresses {
            wanted.entry(module).or_default().insert(address);
        }
        wanted.retain(|module, _| !is_c_runtime(&file_name(module)));
        let outcomes: Vec<_> = wanted
            .into_par_iter()
            .map(|(module, addresses)| {
                (module, Binary::open(module).map(|binary| binary.resolve(addresses)))
            })
            .collect();

        let mut symbols = Self::default();
        for (module, outcome) in outcomes {
            match outcome {
                Ok(resolved) => drop(symbols.modules.insert(module.clone(), resolved)),
                Err(problem) => drop(symbols.problems.insert(module.clone(), problem.to_string())),
            }
        }
        symbols
    }

    /// The frames of a recorded stack, innermost first, without the code that starts the program
    /// or thread. An address that was not resolved gives one frame, with its binary and offset.
    pub fn stack<'a>(
        &self,
        addresses: impl IntoIterator<Item = (Option<&'a Module>, u64)>,
    ) -> Vec<Frame> {
        let mut stack = Vec::new();
        for (module, address) in addresses {
            match module.and_then(|module| self.modules.get(module)?.get(&address)) {
                Some(frames) => stack.extend_from_slice(frames),
                None => stack.push(Frame::at(module, address)),
            }
        }
        stack.truncate(without_start_up(&stack));
        stack
    }

    /// The frames of an address, if its binary was read.
    pub(crate) fn frames(&self, module: &Module, address: u64) -> Option<&Vec<Frame>> {
        self.modules.get(module)?.get(&address)
    }

    pub(crate) fn add(&mut self, module: &Module, address: u64, frames: Vec<Frame>) {
        match self.modules.get_mut(module) {
            Some(known) => drop(known.insert(address, frames)),
            None => {
                drop(self.modules.insert(module.clone(), Resolved::from_iter([(address, frames)])))
            }
        }
    }

    /// A sentence on why the binary could not be used.
    pub fn problem(&self, module: &Module) -> Option<&str> {
        self.problems.get(module).map(String::as_str)
    }
}

/// Gives `module` the path of its file in one of `folders`, if one has the binary that ran.
pub(crate) fn relocate(module: &mut Module, folders: &[PathBuf]) {
    let own = path(module).strip_prefix("/").unwrap_or(path(module));
    let endings = Vec::from_iter(std::iter::successors(Some(own), |it| {
        it.strip_prefix(it.iter().next()?).ok()
    }));
    let places = folders.iter().flat_map(|folder| endings.iter().map(|ending| folder.join(ending)));
    if let Some(found) = places.filter_map(|it| Elf::open(&it).ok()).find(|elf| elf.is(module)) {
        module.path = found.path.as_os_str().as_bytes().to_vec();
    }
}

/// Whether a binary, or its separate debug file, has line tables.
pub fn has_lines(binary: &Path) -> bool {
    let described = Elf::open(binary).map(|elf| debug_files::separate(&elf).unwrap_or(elf));
    described.is_ok_and(|elf| elf.object().is_some_and(|object| object.has_debug_symbols()))
}

/// How many frames are left when those beyond the main program or the thread's routine are cut.
fn without_start_up(stack: &[Frame]) -> usize {
    if let Some(main) = stack.iter().position(|frame| frame.is_main_program) {
        return main + 1;
    }
    let in_runtime = |frame: &Frame| frame.binary.as_deref().is_some_and(is_c_runtime);
    // At most one frame, the program's `_start`, comes below the C library's on the stack.
    let last_in_runtime = stack.iter().rposition(in_runtime).filter(|at| at + 2 >= stack.len());
    let last_own = last_in_runtime.and_then(|at| stack[..at].iter().rposition(|f| !in_runtime(f)));
    last_own.map_or(stack.len(), |at| at + 1)
}

fn path(module: &Module) -> &Path {
    Path::new(OsStr::from_bytes(&module.path))
}

pub(crate) fn file_name(module: &Module) -> String {
    path(module).file_name().unwrap_or_default().to_string_lossy().into_owned()
}
