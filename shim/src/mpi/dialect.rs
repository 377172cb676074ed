//! How one binding of the library writes handles and special addresses.

use super::{Library, library::resolve, pmpi};
use crate::loader;
use mpilens_bindings::{abi::Abi, symbol::Binding};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HandleKind {
    Communicator,
    Datatype,
    Request,
    Message,
    Window,
    File,
    Op,
    Session,
}

/// A C handle, or a Fortran one that the library must convert. No two kinds share a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handle(u64);

impl Handle {
    pub const NONE: Self = Self(0);
    const KIND_SHIFT: u32 = 59;
    const NEEDS_CONVERSION: u64 = 1 << 63;

    #[inline(always)]
    pub fn of_c(kind: HandleKind, handle: usize) -> Self {
        Self((kind as u64) << Self::KIND_SHIFT | handle as u64)
    }

    /// Spreads handles evenly over `buckets` places.
    #[inline(always)]
    pub fn bucket(self, buckets: usize) -> usize {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % buckets
    }

    /// The C handle. Converting is safe for any value while MPI is running; a bad one gives 0.
    pub fn to_c(self, kind: HandleKind) -> usize {
        if self.0 & Self::NEEDS_CONVERSION == 0 {
            return (self.0 & ((1 << Self::KIND_SHIFT) - 1)) as usize;
        }
        let index = self.0 as i32;
        // SAFETY: each takes any integer.
        let converted = unsafe {
            match kind {
                HandleKind::Communicator => pmpi!(Comm_f2c(index)),
                HandleKind::Datatype => pmpi!(Type_f2c(index)),
                HandleKind::Request => pmpi!(Request_f2c(index)),
                HandleKind::Message => pmpi!(Message_f2c(index)),
                HandleKind::Window => pmpi!(Win_f2c(index)),
                HandleKind::File => pmpi!(File_f2c(index)),
                HandleKind::Op => pmpi!(Op_f2c(index)),
                HandleKind::Session => pmpi!(Session_f2c(index)),
            }
        };
        converted.unwrap_or(0)
    }

    /// The same object under its C handle, which all bindings share.
    pub fn canonical(self, kind: HandleKind) -> Self {
        Self::of_c(kind, self.to_c(kind))
    }
}

/// Handles of one kind, side by side in the program's memory.
#[derive(Clone, Copy)]
pub struct HandleArray {
    address: usize,
    handle_bytes: usize,
    zero: Handle,
}

impl HandleArray {
    #[inline(always)]
    pub fn place(self, index: usize) -> usize {
        self.address + index * self.handle_bytes
    }

    /// # Safety
    /// The array has an element `index`.
    #[inline(always)]
    pub unsafe fn get(self, index: usize) -> Handle {
        // SAFETY: by this function's contract.
        let value = unsafe {
            match self.handle_bytes {
                4 => (self.address as *const u32).add(index).read_unaligned().into(),
                _ => (self.address as *const u64).add(index).read_unaligned(),
            }
        };
        Handle(self.zero.0 | value)
    }
}

pub struct Dialect {
    pub library: &'static Library,
    is_fortran: bool,
    pub in_place: Option<usize>,
    pub bottom: Option<usize>,
    /// `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    status_ignores: [Option<usize>; 2],
    pub request_null: Handle,
    /// Worked out once, since polls read requests by the million.
    request_layout: (usize, Handle),
}

impl Dialect {
    /// `None` where Fortran's integers and sentinels are not the usual ones.
    pub fn new(library: &'static Library, binding: Binding) -> Option<Self> {
        let constants = library.constants;
        let mut dialect = Self {
            library,
            is_fortran: binding.is_fortran(),
            in_place: Some(constants.in_place),
            bottom: Some(0),
            status_ignores: [Some(constants.status_ignore); 2],
            request_null: Handle::of_c(HandleKind::Request, library.request_null),
            request_layout: Default::default(),
        };
        dialect.request_layout =
            (dialect.handle_bytes(HandleKind::Request), dialect.handle(HandleKind::Request, 0));
        if binding.is_fortran() {
            let sentinels = library.abi.sentinels(matches!(binding, Binding::F08 | Binding::F08ts));
            let sentinels = sentinels.filter(|_| !loader::is_loaded("libmpi_ilp64"))?;
            dialect.in_place = resolve(sentinels.in_place);
            dialect.status_ignores =
                [sentinels.status_ignore, sentinels.statuses_ignore].map(resolve);
            dialect.bottom = resolve(sentinels.bottom);
            if library.abi == Abi::OpenMpi {
                dialect.request_null = dialect.handle(HandleKind::Request, 0);
            }
        }
        Some(dialect)
    }

    #[inline(always)]
    pub fn handle_bytes(&self, kind: HandleKind) -> usize {
        match (self.is_fortran, kind) {
            (true, _) => 4,
            (false, HandleKind::File) => size_of::<usize>(),
            (false, _) => self.library.constants.handle_bytes,
        }
    }

    #[inline(always)]
    pub fn handle(&self, kind: HandleKind, value: u64) -> Handle {
        self.handle_in_language(self.is_fortran, kind, value)
    }

    #[inline(always)]
    pub fn handle_in_language(&self, is_fortran: bool, kind: HandleKind, value: u64) -> Handle {
        let differs = is_fortran && (self.library.abi != Abi::Mpich || kind == HandleKind::File);
        let Handle(bits) = Handle::of_c(kind, value as usize);
        Handle(if differs { bits | Handle::NEEDS_CONVERSION } else { bits })
    }

    /// The request handles in the array at `address`.
    #[inline(always)]
    pub fn requests_at(&self, address: usize) -> HandleArray {
        HandleArray { address, handle_bytes: self.request_layout.0, zero: self.request_layout.1 }
    }

    #[inline(always)]
    pub fn ignores_status(&self, address: usize) -> bool {
        self.status_ignores[0] == Some(address) || self.status_ignores[1] == Some(address)
    }
}
