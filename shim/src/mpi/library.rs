//! Recognises the library, and calls its C routines.

use crate::sys::loader;
use mpilens_bindings::{
    abi::{Abi, Constant, Constants},
    library::{Family, Release},
};
use std::{
    ffi::{CStr, CString},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

/// Calls the library's `PMPI_` routine of that name, with each argument as one word.
/// Gives `Some` result where the routine exists. `pmpi!(ok ...)` also requires `MPI_SUCCESS`.
///
/// The caller answers for the arguments, so this needs an `unsafe` block.
macro_rules! pmpi {
    (@word $argument:expr) => { usize };
    (ok $name:ident($($argument:expr),*)) => {
        $crate::mpi::pmpi!($name($($argument),*)).filter(|&code| code as i32 == 0).map(drop)
    };
    ($name:ident($($argument:expr),*)) => {{
        static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        $crate::mpi::Library::routine(&ADDRESS, concat!("PMPI_", stringify!($name))).map(|address| {
            type Routine = extern "C-unwind" fn($($crate::mpi::pmpi!(@word $argument)),*) -> usize;
            std::mem::transmute::<usize, Routine>(address)($($argument as usize),*)
        })
    }};
}
pub(crate) use pmpi;

/// More than any library's `MPI_MAX_LIBRARY_VERSION_STRING` or `MPI_MAX_ERROR_STRING`.
const TEXT_BYTES: usize = 64 << 10;
/// Open MPI raises an error when asked about a code that it does not know.
const LAST_COMMON_OPEN_MPI_ERROR: i32 = 70;

/// In place of the address of a routine that the library lacks.
const MISSING: usize = 1;

static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();

/// A library whose ABI is known. Handles here are C handles.
pub struct Library {
    pub abi: Abi,
    pub constants: &'static Constants,
    /// `None` for a derivative, such as Cray MPICH.
    pub release: Option<Release>,
    pub comm_world: usize,
    pub comm_self: usize,
    pub comm_null: usize,
    pub datatype_null: usize,
    pub request_null: usize,
    pub op_null: usize,
    pub group_null: usize,
    pub win_null: usize,
    pub byte: usize,
    pub group_empty: usize,
}

/// `None` if no MPI is loaded, or one that is not recognised.
pub fn library() -> Option<&'static Library> {
    if LIBRARY.get().is_none() {
        // Outside the lock, which the loader's own must never wait for.
        let _ = LIBRARY.set(Library::recognise(loader::first_definition(c"PMPI_Init")?));
    }
    LIBRARY.get()?.as_ref()
}

/// The first line of the library's description of itself.
pub fn version_text() -> String {
    // SAFETY: the routine may be called at any time, and its arguments are the same in any ABI.
    let text = text_from(|text, length| unsafe { pmpi!(ok Get_library_version(text, length)) });
    let first_line = text.as_deref().and_then(|text| text.trim_start().lines().next());
    first_line.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs a routine that fills in a string and its length.
pub(super) fn text_from(fill: impl FnOnce(*mut u8, *mut i32) -> Option<()>) -> Option<String> {
    let (mut text, mut length) = (Vec::<u8>::with_capacity(TEXT_BYTES), 0);
    text.push(0);
    fill(text.as_mut_ptr(), &raw mut length)?;
    // SAFETY: C routines end their strings with a null byte.
    Some(unsafe { CStr::from_ptr(text.as_ptr().cast()) }.to_string_lossy().into_owned())
}

pub(super) fn resolve(constant: Constant) -> Option<usize> {
    match constant {
        Constant::Value(value) => Some(value),
        Constant::Address(name, offset) => {
            Some(loader::first_definition(&CString::new(name).ok()?)? + offset)
        }
    }
}

impl Library {
    fn recognise(init: usize) -> Option<Self> {
        let release = Release::parse(&version_text());
        let family = release.map(|release| release.family);
        // A layer that translates ABIs loads a real MPI beside it, whose marks then mislead.
        let is_marked = |mark, is_named: bool| {
            let bias = |address| loader::object_at(address).map(|object| object.bias);
            loader::first_definition(mark).is_some_and(|mark| is_named || bias(mark) == bias(init))
        };
        let (mut major, mut minor) = (0i32, 0i32);
        // SAFETY: the routine may be called at any time.
        unsafe { pmpi!(ok Abi_get_version(&raw mut major, &raw mut minor)) };
        let abi = if major >= 1 {
            Abi::Standard
        } else if is_marked(c"ompi_mpi_comm_world", family == Some(Family::OpenMpi))
            // The program's own copy of that object comes first, so a routine must tell.
            || is_marked(c"ompi_mpi_init", false)
        {
            Abi::OpenMpi
        } else if is_marked(c"MPIR_Dup_fn", matches!(family, Some(Family::Mpich | Family::Intel))) {
            Abi::Mpich
        } else {
            return None;
        };
        let constants = abi.constants();
        Some(Self {
            abi,
            constants,
            release,
            comm_world: resolve(constants.comm_world)?,
            comm_self: resolve(constants.comm_self)?,
            comm_null: resolve(constants.comm_null)?,
            datatype_null: resolve(constants.datatype_null)?,
            request_null: resolve(constants.request_null)?,
            op_null: resolve(constants.op_null).unwrap_or(0),
            group_null: resolve(constants.group_null).unwrap_or(0),
            win_null: resolve(constants.win_null).unwrap_or(0),
            byte: resolve(constants.byte)?,
            group_empty: resolve(abi.empty_group()).unwrap_or(0),
        })
    }

    /// For [`pmpi!`]: the address of a routine, looked up once.
    #[inline]
    pub fn routine(known: &AtomicUsize, name: &str) -> Option<usize> {
        match known.load(Ordering::Relaxed) {
            0 => Self::look_up(known, name),
            MISSING => None,
            address => Some(address),
        }
    }

    #[cold]
    fn look_up(known: &AtomicUsize, name: &str) -> Option<usize> {
        let address = loader::first_definition(&CString::new(name).ok()?);
        // Until a library is loaded, it may yet bring the routine.
        if address.is_some() || LIBRARY.get().is_some() {
            known.store(address.unwrap_or(MISSING), Ordering::Relaxed);
        }
        address
    }

    /// Only while MPI is running.
    pub fn error_text(&self, code: i32) -> Option<String> {
        if self.abi != Abi::Mpich && !(1..=LAST_COMMON_OPEN_MPI_ERROR).contains(&code) {
            return None;
        }
        // SAFETY: the library knows the code, or as MPICH does, takes any.
        text_from(|text, length| unsafe { pmpi!(ok Error_string(code, text, length)) })
    }
}
