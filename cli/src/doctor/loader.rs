//! Finds a program's libraries in the order of ld.so(8).

use super::{
    cache::Cache,
    object::{Object, ReadError},
};
use rustc_hash::FxHashSet;
use std::{
    env,
    path::{Path, PathBuf},
};

/// The variables that control the loader.
#[derive(Debug, Default)]
pub struct Environment {
    pub library_path: String,
    pub preload: String,
}

impl Environment {
    pub fn current() -> Self {
        let read = |name| env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Self { library_path: read("LD_LIBRARY_PATH"), preload: read("LD_PRELOAD") }
    }
}

/// A program as it would be once loaded.
#[derive(Debug)]
pub struct Process {
    /// In the order in which symbols are looked up. The program is first.
    pub objects: Vec<Object>,
    /// The name of each library that was not found, and the object that needs it.
    pub missing: Vec<(String, usize)>,
}

impl Process {
    pub fn load(program: &Path, environment: &Environment) -> Result<Self, ReadError> {
        let mut loader = Loader {
            process: Self { objects: vec![Object::read(program)?], missing: Vec::new() },
            links: vec![Link { parent: None, origin: folder_of(&program.canonicalize()?) }],
            names: FxHashSet::default(),
            files: FxHashSet::default(),
            cache: Cache::read(),
            environment,
        };
        if loader.process.objects[0].dynamic.is_present {
            loader.load_all();
        }
        Ok(loader.process)
    }

    /// The object whose definition of `symbol` is used.
    pub fn definer(&self, symbol: &str) -> Option<usize> {
        self.objects.iter().position(|object| object.exports.contains(symbol))
    }
}

/// How an object came to be loaded.
struct Link {
    parent: Option<usize>,
    origin: PathBuf,
}

struct Loader<'a> {
    process: Process,
    links: Vec<Link>,
    /// The library names already searched for, and the files already loaded.
    names: FxHashSet<String>,
    files: FxHashSet<PathBuf>,
    cache: Cache,
    environment: &'a Environment,
}

impl Loader<'_> {
    fn load_all(&mut self) {
        for name in self.environment.preload.split([' ', ':']).filter(|name| !name.is_empty()) {
            // The loader goes on without a preload that it cannot find.
            self.load(name, 0);
        }
        let mut parent = 0;
        while let Some(object) = self.process.objects.get(parent) {
            for name in object.dynamic.needed.clone() {
                if !self.load(&name, parent) {
                    self.process.missing.push((name, parent));
                }
            }
            parent += 1;
        }
    }

    /// False the first time that `name` is not found.
    fn load(&mut self, name: &str, parent: usize) -> bool {
        if !self.names.insert(name.to_owned()) {
            return true;
        }
        let machine = self.process.objects[0].machine;
        let mut readable =
            self.candidates(name, parent).into_iter().filter_map(|path| Object::read(&path).ok());
        let Some(mut object) = readable.find(|object| object.machine == machine) else {
            return false;
        };
        self.names.extend(object.dynamic.soname.clone());
        if self.files.insert(object.path.canonicalize().unwrap_or_else(|_| object.path.clone())) {
            let origin = folder_of(&object.path);
            object.path = origin.join(object.path.file_name().unwrap_or_default());
            self.links.push(Link { parent: Some(parent), origin });
            self.process.objects.push(object);
        }
        true
    }

    fn candidates(&self, name: &str, parent: usize) -> Vec<PathBuf> {
        if name.contains('/') {
            return self.expand(name, parent);
        }
        let dynamic = |index: usize| &self.process.objects[index].dynamic;
        let mut folders = Vec::new();
        if dynamic(parent).runpath.is_none() {
            for index in std::iter::successors(Some(parent), |&index| self.links[index].parent) {
                folders.extend(self.folders(dynamic(index).rpath.as_deref(), index));
            }
        }
        folders.extend(self.folders(Some(&self.environment.library_path.replace(';', ":")), 0));
        folders.extend(self.folders(dynamic(parent).runpath.as_deref(), parent));
        let mut paths: Vec<_> = folders.iter().map(|folder| folder.join(name)).collect();
        if !dynamic(parent).skips_system_folders {
            paths.extend(self.cache.paths(name));
            let system = self.folders(Some("/$LIB:/usr/$LIB:/lib:/usr/lib"), 0);
            paths.extend(system.iter().map(|folder| folder.join(name)));
        }
        paths
    }

    /// An empty entry of a list that is not empty means the working folder.
    fn folders(&self, list: Option<&str>, owner: usize) -> Vec<PathBuf> {
        let entries = list.filter(|list| !list.is_empty()).into_iter().flat_map(|l| l.split(':'));
        entries.flat_map(|e| self.expand(if e.is_empty() { "." } else { e }, owner)).collect()
    }

    /// `$LIB` gives two paths, since its meaning differs between distributions.
    fn expand(&self, entry: &str, owner: usize) -> Vec<PathBuf> {
        let set = |text: &str, token: &str, value: &str| {
            text.replace(&format!("${{{token}}}"), value).replace(&format!("${token}"), value)
        };
        let platform = match self.process.objects[0].machine {
            object::elf::EM_AARCH64 => "aarch64",
            _ => "x86_64",
        };
        let entry = set(entry, "PLATFORM", platform);
        let origin = self.links[owner].origin.to_string_lossy();
        let mut paths = [&format!("lib/{platform}-linux-gnu"), "lib64"]
            .map(|lib| PathBuf::from(set(&set(&entry, "LIB", lib), "ORIGIN", &origin)))
            .to_vec();
        paths.dedup();
        paths
    }
}

fn folder_of(path: &Path) -> PathBuf {
    let folder = path.parent().unwrap_or(Path::new("/"));
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}
