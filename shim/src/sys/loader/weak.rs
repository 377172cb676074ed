//! Hides the shim's exports from code that tests whether a routine exists.
//!
//! The shim defines every routine, so a weak reference to one that the MPI library lacks is no
//! longer null. mpi4py would then call it.

use super::dynamic::{Dynamic, Name};
use super::image::{Image, with_images};
use super::role::is_any_shim;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs::File, os::fd::AsRawFd};

/// Makes null the weak references to routines that only the shim defines. It does little unless
/// an object has been loaded since the last time.
pub fn zero_weak_references() {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    with_images(|images| {
        let loads = images.first()?.loads;
        if LOADS_SEEN.swap(loads, Relaxed) == loads {
            return None;
        }
        let objects = images.iter().map(|image| (image, Dynamic::of(image)));
        let (shims, others): (Vec<_>, Vec<_>) = objects.partition(|(_, d)| is_any_shim(d));
        let is_bound_to_shim = |image: &Image, slot| {
            let target = image.table_at::<u64>(slot).first();
            target.is_some_and(|&target| shims.iter().any(|(s, _)| s.contains(target as usize)))
        };
        let is_missing_routine = |name: &[u8]| {
            let hashed = Name::new(name);
            name.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"mpi_"))
                && !others.iter().any(|(_, dynamic)| dynamic.defines(&hashed))
        };
        for (image, dynamic) in &others {
            for reference in dynamic.data_references().filter(|r| r.is_optional()) {
                if is_bound_to_shim(image, reference.slot) && is_missing_routine(reference.name()) {
                    zero(reference.slot);
                }
            }
        }
        Some(())
    });
}

/// Another thread's `dlopen` may be about to make the page read-only, and may need it writable
/// until then. So the kernel does the store, which then fails rather than faults, and only a page
/// that proves to be protected has its protection changed.
fn zero(slot: usize) {
    const WORD: usize = size_of::<usize>();
    let Ok(zeros) = File::open("/dev/zero") else { return };
    // SAFETY: the word is a relocation's target, and null is what the loader would have put there.
    let store = || unsafe { libc::read(zeros.as_raw_fd(), slot as _, WORD) } == WORD as isize;
    // SAFETY: no precondition.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    // SAFETY: the page holds relocated data, which stays readable.
    let protect = |access| unsafe { libc::mprotect((slot & !(page_bytes - 1)) as _, 1, access) };
    if !store() && protect(libc::PROT_READ | libc::PROT_WRITE) == 0 {
        store();
        protect(libc::PROT_READ);
    }
}
