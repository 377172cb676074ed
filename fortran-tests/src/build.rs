//! Compiling test programs, cached by content and safe under concurrent test processes.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use mpilens_bindings::library::Family;

use crate::{Job, Language, Mpi, paths};

/// Sources in any mix of C, C++ and Fortran, compiled in order with `-g -O0` and linked together.
#[derive(Clone, Hash)]
#[must_use]
pub struct Build {
    mpi: Mpi,
    sources: Vec<Source>,
    flags: Vec<OsString>,
    link_flags: Vec<OsString>,
    /// The text of the files that the sources may include.
    includes: Vec<Vec<u8>>,
}

#[derive(Clone, Hash)]
struct Source {
    /// Relative for generated text, which is saved beside the program.
    path: PathBuf,
    text: String,
    /// mpilens distrusts a source that is newer than its binary.
    modified: Option<SystemTime>,
}

/// An executable and the MPI that it runs on.
#[derive(Clone, Debug)]
pub struct Program {
    pub mpi: Mpi,
    pub path: PathBuf,
}

impl Program {
    pub fn job(&self, ranks: usize) -> Job {
        Job::new(self.mpi, ranks, &self.path)
    }
}

impl Build {
    pub(crate) fn new(mpi: Mpi) -> Build {
        Build { mpi, sources: vec![], flags: vec![], link_flags: vec![], includes: vec![] }
    }

    /// Adds a file, named in full or from `fortran-tests/programs/`. It may include the `.h` and
    /// `.inc` files beside it.
    pub fn file(mut self, name: impl AsRef<Path>) -> Build {
        let path = paths::source(name);
        let text = fs::read_to_string(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
        let siblings = fs::read_dir(path.with_file_name("")).expect("a source folder");
        let mut includes: Vec<_> = siblings.flatten().map(|entry| entry.path()).collect();
        includes.retain(|path| matches!(extension(path), "h" | "inc"));
        includes.sort();
        self.includes.extend(includes.iter().flat_map(fs::read));
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        self.sources.push(Source { path, text, modified });
        self
    }

    /// Adds generated text. The extension of `name` gives its language.
    pub fn text(mut self, name: &str, text: impl Into<String>) -> Build {
        self.sources.push(Source { path: name.into(), text: text.into(), modified: None });
        self
    }

    /// Adds flags for both compiling and linking, such as `-O2`, `-g0` or `-fopenmp`.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Build {
        self.flags.extend(flags.into_iter().map(|flag| flag.as_ref().into()));
        self
    }

    /// Adds arguments that follow the objects when linking, such as a shared library's path.
    pub fn link(mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Build {
        self.link_flags.extend(flags.into_iter().map(|flag| flag.as_ref().into()));
        self
    }

    /// Links an executable named after the last source.
    pub fn program(self) -> Program {
        let (mpi, name) = (self.mpi, self.name());
        let spins = matches!(mpi.features().family, Family::Mpich | Family::Mvapich);
        let yields = spins.then(|| mpi.yield_object());
        Program { mpi, path: self.link(yields).finish(&name) }
    }

    /// Links `libNAME.so`, named after the last source.
    pub fn shared_library(self) -> PathBuf {
        let name = format!("lib{}.so", self.name());
        self.flags(["-fPIC"]).link(["-shared"]).finish(&name)
    }

    fn name(&self) -> String {
        let last = &self.sources.last().expect("a build has a source").path;
        last.file_stem().expect("a file name").to_string_lossy().into()
    }

    pub(crate) fn finish(self, product: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        let key = format!("{}-{}-{:016x}", self.name(), self.mpi, hasher.finish());
        let folder = paths::compiled().join(key);
        fs::create_dir_all(&folder).expect("a folder under target/");
        let lock = File::create(folder.join("lock")).expect("a lock file");
        lock.lock().expect("a lock");
        let done = folder.join("done");
        if !done.exists() {
            let objects: Vec<_> = self.sources.iter().map(|s| self.object(s, &folder)).collect();
            if !objects.iter().any(|object| object == product) {
                let language = self.sources.iter().map(|source| language(&source.path)).max();
                let linker = self.compiler(language.expect("a build has a source"), &folder);
                linker.args(objects).args(["-o", product]).args(&self.link_flags).run();
            }
            File::create(done).expect("a marker file");
        }
        folder.join(product)
    }

    fn object(&self, source: &Source, folder: &Path) -> String {
        if source.path.is_relative() {
            fs::write(folder.join(&source.path), &source.text).expect("a generated source");
        }
        let object = format!("{}.o", source.path.file_name().expect("a file name").display());
        let compiler = self.compiler(language(&source.path), folder);
        compiler.arg("-c").arg(&source.path).args(["-o", &object]).run();
        object
    }

    fn compiler(&self, language: Language, folder: &Path) -> crate::Cmd {
        let compiler = self.mpi.command(self.mpi.compiler(language)).current_dir(folder);
        // Intel's wrapper looks for gfortran's modules where its wheel does not put them.
        let modules = self.mpi.prefix().join("include/mpi/gfortran/12.4.0");
        let modules = (self.mpi == Mpi::Intel).then(|| format!("-I{}", modules.display()));
        compiler.args(modules).args(["-g", "-O0", "-pthread"]).args(&self.flags)
    }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(OsStr::to_str).unwrap_or_default()
}

fn language(path: &Path) -> Language {
    match extension(path) {
        "c" => Language::C,
        "cc" | "cpp" | "cxx" => Language::Cxx,
        "f" | "F" | "f90" | "F90" => Language::Fortran,
        _ => panic!("{} is not C, C++ or Fortran", path.display()),
    }
}
