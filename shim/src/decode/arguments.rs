//! Reads a call's arguments, in whichever language it was made.
//!
//! Read only what the standard makes significant: other arguments may be junk.

use super::form::{ABSENT, Form, General, Language};
use crate::{
    mpi::{Dialect, Handle, HandleArray, HandleKind, Status, route::Route},
    sys::{frame::Frame, memory},
};
use mpilens_bindings::{
    abi::Abi,
    descriptor::Compiler,
    operation::{Mode, Operation},
    signature::Role,
    symbol::Binding,
    table::Width,
};
use std::marker::PhantomData;

const WORD_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy)]
pub struct Arguments<F: Form = General> {
    pub frame: Frame,
    pub route: &'static Route,
    pub dialect: &'static Dialect,
    form: PhantomData<F>,
}

impl<F: Form> Arguments<F> {
    /// `None` where the route's arguments cannot be understood. The form must serve the route.
    #[inline(always)]
    pub fn new(frame: Frame, route: &'static Route) -> Option<Self> {
        // SAFETY: only the general form serves a route without a dialect.
        unsafe { std::hint::assert_unchecked(F::IS_GENERAL || route.dialect.is_some()) };
        Some(Self { frame, route, dialect: route.dialect.as_ref()?, form: PhantomData })
    }

    #[inline(always)]
    pub fn general(self) -> Arguments {
        Arguments { frame: self.frame, route: self.route, dialect: self.dialect, form: PhantomData }
    }

    #[inline(always)]
    pub fn operation(&self) -> Operation {
        F::ROUTINES.map_or(self.route.operation, |known| known.operation)
    }

    #[inline(always)]
    pub fn mode(&self) -> Mode {
        F::ROUTINES.map_or(self.route.mode, |known| known.mode)
    }

    #[inline(always)]
    pub fn is_fortran(&self) -> bool {
        F::LANGUAGE.map_or(self.route.symbol.binding.is_fortran(), |it| it != Language::C)
    }

    #[inline(always)]
    pub fn has_descriptors(&self) -> bool {
        F::LANGUAGE.map_or(self.route.symbol.binding.has_descriptors(), |it| it == Language::SetB)
    }

    #[inline(always)]
    pub fn position(&self, role: Role) -> Option<usize> {
        let known = const {
            match F::ROUTINES {
                Some(known) => Some(known.positions()),
                None => None,
            }
        };
        match known {
            Some(known) => Some(known[role as usize]).filter(|&it| it != ABSENT).map(usize::from),
            None => self.route.signature.position(role),
        }
    }

    #[inline(always)]
    pub fn has(&self, role: Role) -> bool {
        self.position(role).is_some()
    }

    /// The word itself: an address, except for a scalar input in C.
    #[inline(always)]
    pub fn word(&self, role: Role) -> Option<usize> {
        Some(self.word_at(self.position(role)?))
    }

    #[inline(always)]
    pub fn word_at(&self, position: usize) -> usize {
        self.frame.word(position)
    }

    /// A scalar input of type `int`.
    #[inline(always)]
    pub fn integer(&self, role: Role) -> Option<i32> {
        self.integer_at(self.position(role)?)
    }

    #[inline(always)]
    pub fn integer_at(&self, position: usize) -> Option<i32> {
        Some(self.scalar(position, 4)? as i32)
    }

    /// A scalar input of type `MPI_Aint`.
    pub fn displacement(&self, role: Role) -> Option<u64> {
        self.scalar(self.position(role)?, WORD_BYTES)
    }

    /// An element of an array of `int`, or at index 0 an output.
    #[inline(always)]
    pub fn integer_in(&self, role: Role, index: usize) -> Option<i32> {
        Some(self.element(self.position(role)?, index, 4)? as i32)
    }

    /// A scalar count. `None` if it is negative.
    #[inline(always)]
    pub fn count(&self, role: Role) -> Option<u64> {
        let bytes = self.count_bytes();
        signed(self.scalar(self.position(role)?, bytes)?, bytes).try_into().ok()
    }

    /// An element of an array of counts or displacements.
    #[inline(always)]
    pub fn count_in(&self, role: Role, index: usize) -> Option<i64> {
        let is_address = matches!(role, Role::SendDisplacements | Role::ReceiveDisplacements)
            && matches!(self.operation(), Operation::Neighbourhood(_))
            && self.has(Role::SendTypes);
        let bytes = if is_address { WORD_BYTES } else { self.count_bytes() };
        Some(signed(self.element(self.position(role)?, index, bytes)?, bytes))
    }

    /// A handle that is an input.
    #[inline(always)]
    pub fn handle(&self, role: Role, kind: HandleKind) -> Option<Handle> {
        self.handle_at(self.position(role)?, kind, None)
    }

    /// An element of an array of handles, or at index 0 a handle that the call sets.
    #[inline(always)]
    pub fn handle_in(&self, role: Role, kind: HandleKind, index: usize) -> Option<Handle> {
        self.handle_at(self.position(role)?, kind, Some(index))
    }

    /// A scalar input, or with `index` an element of what the argument points to.
    #[inline(always)]
    pub fn handle_at(
        &self,
        position: usize,
        kind: HandleKind,
        index: Option<usize>,
    ) -> Option<Handle> {
        Some(match (self.is_fortran(), index) {
            (true, None) => self.fortran_handle(kind, self.scalar(position, 4)?),
            (true, Some(index)) => self.fortran_handle(kind, self.element(position, index, 4)?),
            (false, None) => self.dialect.c_handle(kind, self.word_at(position)),
            (false, Some(index)) => Handle::of_c(
                kind,
                self.element(position, index, self.dialect.handle_bytes(kind))? as _,
            ),
        })
    }

    /// Likewise, for an integer.
    pub fn number_at(&self, position: usize, width: Width, index: Option<usize>) -> Option<i64> {
        let bytes = match width {
            Width::Int => 4,
            Width::Count => self.count_bytes(),
            Width::Address => WORD_BYTES,
        };
        let value = match index {
            None => self.scalar(position, bytes),
            Some(index) => self.element(position, index, bytes),
        };
        Some(signed(value?, bytes))
    }

    /// The datatype in `role`, or element `index` of the array there.
    #[inline(always)]
    pub fn datatype(&self, role: Role, index: Option<usize>) -> Option<Handle> {
        match index {
            Some(index) => self.handle_in(role, HandleKind::Datatype, index),
            None => self.handle(role, HandleKind::Datatype),
        }
    }

    /// The address of the descriptor that is argument `position`. `None` on set A and in C, and
    /// where the compiler is unknown: some pass the bare address of the data there.
    #[inline(always)]
    pub fn descriptor(&self, position: usize) -> Option<usize> {
        let is_described =
            self.has_descriptors() && (!F::IS_GENERAL || self.route.compiler != Compiler::Unknown);
        is_described.then(|| self.word_at(position)).filter(|&address| address != 0)
    }

    /// Where a buffer starts: every known descriptor begins with that address.
    #[inline(always)]
    pub fn base(&self, role: Role) -> Option<usize> {
        Some(self.base_at(self.position(role)?))
    }

    #[inline(always)]
    pub fn base_at(&self, position: usize) -> usize {
        let described =
            self.descriptor(position).map(|address| self.load(address, WORD_BYTES) as usize);
        described.unwrap_or_else(|| self.word_at(position))
    }

    #[inline(always)]
    pub fn is_in_place(&self, role: Role) -> bool {
        self.base(role).is_some_and(|base| self.dialect.in_place.is(base))
            || F::IS_GENERAL && self.has_descriptors() && self.may_describe_in_place(role)
    }

    /// An unknown compiler may pass `MPI_IN_PLACE` in a descriptor, with junk for its count and
    /// datatype. Where a call has those, the kernel is asked for one word, which cannot fault.
    fn may_describe_in_place(&self, role: Role) -> bool {
        let has_own_datatype = self.has(Role::SendTypes)
            || self.position(Role::SendType) != self.position(Role::ReceiveType);
        let word = self
            .word(role)
            .filter(|_| self.route.compiler == Compiler::Unknown && has_own_datatype);
        word.is_some_and(|address| match memory::peek(address) {
            Ok(word) => self.dialect.in_place.is(word as usize),
            // Without an answer, leaving the count and datatype unread is the safe choice.
            Err(error) => error.raw_os_error() != Some(libc::EFAULT),
        })
    }

    /// The request handles in the array at `address`.
    #[inline(always)]
    pub fn requests(&self, address: usize) -> HandleArray {
        let array = self.dialect.requests_at(address);
        if !F::IS_GENERAL && self.is_fortran() { array.narrow() } else { array }
    }

    /// # Safety
    /// `statuses` points to more than `index` statuses, which outlive the result.
    #[inline(always)]
    pub unsafe fn status(&self, statuses: usize, index: usize) -> Status {
        // SAFETY: by this function's contract.
        let status = unsafe { Status::at(statuses, index, self.dialect) };
        if F::IS_GENERAL { status } else { status.narrow() }
    }

    /// Reads 4 or 8 bytes of what the program passed.
    #[inline(always)]
    pub fn load(&self, address: usize, bytes: usize) -> u64 {
        // SAFETY: callers pass only addresses that the library itself reads or writes in this
        // call, so a bad one is the program's fault with or without us.
        unsafe {
            match bytes {
                4 => (address as *const u32).read_unaligned().into(),
                _ => (address as *const u64).read_unaligned(),
            }
        }
    }

    #[inline(always)]
    fn fortran_handle(&self, kind: HandleKind, value: u64) -> Handle {
        match F::IS_GENERAL {
            true => self.dialect.handle(kind, value),
            false => self.dialect.fortran_handle(kind, value),
        }
    }

    /// A scalar input: in the frame in C, and wherever the frame points in Fortran.
    #[inline(always)]
    fn scalar(&self, position: usize, bytes: usize) -> Option<u64> {
        let word = self.word_at(position);
        match self.is_fortran() {
            true => (word != 0).then(|| self.load(word, bytes)),
            false => Some(if bytes == 4 { (word as u32).into() } else { word as u64 }),
        }
    }

    #[inline(always)]
    fn element(&self, position: usize, index: usize, bytes: usize) -> Option<u64> {
        let array = Some(self.word_at(position)).filter(|&address| address != 0)?;
        let stride = if F::IS_GENERAL { self.dialect.stride(bytes) } else { bytes };
        Some(self.load(array + index * stride, bytes))
    }

    #[inline(always)]
    fn count_bytes(&self) -> usize {
        // A partitioned call's count is an MPI_Count, which most Fortran layers take as INTEGER.
        let is_wide = F::IS_GENERAL && self.route.symbol.large_count
            || self.has(Role::Partitions)
                && match self.route.symbol.binding {
                    Binding::C => true,
                    Binding::F08 | Binding::F08ts => self.dialect.library.abi == Abi::Mpich,
                    Binding::Fortran | Binding::Fts => false,
                };
        if is_wide { 8 } else { 4 }
    }
}

#[inline(always)]
fn signed(value: u64, bytes: usize) -> i64 {
    if bytes == 4 { (value as i32).into() } else { value as i64 }
}
