//! For each symbol that has been called: where it forwards to, and how to read its arguments.

use crate::{
    mpi::{self, Dialect, Layer},
    sys::{
        self,
        frame::{Convention, Frame},
        generation, loader, outputs, state,
    },
};
use mpilens_bindings::{
    abi::Integers,
    descriptor::Compiler,
    operation::{Mode, Operation},
    ownership::Ownership,
    signature::{Role, Signature},
    symbol::{Binding, Number, Symbol},
    table::Returns,
    window::EpochCall,
};
use std::{
    ffi::CString,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering},
};

/// The exit status with which the loader ends a program that calls an undefined symbol.
const UNDEFINED_SYMBOL: i32 = 127;

static ROUTES: [AtomicPtr<Route>; Number::LIMIT] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; Number::LIMIT];

/// For each group of them, whether any has ever been set.
static IN_USE: [AtomicBool; Number::LIMIT / GROUP] = [const { AtomicBool::new(false) }; _];
const GROUP: usize = 32;

pub struct Route {
    pub number: Number,
    pub symbol: Symbol,
    pub signature: Signature,
    pub operation: Operation,
    pub mode: Mode,
    /// See [`Operation::may_complete`].
    pub may_complete: bool,
    pub epoch_call: Option<EpochCall>,
    /// With the position of the handle.
    pub ownership: Option<(Ownership, usize)>,
    /// `None` where arguments cannot be understood, and only counts and times are recorded.
    pub dialect: Option<Dialect>,
    /// Decides the layout of descriptors.
    pub compiler: Compiler,
    /// Request_get_status does, in C.
    pub takes_request_by_value: bool,
    pub target: usize,
    pub convention: Convention,
    pub error_code: ErrorCode,
    /// Its Fortran layer, if that had not been measured when the dialect was chosen.
    unmeasured: Option<&'static Layer>,
    /// The position of an index that the routine sets only if it finishes a request.
    stale_index: Option<u8>,
}

/// Where a call says whether it failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ErrorCode {
    Nowhere,
    Result,
    Argument(u8),
}

/// What a forwarded call gave back.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub result: usize,
    /// 0 for success.
    pub error: i32,
}

impl Route {
    /// `None` if no library defines the symbol.
    #[inline]
    pub fn of(number: Number) -> Option<&'static Self> {
        let place = ROUTES.get(number.0 as usize)?;
        // SAFETY: routes are never freed.
        unsafe { place.load(Ordering::Acquire).as_ref() }.or_else(|| {
            let route = Box::leak(Box::new(sys::keeping_errno(|| Self::resolve(number))?));
            IN_USE[number.0 as usize / GROUP].store(true, Ordering::Relaxed);
            place.store(route, Ordering::Release);
            Some(route)
        })
    }

    #[cold]
    fn resolve(number: Number) -> Option<Self> {
        let symbol = number.symbol();
        let target = loader::next_definition(&CString::new(&*symbol.name).ok()?)?;
        let Symbol { routine, binding, large_count, .. } = symbol;
        let library = mpi::library();
        let release = library.and_then(|library| library.release);
        let missing = release
            .filter(|_| matches!(binding, Binding::F08 | Binding::F08ts))
            .and_then(|release| release.missing_f08_parameter(routine.name));
        let signature = Signature::without(routine, binding, large_count, missing);
        let layer = binding.is_fortran().then(|| Layer::of(target));
        // The arguments of an unknown library are not read, so their width does not matter.
        let unmeasured = layer.filter(|layer| library.is_some() && layer.measured().is_none());
        let compiler = if binding.has_descriptors() {
            compiler_of(&symbol, target)
        } else {
            Compiler::Unknown
        };
        Some(Self {
            unmeasured,
            stale_index: release
                .filter(|release| {
                    binding == Binding::F08 && release.keeps_f08_outputs(routine.name)
                })
                .and_then(|_| Some(signature.position(Role::Index)? as u8)),
            number,
            operation: routine.operation(),
            mode: routine.mode(),
            may_complete: routine.operation().may_complete(routine.name),
            epoch_call: routine.epoch_call(),
            ownership: routine.ownership().and_then(|it| {
                Some((it, signature.parameters().iter().position(|its| its.name == it.parameter)?))
            }),
            dialect: library.and_then(|library| {
                let integers = layer.map_or(Integers::Narrow, |layer| layer.integers(library));
                Dialect::new(library, binding, integers)
            }),
            compiler,
            takes_request_by_value: binding == Binding::C
                && routine.name == "MPI_Request_get_status",
            target,
            convention: match routine.returns {
                Returns::Double => Convention::Double,
                _ if binding.has_descriptors() && compiler == Compiler::Unknown => {
                    Convention::LONGEST
                }
                _ => Convention::of_words(signature.words()),
            },
            error_code: match signature.position(Role::ErrorCode) {
                Some(position) => ErrorCode::Argument(position as u8),
                None if routine.returns == Returns::ErrorCode => ErrorCode::Result,
                None => ErrorCode::Nowhere,
            },
            signature,
            symbol,
        })
    }

    /// Forwards a call and takes no interest in it.
    #[inline(always)]
    pub fn pass(&self, frame: Frame) -> usize {
        // SAFETY: `target` is the next definition of the symbol that was called.
        unsafe { frame.forward(self.target, self.convention) }
    }

    /// Whether [`Self::call_as`] is all that its calls need, with the words that it declares.
    pub fn has_fixed_convention(&self) -> bool {
        self.convention != Convention::LONGEST
            && self.stale_index.is_none()
            && (self.unmeasured.is_none_or(|layer| layer.measured().is_some())
                || self.error_code == ErrorCode::Nowhere)
    }

    /// Forwards a call, and lends it an `ierror` where the program has left that out.
    #[inline(always)]
    pub fn call(&self, frame: Frame) -> Outcome {
        if let ErrorCode::Argument(position) = self.error_code
            && let Some(layer) = self.unmeasured.filter(|layer| layer.measured().is_none())
        {
            return self.call_and_measure(frame, position.into(), layer);
        }
        with_error_code(frame, self.error_code, || self.pass_for_outputs(frame))
    }

    /// As [`Self::call`], for a caller that knows the route's own `convention` and `error_code`.
    #[inline(always)]
    pub fn call_as(&self, frame: Frame, convention: Convention, error_code: ErrorCode) -> Outcome {
        // SAFETY: `target` is the next definition of the symbol that was called.
        with_error_code(
            frame,
            error_code,
            #[inline(always)]
            || unsafe { frame.forward(self.target, convention) },
        )
    }

    #[inline(always)]
    fn pass_for_outputs(&self, frame: Frame) -> usize {
        match self.stale_index {
            None => self.pass(frame),
            Some(position) => self.pass_for_index(frame, position.into()),
        }
    }

    #[cold]
    fn pass_for_index(&self, frame: Frame, position: usize) -> usize {
        outputs::with_true_index(frame, position, || self.pass(frame))
    }

    #[cold]
    fn call_and_measure(&self, frame: Frame, ierror: usize, layer: &Layer) -> Outcome {
        let (result, stored) = outputs::watch(frame, ierror, || self.pass_for_outputs(frame));
        let Some(stored) = stored else { return Outcome { result, error: 0 } };
        layer.set_measured(stored.integers);
        let was_wrong = self.dialect.as_ref().is_some_and(|it| it.integers != stored.integers);
        // A forked child must take no lock.
        if was_wrong && !state::is_disabled() {
            // As when the layer is unloaded: every route and stack is learnt again.
            forget(|route| route.unmeasured.is_some());
            generation::change_code();
        }
        // Its calls may now take a faster form.
        generation::advance();
        Outcome { result, error: stored.value }
    }
}

#[inline(always)]
fn with_error_code(frame: Frame, place: ErrorCode, forward: impl FnOnce() -> usize) -> Outcome {
    // Wide enough for a library whose Fortran integers have 8 bytes.
    let mut lent = 0u64;
    let mut code = std::ptr::null();
    if let ErrorCode::Argument(position) = place {
        if frame.word(position.into()) == 0 {
            frame.set_word(position.into(), &raw mut lent as usize);
        }
        code = frame.word(position.into()) as *const i32;
    }
    let result = forward();
    let error = match place {
        ErrorCode::Nowhere => 0,
        ErrorCode::Result => result as i32,
        // SAFETY: the library has just stored the code there.
        ErrorCode::Argument(_) => unsafe { code.read_unaligned() },
    };
    Outcome { result, error }
}

/// A tool that is chained after us may be written in C, so the library's own twin decides.
fn compiler_of(symbol: &Symbol, target: usize) -> Compiler {
    let twin = ["pmpir", "pmpi"].into_iter().find_map(|prefix| {
        loader::first_definition(&CString::new(symbol.name.replacen("mpi", prefix, 1)).ok()?)
    });
    loader::compiler_of(twin.unwrap_or(target))
}

/// Forgets the routes into code that is no longer loaded. Returns whether there were any.
pub fn forget_unloaded(is_unloaded: impl Fn(usize) -> bool) -> bool {
    forget(|route| is_unloaded(route.target))
}

fn forget(is_stale: impl Fn(&Route) -> bool) -> bool {
    let mut any_was_stale = false;
    let groups =
        ROUTES.chunks(GROUP).zip(&IN_USE).filter(|(_, is_used)| is_used.load(Ordering::Relaxed));
    for place in groups.flat_map(|(places, _)| places) {
        // SAFETY: routes are never freed.
        let route = unsafe { place.load(Ordering::Acquire).as_ref() };
        if route.is_some_and(&is_stale) {
            place.store(std::ptr::null_mut(), Ordering::Release);
            any_was_stale = true;
        }
    }
    any_was_stale
}

/// Answers a call that no library defines, as if the shim had not been loaded.
#[cold]
pub fn undefined(number: Number, frame: Frame) -> usize {
    let symbol = number.symbol();
    if !matches!(symbol.routine.name, "MPI_Initialized" | "MPI_Finalized") {
        sys::warn(format_args!(
            "undefined symbol: {}. No loaded library defines it; `mpilens doctor PROGRAM` says why",
            symbol.name
        ));
        // SAFETY: always safe.
        unsafe { libc::_exit(UNDEFINED_SYMBOL) }
    }
    // The flag, and in Fortran `ierror`.
    for position in 0..1 + usize::from(symbol.binding.is_fortran()) {
        // SAFETY: both are the program's own integers, where present.
        if let Some(integer) = unsafe { (frame.word(position) as *mut i32).as_mut() } {
            *integer = 0;
        }
    }
    0
}
