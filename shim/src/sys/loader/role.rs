//! Tells the program's code from that of MPI and of tools.
//!
//! An MPI library is known by its symbols, since vendors name the file as they please.

use super::dynamic::{Dynamic, Name};
use super::image::{Image, with_image_at, with_images};
use mpilens_bindings::table;
use std::ffi::{CStr, CString};
use std::sync::LazyLock;

/// Lets one copy of the shim recognise another.
#[unsafe(export_name = "mpilens_marker")]
static MARKER: u8 = 0;

/// Parts of an MPI that define no routine themselves. Open MPI finds its components by these names.
const COMPONENTS: [&str; 6] =
    ["mca_", "libmca_", "libopen-pal", "libopen-rte", "libopen_mpi", "libhcoll"];

/// A routine's profiling name in each layer of a library. Some tools define `PMPI_Init`, but none
/// has a reason to define these.
static LIBRARY_NAMES: LazyLock<[Name; 4]> = LazyLock::new(|| {
    [
        "PMPI_Get_processor_name",
        "pmpi_get_processor_name_",
        "pmpi_get_processor_name_f08_",
        "pmpir_get_processor_name_f08_",
    ]
    .map(Name::new)
});

/// Every routine, in the spellings of which a tool defines at least one.
static ROUTINE_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    let spellings = |routine: &table::Routine| {
        let fortran = |suffix| routine.name.to_ascii_lowercase() + suffix;
        [routine.name.to_owned(), fortran("_"), fortran("_f08_"), fortran("_f08ts_")]
    };
    table::routines().iter().flat_map(spellings).map(Name::new).collect()
});

pub fn is_this_shim(image: &Image) -> bool {
    // A private symbol, since an exported one could resolve to another copy of the shim.
    static PRIVATE: u8 = 0;
    image.contains((&raw const PRIVATE).addr())
}

pub fn is_any_shim(dynamic: &Dynamic) -> bool {
    dynamic.defines(&Name::new("mpilens_marker"))
}

pub fn is_mpi_library(dynamic: &Dynamic) -> bool {
    LIBRARY_NAMES.iter().any(|name| dynamic.defines(name))
}

fn holds_mpi_code(image: &Image) -> bool {
    let dynamic = Dynamic::of(image);
    !image.is_program()
        && (image.is_named(&COMPONENTS) || ROUTINE_NAMES.iter().any(|name| dynamic.defines(name)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// The shim, an MPI library or a transport.
    Mpi,
    /// An OpenMP runtime, where threads spin while they have no work.
    OpenMp,
    /// The kernel's page for reading clocks, which no file holds.
    Kernel,
}

pub fn owner_of(address: usize) -> Option<Owner> {
    const TRANSPORTS: [&str; 8] =
        ["libucp", "libuct", "libucs", "libfabric", "libpsm", "libibverbs", "libmlx", "libpmix"];
    with_image_at(address, |image| {
        Some(match () {
            () if image.is_named(&["linux-vdso"]) => Owner::Kernel,
            () if image.is_named(&["libgomp", "libomp", "libiomp", "libnvomp"]) => Owner::OpenMp,
            () if image.is_named(&TRANSPORTS) || holds_mpi_code(image) => Owner::Mpi,
            () => Owner::Program,
        })
    })
}

/// Whether the shim, an MPI library, one of its components or a chained tool has called `name`.
pub fn is_call_by_mpi(return_address: usize, name: &CStr) -> bool {
    let imports = |image: &Image| {
        let dynamic = Dynamic::of(image);
        let mut references = dynamic.call_references().chain(dynamic.data_references());
        !is_any_shim(&dynamic) && references.any(|reference| reference.name() == name.to_bytes())
    };
    // A callback that tail-calls the routine also leaves a return address in the library. So also
    // require that some MPI object imports the routine: nearly always the one returned to.
    let is_imported_elsewhere = || {
        let is_importer = |image: &Image| holds_mpi_code(image) && imports(image);
        with_images(|images| images.iter().position(is_importer)).is_some()
    };
    with_image_at(return_address, |image| holds_mpi_code(image).then(|| imports(image)))
        .is_some_and(|is_imported| is_imported || is_imported_elsewhere())
}

/// The path of an MPI library that the loader searches before the shim, which then sees no call.
pub fn mpi_library_before_shim() -> Option<String> {
    with_images(|images| {
        let mut earlier = images.iter().take_while(|image| !is_this_shim(image)).skip(1);
        let library = earlier.find(|image| is_mpi_library(&Dynamic::of(image)))?;
        Some(String::from_utf8_lossy(library.name).into_owned())
    })
}

/// Makes the loaded MPI libraries outlast any `dlclose`. This asks the loader itself, so it is for
/// use inside the program's own `dlclose`, which takes the same lock and resets `dlerror` anyway.
pub fn keep_mpi_loaded() {
    let names: Option<Vec<CString>> = with_images(|images| {
        let libraries = images.iter().skip(1).filter(|image| is_mpi_library(&Dynamic::of(image)));
        libraries.map(|image| CString::new(image.name).ok()).collect()
    });
    for name in names.unwrap_or_default() {
        // SAFETY: nothing is loaded, so no code runs. The reference is never given back.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}
