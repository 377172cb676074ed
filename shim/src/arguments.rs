//! Reads a call's arguments, in whichever language it was made.
//!
//! Every read can be noted. A later call from the same stack that would read the same has the
//! same arguments, and nothing about it needs to be worked out again.
//! Read only what the standard makes significant: other arguments may be junk.

use crate::{
    expectations::Reads,
    frame::Frame,
    mpi::{Dialect, Handle, HandleKind},
    route::Route,
};
use mpilens_bindings::{abi::Abi, descriptor::Compiler, signature::Role, symbol::Binding};

const WORD_BYTES: usize = size_of::<usize>();

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub frame: Frame,
    pub route: &'static Route,
    pub dialect: &'static Dialect,
    reads: Option<&'a Reads>,
}

impl<'a> Arguments<'a> {
    /// `None` where the route's arguments cannot be understood.
    #[inline(always)]
    pub fn new(frame: Frame, route: &'static Route, reads: Option<&'a Reads>) -> Option<Self> {
        Some(Self { frame, route, dialect: route.dialect.as_ref()?, reads })
    }

    #[inline(always)]
    pub fn has(&self, role: Role) -> bool {
        self.route.signature.position(role).is_some()
    }

    #[inline(always)]
    pub fn is_fortran(&self) -> bool {
        self.route.symbol.binding.is_fortran()
    }

    /// The word itself: an address, except for a scalar input in C.
    #[inline(always)]
    pub fn word(&self, role: Role) -> Option<usize> {
        Some(self.word_at(self.route.signature.position(role)?))
    }

    #[inline(always)]
    pub fn word_at(&self, position: usize) -> usize {
        self.load(self.frame.place(position), WORD_BYTES) as usize
    }

    /// A scalar input of type `int`.
    #[inline(always)]
    pub fn integer(&self, role: Role) -> Option<i32> {
        self.integer_at(self.route.signature.position(role)?)
    }

    #[inline(always)]
    pub fn integer_at(&self, position: usize) -> Option<i32> {
        Some(self.load(self.scalar(position)?, 4) as i32)
    }

    /// An element of an array of `int`, or at index 0 an output.
    #[inline(always)]
    pub fn integer_in(&self, role: Role, index: usize) -> Option<i32> {
        Some(self.element(role, index, 4)? as i32)
    }

    /// A scalar count. `None` if it is negative.
    #[inline(always)]
    pub fn count(&self, role: Role) -> Option<u64> {
        let bytes = self.count_bytes();
        let count = self.load(self.scalar(self.route.signature.position(role)?)?, bytes);
        signed(count, bytes).try_into().ok()
    }

    /// An element of an array of counts or displacements.
    #[inline(always)]
    pub fn count_in(&self, role: Role, index: usize) -> Option<i64> {
        let is_address = matches!(role, Role::SendDisplacements | Role::ReceiveDisplacements)
            && self.route.symbol.routine.name.contains("eighbor_alltoallw");
        let bytes = if is_address { WORD_BYTES } else { self.count_bytes() };
        Some(signed(self.element(role, index, bytes)?, bytes))
    }

    /// A handle that is an input.
    #[inline(always)]
    pub fn handle(&self, role: Role, kind: HandleKind) -> Option<Handle> {
        let address = self.scalar(self.route.signature.position(role)?)?;
        Some(self.dialect.handle(kind, self.load(address, self.dialect.handle_bytes(kind))))
    }

    /// An element of an array of handles, or at index 0 a handle that the call sets.
    #[inline(always)]
    pub fn handle_in(&self, role: Role, kind: HandleKind, index: usize) -> Option<Handle> {
        Some(self.dialect.handle(kind, self.element(role, index, self.dialect.handle_bytes(kind))?))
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
        let has_descriptors = self.route.compiler != Compiler::Unknown;
        has_descriptors.then(|| self.word_at(position)).filter(|&address| address != 0)
    }

    /// Where a buffer starts: every known descriptor begins with that address.
    #[inline(always)]
    pub fn base(&self, role: Role) -> Option<usize> {
        let position = self.route.signature.position(role)?;
        let described =
            self.descriptor(position).map(|address| self.load(address, WORD_BYTES) as usize);
        Some(described.unwrap_or_else(|| self.word_at(position)))
    }

    #[inline(always)]
    pub fn is_in_place(&self, role: Role) -> bool {
        let position = self.route.signature.position(role);
        position.is_some_and(|position| {
            self.starts_at(position, self.dialect.in_place) || self.may_describe_in_place(position)
        })
    }

    /// An unknown compiler may pass `MPI_IN_PLACE` in a descriptor, with junk for its count and
    /// datatype. Where a call has those, the kernel is asked for one word, which cannot fault.
    #[inline(always)]
    fn may_describe_in_place(&self, position: usize) -> bool {
        let (route, signature) = (self.route, &self.route.signature);
        if route.compiler != Compiler::Unknown || !route.symbol.binding.has_descriptors() {
            return false;
        }
        let has_own_datatype = self.has(Role::SendTypes)
            || signature.position(Role::SendType) != signature.position(Role::ReceiveType);
        has_own_datatype && {
            self.reads.inspect(|reads| reads.mark_unrepeatable());
            match word_through_kernel(self.word_at(position)) {
                Ok(word) => Some(word) == self.dialect.in_place,
                // Without an answer, leaving the count and datatype unread is the safe choice.
                Err(error) => error.raw_os_error() != Some(libc::EFAULT),
            }
        }
    }

    /// Whether the buffer that is argument `position` is this special address. A call with
    /// another ordinary buffer counts as having the same arguments.
    #[inline]
    pub fn starts_at(&self, position: usize, special: Option<usize>) -> bool {
        let Some(special) = special else { return false };
        let place = self.descriptor(position).unwrap_or(self.frame.place(position));
        let is_special = self.unnoted().load(place, WORD_BYTES) == special as u64;
        self.reads.inspect(|reads| reads.note_comparison(place, special as u64, is_special));
        is_special
    }

    /// For reads on which nothing depends, or that are noted in another way.
    #[inline(always)]
    pub fn unnoted(&self) -> Self {
        Self { reads: None, ..*self }
    }

    /// Reads 4 or 8 bytes of what the program passed.
    #[inline(always)]
    pub fn load(&self, address: usize, bytes: usize) -> u64 {
        // SAFETY: callers pass only addresses that the library itself reads or writes in this
        // call, so a bad one is the program's fault with or without us.
        let value = unsafe {
            match bytes {
                4 => (address as *const u32).read_unaligned().into(),
                _ => (address as *const u64).read_unaligned(),
            }
        };
        self.reads.inspect(|reads| reads.note(self.frame, address, bytes, value));
        value
    }

    /// Where a scalar input is: in the frame in C, and wherever the frame points in Fortran.
    #[inline(always)]
    fn scalar(&self, position: usize) -> Option<usize> {
        if self.is_fortran() {
            Some(self.word_at(position)).filter(|&address| address != 0)
        } else {
            Some(self.frame.place(position))
        }
    }

    #[inline(always)]
    fn element(&self, role: Role, index: usize, bytes: usize) -> Option<u64> {
        let array = self.word(role).filter(|&address| address != 0)?;
        Some(self.load(array + index * self.dialect.stride(bytes), bytes))
    }

    #[inline(always)]
    fn count_bytes(&self) -> usize {
        // A partitioned call's count is an MPI_Count, which most Fortran layers take as INTEGER.
        let is_wide = self.route.symbol.large_count
            || self.has(Role::Partitions)
                && match self.route.symbol.binding {
                    Binding::C => true,
                    Binding::F08 | Binding::F08ts => self.dialect.library.abi == Abi::Mpich,
                    Binding::Fortran | Binding::Fts => false,
                };
        if is_wide { 8 } else { 4 }
    }
}

#[cold]
fn word_through_kernel(address: usize) -> std::io::Result<usize> {
    let mut word = 0usize;
    let [to, from] = [&raw mut word as usize, address]
        .map(|start| libc::iovec { iov_base: start as *mut _, iov_len: WORD_BYTES });
    // SAFETY: the kernel checks the address that it reads, and writes only `word`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    if read < 0 { Err(std::io::Error::last_os_error()) } else { Ok(word) }
}

#[inline]
fn signed(value: u64, bytes: usize) -> i64 {
    if bytes == 4 { (value as i32).into() } else { value as i64 }
}
