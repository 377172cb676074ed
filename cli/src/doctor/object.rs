//! What one ELF file needs and offers.

use super::Library;
use object::{
    Endianness, Object as _, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget, elf,
    read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

pub type Elf<'a> = ElfFile64<'a, Endianness>;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a file")]
    NotAFile,
    #[error("it is a script: name the program that it starts, or the module that calls MPI")]
    Script,
    #[error("it is not a linked 64-bit ELF program or library")]
    Foreign,
    #[error("it is cut or damaged")]
    Damaged(#[from] object::Error),
    #[error("its section headers were removed: name a copy that still has them")]
    NoSections,
}

#[derive(Debug, Default)]
pub struct Object {
    pub path: PathBuf,
    pub machine: u16,
    pub dynamic: Dynamic,
    /// The `.comment` section, which names the compilers used.
    pub comment: String,
    pub exports: FxHashSet<String>,
    /// Without weak symbols, and without those that no relocation uses.
    pub imports: FxHashMap<String, Binds>,
    /// The functions defined here that are named like MPI's, whether exported or not.
    pub mpi_functions: FxHashSet<String>,
    /// The MPI library that this file is or contains.
    pub mpi: Option<Library>,
    pub mpi_version: Option<String>,
}

/// The dynamic section.
#[derive(Debug, Default)]
pub struct Dynamic {
    pub is_present: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub binds_now: bool,
    pub skips_system_folders: bool,
}

/// When the loader looks a symbol up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binds {
    AtStart,
    AtFirstCall,
}

impl Object {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let bytes = map(path)?;
        if bytes.starts_with(b"#!") {
            return Err(ReadError::Script);
        }
        if !matches!(object::FileKind::parse(&*bytes), Ok(object::FileKind::Elf64)) {
            return Err(ReadError::Foreign);
        }
        let file = Elf::parse(&*bytes)?;
        if ![elf::ET_EXEC, elf::ET_DYN].contains(&file.elf_header().e_type(file.endian())) {
            return Err(ReadError::Foreign);
        }
        let mut object = Self {
            path: path.to_owned(),
            machine: file.elf_header().e_machine(file.endian()),
            dynamic: Dynamic::read(&file)?,
            comment: String::from_utf8_lossy(section(&file, ".comment")).into_owned(),
            mpi_version: super::implementation::version_within(&file),
            ..Self::default()
        };
        object.read_symbols(&file)?;
        object.mpi = Library::within(&file, &object);
        Ok(object)
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn read_symbols(&mut self, file: &Elf) -> Result<(), ReadError> {
        for symbol in file.dynamic_symbols().filter(|symbol| !symbol.is_undefined()) {
            self.exports.insert(symbol.name().unwrap_or_default().to_owned());
        }
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let is_function = symbol.kind() == object::SymbolKind::Text && !symbol.is_undefined();
            if let Some(name) = symbol.name().ok().filter(|name| is_function && is_mpi_name(name)) {
                self.mpi_functions.insert(name.to_owned());
            }
        }
        let Some(table) = file.dynamic_symbol_table() else { return Ok(()) };
        for (_, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = table.symbol_by_index(index)?;
            let name = symbol.name().unwrap_or_default();
            // A program's copy of a library's variable looks like a definition.
            let is_copy = matches!(r_type, elf::R_X86_64_COPY | elf::R_AARCH64_COPY);
            if is_copy {
                self.exports.remove(name);
            }
            if (is_copy || symbol.is_undefined()) && !symbol.is_weak() {
                let is_call = matches!(r_type, elf::R_X86_64_JUMP_SLOT | elf::R_AARCH64_JUMP_SLOT);
                let is_lazy = is_call && !self.dynamic.binds_now;
                let binds = if is_lazy { Binds::AtFirstCall } else { Binds::AtStart };
                let known = self.imports.entry(name.to_owned()).or_insert(binds);
                *known = binds.min(*known);
            }
        }
        Ok(())
    }
}

impl Dynamic {
    fn read(file: &Elf) -> Result<Self, ReadError> {
        let (endian, sections) = (file.endian(), file.elf_section_table());
        let Some((entries, strings)) = sections.dynamic(endian, file.data())? else {
            let mut segments = file.elf_program_headers().iter();
            let is_dynamic = segments.any(|segment| segment.p_type(endian) == elf::PT_DYNAMIC);
            return if is_dynamic { Err(ReadError::NoSections) } else { Ok(Self::default()) };
        };
        let strings = sections.strings(endian, file.data(), strings)?;
        let mut dynamic = Self::default();
        for entry in entries {
            let text = || entry.string(endian, strings).map(|s| String::from_utf8_lossy(s).into());
            let has = |flag: u32| entry.d_val(endian) & u64::from(flag) != 0;
            match entry.tag32(endian) {
                Some(elf::DT_NEEDED) => dynamic.needed.push(text()?),
                Some(elf::DT_SONAME) => dynamic.soname = Some(text()?),
                Some(elf::DT_RPATH) => dynamic.rpath = Some(text()?),
                Some(elf::DT_RUNPATH) => dynamic.runpath = Some(text()?),
                Some(elf::DT_BIND_NOW) => dynamic.binds_now = true,
                Some(elf::DT_FLAGS) => dynamic.binds_now |= has(elf::DF_BIND_NOW),
                Some(elf::DT_FLAGS_1) => {
                    dynamic.binds_now |= has(elf::DF_1_NOW);
                    dynamic.skips_system_folders = has(elf::DF_1_NODEFLIB);
                }
                _ => {}
            }
        }
        // A static PIE has a dynamic section too, with which it relocates itself.
        dynamic.is_present = !dynamic.needed.is_empty() || dynamic.soname.is_some();
        if dynamic.runpath.is_some() {
            dynamic.rpath = None;
        }
        Ok(dynamic)
    }
}

/// Whether `name` looks like one that an MPI library defines.
pub fn is_mpi_name(name: &str) -> bool {
    let starts = ["mpi_", "mpix_", "mpir_", "mpipriv", "pmpi_", "pmpir_", "pmpix_", "ompi_"];
    let in_modules = ["__mpi_", "__pmpi_", "_QMmpi_", "_ZN3MPI", "_ZNK3MPI"];
    starts
        .iter()
        .chain(&in_modules)
        .any(|start| name.get(..start.len()).is_some_and(|first| first.eq_ignore_ascii_case(start)))
}

/// Empty where there is no such section.
pub fn section<'a>(file: &Elf<'a>, name: &str) -> &'a [u8] {
    file.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default()
}

pub fn map(path: &Path) -> Result<memmap2::Mmap, ReadError> {
    // Opening a named pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(ReadError::NotAFile);
    }
    // SAFETY: the mapping is only read, and briefly; linkers replace files rather than cut them.
    Ok(unsafe { memmap2::Mmap::map(&File::open(path)?)? })
}
