//! Regions and test assertions for programs that mpilens records.
//!
//! The functions look for `libmpilens.so` at run time, so a program needs no mpilens library to
//! link or to run. Without it regions do nothing, and the functions for tests panic: zeroes in
//! place of real counts would let a test pass that should fail.

use std::{
    ffi::{CStr, c_int, c_void},
    marker::PhantomData,
    mem,
    sync::OnceLock,
};

const MAX_RANK: usize = 15;

/// What all threads of this process did since the last [`reset`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Counts {
    pub calls: u64,
    pub messages_sent: u64,
    pub messages_received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Seen only where Fortran passes descriptors.
    pub strided_buffers: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sent = 0,
    Received = 1,
}

/// The shape of a Fortran array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub element_bytes: u64,
    pub contiguous: bool,
    pub dimensions: Vec<Dimension>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower_bound: i64,
    /// `None` for the last dimension of an assumed-size array.
    pub extent: Option<u64>,
    pub byte_stride: i64,
}

#[derive(Default)]
#[repr(C)]
struct RawBuffer {
    element_bytes: i64,
    rank: i64,
    contiguous: i64,
    lower_bounds: [i64; MAX_RANK],
    extents: [i64; MAX_RANK],
    byte_strides: [i64; MAX_RANK],
}

pub fn is_loaded() -> bool {
    library().is_some()
}

/// Starts the counts again from zero. The recorded run keeps everything.
pub fn reset() {
    (required().reset)()
}

/// The counts of all routines.
pub fn counts() -> Counts {
    counts_of("")
}

/// The counts of one routine by its C name, such as `MPI_Isend`.
pub fn counts_of(routine: &str) -> Counts {
    let mut counts = Counts::default();
    // SAFETY: the pointer and the length describe `routine`.
    unsafe { (required().counts)(routine.as_ptr(), routine.len(), &mut counts) };
    counts
}

/// This thread's latest send or receive buffer, if it had a descriptor.
pub fn last_buffer(direction: Direction) -> Option<Buffer> {
    let mut raw = RawBuffer::default();
    let described = (required().last_buffer)(direction as c_int, &mut raw) != 0;
    let dimension = |at: usize| Dimension {
        lower_bound: raw.lower_bounds[at],
        extent: raw.extents[at].try_into().ok(),
        byte_stride: raw.byte_strides[at],
    };
    described.then(|| Buffer {
        element_bytes: raw.element_bytes as u64,
        contiguous: raw.contiguous != 0,
        dimensions: (0..raw.rank as usize).map(dimension).collect(),
    })
}

/// One trip of a region, which ends when this is dropped.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region<'a> {
    name: &'a str,
    same_thread: PhantomData<*const ()>,
}

impl<'a> Region<'a> {
    /// Opens a region on this thread, inside those that are open.
    pub fn begin(name: &'a str) -> Self {
        mark(|library| library.region_begin, name);
        Self { name, same_thread: PhantomData }
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        mark(|library| library.region_end, self.name);
    }
}

fn mark(which: fn(&Library) -> Marker, name: &str) {
    if let Some(marker) = library().map(which) {
        // SAFETY: the pointer and the length describe `name`.
        unsafe { marker(name.as_ptr(), name.len()) }
    }
}

type Marker = unsafe extern "C" fn(name: *const u8, length: usize);

struct Library {
    region_begin: Marker,
    region_end: Marker,
    reset: extern "C" fn(),
    counts: unsafe extern "C" fn(routine: *const u8, length: usize, &mut Counts),
    last_buffer: extern "C" fn(receiving: c_int, &mut RawBuffer) -> c_int,
}

fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: the version in each name fixes its signature, which is the field's type.
    let find_all = || unsafe {
        Some(Library {
            region_begin: find(c"mpilens_region_begin_v1")?,
            region_end: find(c"mpilens_region_end_v1")?,
            reset: find(c"mpilens_reset_v1")?,
            counts: find(c"mpilens_counts_v1")?,
            last_buffer: find(c"mpilens_last_buffer_v1")?,
        })
    };
    LIBRARY.get_or_init(find_all).as_ref()
}

fn required() -> &'static Library {
    library().expect(
        "this test needs libmpilens.so; link it with `mpilens config --libs`, or start it with \
         `mpilens run`",
    )
}

/// # Safety
///
/// `F` must be a pointer to a function of the symbol's signature.
unsafe fn find<F>(symbol: &CStr) -> Option<F> {
    // SAFETY: the name ends in a null.
    let address: *mut c_void = unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) };
    // SAFETY: the caller vouches for `F`.
    (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
}
