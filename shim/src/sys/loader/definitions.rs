//! Finds the definitions of a name, in the order in which the loader would.

use super::dynamic::{Definition, Dynamic, Name};
use super::image::with_images;
use super::role::{self, is_any_shim, is_mpi_library};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many objects were loaded with the program. All of these are in the global scope, and the
/// loader searches them in link-map order.
static INITIAL_OBJECTS: AtomicUsize = AtomicUsize::new(usize::MAX);

#[used]
#[unsafe(link_section = ".init_array")]
static COUNT_INITIAL_OBJECTS: extern "C" fn() = {
    extern "C" fn count() {
        with_images(|images| Some(INITIAL_OBJECTS.swap(images.len(), Relaxed)));
    }
    count
};

/// The definition to which the shim forwards: the first one after it, as with `RTLD_NEXT`, but
/// including objects that were opened with `RTLD_LOCAL`. It is valid until its object is closed.
pub fn next_definition(name: &CStr) -> Option<usize> {
    let name = Name::new(name.to_bytes());
    with_images(|images| {
        let later = images.iter().skip_while(|image| !role::is_this_shim(image)).skip(1);
        let candidates = later.filter_map(|image| {
            let dynamic = Dynamic::of(image);
            let definition = dynamic.definition(&name).filter(|_| !is_any_shim(&dynamic))?;
            // A Python module may bring private dummy routines, as serial MUMPS does. They must
            // not hide a real MPI that is opened after them.
            let is_sure =
                image.position < INITIAL_OBJECTS.load(Relaxed) || is_mpi_library(&dynamic);
            Some((definition, is_sure))
        });
        let mut first = None;
        for (definition, is_sure) in candidates {
            if is_sure {
                return Some(definition);
            }
            first.get_or_insert(definition);
        }
        first
    })
    .map(resolve)
}

/// The first definition outside the shim. For data, that is the program's copy if it has one.
pub fn first_definition(name: &CStr) -> Option<usize> {
    let name = Name::new(name.to_bytes());
    with_images(|images| {
        let mut objects = images.iter().map(Dynamic::of);
        objects.find_map(|dynamic| dynamic.definition(&name).filter(|_| !is_any_shim(&dynamic)))
    })
    .map(resolve)
}

fn resolve(definition: Definition) -> usize {
    type Resolver = unsafe extern "C" fn(libc::c_ulong, usize) -> usize;
    match definition {
        Definition::At(address) => address,
        // SAFETY: the symbol is a resolver. AArch64's takes the capabilities; x86-64's, nothing.
        Definition::Indirect(resolver) => unsafe {
            std::mem::transmute::<usize, Resolver>(resolver)(libc::getauxval(libc::AT_HWCAP), 0)
        },
    }
}
