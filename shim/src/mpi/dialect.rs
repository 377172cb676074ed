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
    Group,
    Info,
    ErrorHandler,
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
        self.hash() % buckets
    }

    #[inline(always)]
    pub fn hash(self) -> usize {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// As the program holds it.
    pub fn value(self) -> i64 {
        match self.0 & Self::NEEDS_CONVERSION {
            0 => (self.0 & ((1 << Self::KIND_SHIFT) - 1)) as i64,
            _ => (self.0 as i32).into(),
        }
    }

    /// The C handle. Converting is safe for any value while MPI is running; a bad one gives 0.
    #[inline(always)]
    pub fn to_c(self, kind: HandleKind) -> usize {
        if self.0 & Self::NEEDS_CONVERSION == 0 {
            self.value() as usize
        } else {
            self.converted(kind)
        }
    }

    fn converted(self, kind: HandleKind) -> usize {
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
                HandleKind::Group => pmpi!(Group_f2c(index)),
                HandleKind::Info => pmpi!(Info_f2c(index)),
                HandleKind::ErrorHandler => pmpi!(Errhandler_f2c(index)),
            }
        };
        converted.unwrap_or(0)
    }

    /// The same object under its C handle, which all bindings share.
    #[inline(always)]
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
    pub fn moved_to(self, address: usize) -> Self {
        Self { address, ..self }
    }

    /// Lets the compiler know that handles are 4-byte integers.
    #[inline(always)]
    pub fn narrow(self) -> Self {
        Self { handle_bytes: 4, stride: 4, ..self }
    }

    /// The first index below `count` whose handle differs from that at `start`, or else `count`.
    ///
    /// # Safety
    /// The array has `count` elements, and `start` is below that.
    #[inline(never)]
    pub unsafe fn skip_equal(self, start: usize, count: usize) -> usize {
        /// Comparing a stretch with itself, one element on, takes many at a time.
        const STRETCH: usize = 64;
        // SAFETY: by this function's contract.
        unsafe {
            let bytes =
                |at| std::slice::from_raw_parts(self.place(at) as *const u8, STRETCH * self.stride);
            let mut last = start;
            while last + STRETCH < count && bytes(last) == bytes(last + 1) {
                last += STRETCH;
            }
            (last + 1..count).find(|&index| self.get(index) != self.get(start)).unwrap_or(count)
        }
    }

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

/// An address with a special meaning, such as `MPI_IN_PLACE`.
#[derive(Clone, Copy)]
pub struct Sentinel(usize);

impl Sentinel {
    /// If the library lacks it, it gets an address that no program passes.
    fn resolved(address: Option<usize>) -> Self {
        Self(address.unwrap_or(1 << 63))
    }

    #[inline(always)]
    pub fn is(self, address: usize) -> bool {
        self.0 == address
    }
}

pub struct Dialect {
    pub library: &'static Library,
    pub(super) is_fortran: bool,
    pub integers: Integers,
    pub status_bytes: usize,
    pub in_place: Sentinel,
    pub bottom: Sentinel,
    /// `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    status_ignores: [Sentinel; 2],
    pub request_null: Handle,
    pub comm_null: Handle,
    /// Worked out once, since polls read requests by the million.
    requests: HandleArray,
    /// The bits of a word that hold a C handle, and those that mark a Fortran one.
    c_mask: usize,
    fortran_mark: u64,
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
            in_place: Sentinel(constants.in_place),
            bottom: Sentinel(0),
            status_ignores: [Sentinel(constants.status_ignore); 2],
            request_null: Handle::of_c(HandleKind::Request, library.request_null),
            comm_null: Handle::of_c(HandleKind::Communicator, library.comm_null),
            requests: HandleArray::default(),
            c_mask: usize::MAX >> (64 - 8 * constants.handle_bytes),
            fortran_mark: if library.abi == Abi::Mpich { 0 } else { Handle::NEEDS_CONVERSION },
        };
        let handle_bytes = dialect.handle_bytes(HandleKind::Request);
        let (stride, zero) = (dialect.stride(handle_bytes), dialect.handle(HandleKind::Request, 0));
        dialect.requests = HandleArray { address: 0, handle_bytes, stride, zero };
        if binding.is_fortran() {
            // Intel's layer leaves newer routines to the narrow one, but the sentinels stay wide.
            let declared = layer::intel_ilp64().map_or(integers, |_| Integers::Ilp64);
            let is_f08 = matches!(binding, Binding::F08 | Binding::F08ts);
            let sentinels = library.abi.sentinels(is_f08, declared)?;
            let resolve = |constant| Sentinel::resolved(resolve(constant));
            dialect.in_place = resolve(sentinels.in_place);
            dialect.status_ignores =
                [sentinels.status_ignore, sentinels.statuses_ignore].map(resolve);
            dialect.bottom = resolve(sentinels.bottom);
            if library.abi == Abi::OpenMpi {
                dialect.request_null = dialect.handle(HandleKind::Request, 0);
                dialect.comm_null = dialect.handle(HandleKind::Communicator, 2);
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
        if self.is_fortran {
            self.fortran_handle(kind, value)
        } else {
            self.c_handle(kind, value as _)
        }
    }

    #[inline(always)]
    pub fn c_handle(&self, kind: HandleKind, word: usize) -> Handle {
        Handle::of_c(kind, if kind == HandleKind::File { word } else { word & self.c_mask })
    }

    #[inline(always)]
    pub fn fortran_handle(&self, kind: HandleKind, value: u64) -> Handle {
        let mark =
            if kind == HandleKind::File { Handle::NEEDS_CONVERSION } else { self.fortran_mark };
        Handle(Handle::of_c(kind, value as usize).0 | mark)
    }

    /// The request handles in the array at `address`.
    #[inline(always)]
    pub fn requests_at(&self, address: usize) -> HandleArray {
        HandleArray { address, ..self.requests }
    }

    #[inline(always)]
    pub fn ignores_status(&self, address: usize) -> bool {
        self.status_ignores[0].is(address) || self.status_ignores[1].is(address)
    }
}
