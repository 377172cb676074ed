//! Opens the binary that ran, and no other.

use super::{Frame, Resolved, debug_files, dwarf, names};
use memmap2::Mmap;
use mpilens_format::Module;
use object::{Object, ObjectSymbol, SymbolKind};
use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read {} ({}), so its calls have no source lines", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error(
        "{} has been rebuilt or replaced since the run, so its calls have no source lines; \
         name the folder of the file that ran with --binary-dir, or run again",
        .0.display()
    )]
    Replaced(PathBuf),
}

/// A mapped ELF file.
pub struct Elf {
    pub path: PathBuf,
    pub bytes: Mmap,
}

impl Elf {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe would block.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // SAFETY: the map is only read, and linkers replace a binary rather than write into it.
        let bytes = unsafe { Mmap::map(&File::open(path)?)? };
        Ok(Self { path: path.to_owned(), bytes })
    }

    pub fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.bytes).ok()
    }

    pub fn has_build_id(&self, id: &[u8]) -> bool {
        self.object().is_some_and(|object| object.build_id() == Ok(Some(id)))
    }

    pub fn is(&self, module: &Module) -> bool {
        if !module.build_id.is_empty() {
            return self.has_build_id(&module.build_id);
        }
        let agrees = |recorded: u64, now: u64| recorded == 0 || recorded == now;
        fs::metadata(&self.path).is_ok_and(|now| {
            agrees(module.file_bytes, now.len()) && agrees(module.modified, now.mtime() as u64)
        })
    }
}

/// The files that describe a module.
pub struct Binary<'a> {
    module: &'a Module,
    /// The separate debug file, or else the module's own.
    described: Elf,
    code: Option<Elf>,
}

impl<'a> Binary<'a> {
    pub fn open(module: &'a Module) -> Result<Self, Problem> {
        let path = super::path(module);
        let (described, code) = match Elf::open(path) {
            Ok(elf) if elf.is(module) => match debug_files::separate(&elf) {
                Some(debug) => (debug, Some(elf)),
                None => (elf, None),
            },
            other => {
                let debug =
                    debug_files::by_build_id(&module.build_id).ok_or_else(|| match other {
                        Ok(_) => Problem::Replaced(path.to_owned()),
                        Err(error) => Problem::Unreadable(path.to_owned(), error),
                    })?;
                (debug, None)
            }
        };
        Ok(Self { module, described, code })
    }

    pub fn described(&self) -> &Elf {
        &self.described
    }

    /// The module's own file, if it is still there. A debug file has no code or unwind tables.
    pub fn code(&self) -> &Elf {
        self.code.as_ref().unwrap_or(&self.described)
    }

    pub fn resolve(&self, addresses: impl IntoIterator<Item = u64>) -> Resolved {
        let Some(object) = self.described.object() else { return Resolved::default() };
        let shared = debug_files::supplementary(&self.described);
        let shared = shared.as_ref().and_then(Elf::object);
        let copies = dwarf::Copies::new();
        let reader = dwarf::Reader::new(&object, shared.as_ref(), &copies);
        let table = SymbolTable::new(&object);

        let resolve = |address: u64| {
            let call = address.saturating_sub(1);
            let bare = Frame::at(Some(self.module), address);
            let mut frames = reader.as_ref().map_or(Vec::new(), |it| it.frames(call, &bare));
            if frames.is_empty() {
                frames.push(bare);
            }
            if let Some(outermost) = frames.last_mut().filter(|frame| frame.procedure.is_none())
                && let Some(symbol) = table.containing(call)
            {
                outermost.procedure = Some(names::readable(symbol));
                outermost.is_main_program = names::is_main_program(symbol);
            }
            (address, frames)
        };
        addresses.into_iter().map(resolve).collect()
    }
}

/// The functions of the symbol tables, by address. A stripped binary keeps those that it exports.
struct SymbolTable<'a>(Vec<(u64, u64, &'a str)>);

impl<'a> SymbolTable<'a> {
    fn new(object: &object::File<'a>) -> Self {
        let mut functions: Vec<_> = (object.symbols().chain(object.dynamic_symbols()))
            .filter(|symbol| symbol.is_definition())
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|symbol| Some((symbol.address(), symbol.size(), symbol.name().ok()?)))
            .collect();
        functions.sort_unstable();
        Self(functions)
    }

    fn containing(&self, address: u64) -> Option<&'a str> {
        let &(start, size, name) = self.0[..self.0.partition_point(|f| f.0 <= address)].last()?;
        (address - start < size).then_some(name)
    }
}
