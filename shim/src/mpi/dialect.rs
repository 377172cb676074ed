//! How one binding of the library writes handles and special addresses.

use super::{Library, layer, library::resolve, pmpi};
use mpilens_bindings::{
    abi::{Abi, Integers},
    symbol::Binding,
};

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
#[derive(Clone, Copy, Default)]
pub struct HandleArray {
    address: usize,
    handle_bytes: usize,
    stride: usize,
    zero: Handle,
}

impl HandleArray {
    #[inline(always)]
    pub fn place(self, index: usize) -> usize {
        self.address + index * self.stride
    }

    /// # Safety
    /// The array has an element `index`.
    #[inline(always)]
    pub unsafe fn get(self, index: usize) -> Handle {
        // SAFETY: by this function's contract.
        let value = unsafe {
            match self.handle_bytes {
                4 => (self.place(index) as *const u32).read_unaligned().into(),
                _ => (self.place(index) as *const u64).read_unaligned(),
            }
        };
        Handle(self.zero.0 | value)
    }
}

pub struct Dialect {
    pub library: &'static Library,
    pub(super) is_fortran: bool,
    pub integers: Integers,
    pub status_bytes: usize,
    pub in_place: Option<usize>,
    pub bottom: Option<usize>,
    /// `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    status_ignores: [Option<usize>; 2],
    pub request_null: Handle,
    /// Worked out once, since polls read requests by the million.
    requests: HandleArray,
}

impl Dialect {
    /// `None` where Fortran's sentinels are not known.
    pub fn new(library: &'static Library, binding: Binding, integers: Integers) -> Option<Self> {
        let constants = library.constants;
        let mut dialect = Self {
            library,
            is_fortran: binding.is_fortran(),
            integers,
            status_bytes: constants.status.words * integers.bytes(),
            in_place: Some(constants.in_place),
            bottom: Some(0),
            status_ignores: [Some(constants.status_ignore); 2],
            request_null: Handle::of_c(HandleKind::Request, library.request_null),
            requests: HandleArray::default(),
        };
        let handle_bytes = dialect.handle_bytes(HandleKind::Request);
        let (stride, zero) = (dialect.stride(handle_bytes), dialect.handle(HandleKind::Request, 0));
        dialect.requests = HandleArray { address: 0, handle_bytes, stride, zero };
        if binding.is_fortran() {
            // Intel's layer leaves newer routines to the narrow one, but the sentinels stay wide.
            let declared = layer::intel_ilp64().map_or(integers, |_| Integers::Ilp64);
            let is_f08 = matches!(binding, Binding::F08 | Binding::F08ts);
            let sentinels = library.abi.sentinels(is_f08, declared)?;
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

    /// From one element of an array to the next, where each value has `bytes`.
    #[inline(always)]
    pub fn stride(&self, bytes: usize) -> usize {
        bytes.max(self.integers.bytes())
    }

    /// The bytes of a handle's value.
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
        let value =
            if kind == HandleKind::Datatype { self.integers.datatype(value) } else { value };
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
        HandleArray { address, ..self.requests }
    }

    #[inline(always)]
    pub fn ignores_status(&self, address: usize) -> bool {
        self.status_ignores[0] == Some(address) || self.status_ignores[1] == Some(address)
    }
}
