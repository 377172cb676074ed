//! The size, extent and signature of each datatype in use.

use super::{
    Handle, HandleKind, Library, Unseen, layouts, library::text_from, pmpi, registry::Registry,
    signatures,
};
use crate::{sys::lock::CallLock, trace::Hint};
use mpilens_bindings::{
    abi::{Abi, MPICH_DATATYPES, Operator, STANDARD_DATATYPES},
    descriptor::{
        ElementType::{self, Complex, Integer, Logical, Real},
        Shape,
    },
};
use mpilens_format::{Family, Layout, LayoutId, SignatureId};
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

const KIND: HandleKind = HandleKind::Datatype;
const NOT_ASKED: SignatureId = SignatureId::MAX;

/// A handle that is here is valid.
static KNOWN: Registry<Datatype> = Registry::new();
static LAST_SERIAL: CallLock<u64> = CallLock::new(0);

#[derive(Debug)]
pub struct Datatype {
    /// The C handle, about which the library may be asked during the call that passed it.
    pub handle: usize,
    /// No other datatype has had it.
    pub serial: u64,
    /// The bytes of data, without gaps.
    pub size: u64,
    pub extent: i64,
    pub true_lower_bound: i64,
    pub true_extent: i64,
    /// Such as `MPI_REAL8`, for the predefined datatypes that are known from the start.
    pub name: Option<&'static str>,
    /// What those are made of.
    pub number: Option<Number>,
    /// Whether consecutive items leave no byte out.
    pub is_dense: bool,
    signature: AtomicU32,
    family: AtomicU8,
    layout: AtomicU32,
    /// A bit for each operator that the check of arguments has let pass with it.
    operators: AtomicU32,
}

/// The numbers of which an element is made. A complex number is two reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub kind: ElementType,
    pub bytes: u8,
}

impl Number {
    /// `None` for what programs also use as raw storage: characters, bytes and derived types.
    fn of(kind: ElementType, bytes: u64) -> Option<Self> {
        let bytes = u8::try_from(bytes).ok()?;
        match kind {
            Complex => Some(Self { kind: Real, bytes: bytes / 2 }),
            Integer | Logical | Real if bytes > 1 => Some(Self { kind, bytes }),
            _ => None,
        }
    }

    pub fn of_elements(shape: &Shape) -> Option<Self> {
        Self::of(shape.element_type, shape.element_bytes).filter(|_| shape.allocated)
    }

    fn of_named(name: &str, size: u64) -> Option<Self> {
        let name = name.strip_prefix("MPI_")?;
        let (name, parts) = name.strip_prefix('2').map_or((name, 1), |single| (single, 2));
        let kind = match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "REAL" | "DOUBLE_PRECISION" | "FLOAT" | "DOUBLE" => Real,
            "COMPLEX" | "DOUBLE_COMPLEX" | "C_FLOAT_COMPLEX" | "C_DOUBLE_COMPLEX" => Complex,
            "INTEGER" | "INT" | "SHORT" | "LONG" | "LONG_LONG_INT" | "UNSIGNED"
            | "UNSIGNED_LONG" | "INT32_T" | "INT64_T" | "AINT" | "OFFSET" | "COUNT" => Integer,
            "LOGICAL" => Logical,
            _ => return None,
        };
        Self::of(kind, size / parts)
    }
}

impl Datatype {
    fn new(handle: usize, size: u64, [extent, true_lower_bound, true_extent]: [i64; 3]) -> Self {
        let serial = &mut *LAST_SERIAL.lock();
        *serial += 1;
        Self {
            handle,
            serial: *serial,
            size,
            extent,
            true_lower_bound,
            true_extent,
            name: None,
            number: None,
            is_dense: true_lower_bound == 0 && [extent, true_extent] == [size as i64; 2],
            signature: AtomicU32::new(NOT_ASKED),
            family: AtomicU8::new(Family::ANY.0),
            layout: AtomicU32::new(NOT_ASKED),
            operators: AtomicU32::new(0),
        }
    }

    fn named(self, name: Option<&'static str>) -> Self {
        Self { name, number: name.and_then(|name| Number::of_named(name, self.size)), ..self }
    }

    pub fn bounds(&self) -> (u64, [i64; 3]) {
        (self.size, [self.extent, self.true_lower_bound, self.true_extent])
    }

    /// The offset just beyond the last byte of `count` items.
    pub fn reach(&self, count: u64) -> Option<u64> {
        let travel = i128::from(count.checked_sub(1)?) * i128::from(self.extent.max(0));
        let end = travel + i128::from(self.true_lower_bound) + i128::from(self.true_extent);
        u64::try_from(end.min(u64::MAX.into())).ok()
    }

    pub fn pass_operator(&self, operator: Operator) {
        self.operators.fetch_or(1 << operator as u32, Relaxed);
    }

    /// `operator` is the number of an [`Operator`].
    #[inline(always)]
    pub fn has_passed_operator(&self, operator: u32) -> bool {
        self.operators.load(Relaxed).wrapping_shr(operator) & 1 != 0
    }

    /// 0 if it is unknown. Only during a call that was given this datatype.
    #[inline(always)]
    pub fn signature(&self, library: &Library) -> SignatureId {
        match self.signature.load(Relaxed) {
            NOT_ASKED => self.ask_signature(library),
            known => known,
        }
    }

    /// [`Family::ANY`] until its signature has been asked for.
    #[inline(always)]
    pub fn family(&self) -> Family {
        Family(self.family.load(Relaxed))
    }

    /// Which bytes an item touches, if that is known.
    pub fn layout(&self, library: &Library) -> Option<LayoutId> {
        if self.is_dense {
            return Some(Layout::DENSE);
        }
        if self.layout.load(Relaxed) == NOT_ASKED {
            self.layout.store(layouts::of(library.abi, self).unwrap_or(0), Relaxed);
        }
        Some(self.layout.load(Relaxed)).filter(|&id| id != 0)
    }

    #[cold]
    fn ask_signature(&self, library: &Library) -> SignatureId {
        let signature = signatures::of(library, self.handle);
        self.family.store(crate::trace::signatures::family(signature).0, Relaxed);
        self.signature.store(signature, Relaxed);
        signature
    }
}

/// Learns the predefined datatypes, so that calls which use them can be checked beforehand.
pub fn learn_predefined(library: &Library) {
    if library.abi != Abi::OpenMpi {
        return;
    }
    // SAFETY: Open MPI gives a null pointer past its last datatype.
    let handles = (0..1024)
        .map_while(|index| unsafe { pmpi!(Type_f2c(index)) }.filter(|&handle| handle != 0));
    for handle in handles.filter(|&handle| handle != library.datatype_null) {
        if let Some((name, datatype)) = name_of(handle).and_then(|it| Some((it, ask(handle)?))) {
            KNOWN.insert(Handle::of_c(KIND, handle), datatype.named(Some(name.leak())));
        }
    }
}

/// The name of a valid datatype, if it is one of the standard's.
pub fn name_of(handle: usize) -> Option<String> {
    // SAFETY: by this function's contract.
    let name = text_from(|text, length| unsafe { pmpi!(ok Type_get_name(handle, text, length)) });
    name.filter(|name| name.starts_with("MPI_"))
}

/// The MPICH ABI writes a basic datatype's size into its handle.
fn basic_in_mpich(handle: usize) -> Option<Datatype> {
    let [_, size @ 1..=255, 0, 0x4c] = (handle as u32).to_le_bytes() else { return None };
    let name = MPICH_DATATYPES.iter().find(|(known, _)| *known as usize == handle).map(|it| it.1);
    Some(Datatype::new(handle, size.into(), [size.into(), 0, size.into()]).named(name))
}

pub fn find(library: &Library, handle: Handle, unseen: Unseen) -> Option<&'static Datatype> {
    find_near(library, (handle, &Hint::default()), unseen, || ())
}

/// Calls `changed` if the hint was last used for another datatype, or for none.
#[inline(always)]
pub fn find_near(
    library: &Library,
    (handle, hint): (Handle, &Hint),
    unseen: Unseen,
    changed: impl FnOnce(),
) -> Option<&'static Datatype> {
    KNOWN
        .get_or_miss(handle, KIND, hint, changed)
        .or_else(|| learn(library, handle.to_c(KIND), unseen))
}

/// The predefined datatype with this C handle, if it is one that is known by name.
pub fn find_named(library: &Library, handle: usize) -> Option<&'static Datatype> {
    find(library, Handle::of_c(KIND, handle), Unseen::Leave).filter(|known| known.name.is_some())
}

#[cold]
fn learn(library: &Library, handle: usize, unseen: Unseen) -> Option<&'static Datatype> {
    let basic = (library.abi == Abi::Mpich).then(|| basic_in_mpich(handle)).flatten();
    // A call may succeed with a null datatype, as where its count is 0. And MPICH 4.3 reports
    // success for any call once the program's error handler has returned.
    let may_ask = unseen == Unseen::Ask && library.abi.may_be_handle(handle, library.datatype_null);
    let mut standard = STANDARD_DATATYPES.iter().filter(|_| library.abi == Abi::Standard);
    let name = standard.find(|it| it.0 as usize == handle).map(|it| it.1);
    let asked = || ask(handle).map(|it| if name.is_some() { it.named(name) } else { it });
    let datatype = basic.or_else(|| may_ask.then(asked)?)?;
    KNOWN.insert_unless(Handle::of_c(KIND, handle), datatype, |_, _| true)
}

/// Learns a datatype that a call has just committed or made.
pub fn commit(library: &Library, handle: Handle) {
    // A library may give the null datatype for a precision that it lacks.
    let valid =
        Some(handle.to_c(KIND)).filter(|&it| library.abi.may_be_handle(it, library.datatype_null));
    let Some(new) = valid.and_then(ask) else { return };
    // The handle's last owner may have been freed where we could not see it.
    KNOWN.insert_unless(Handle::of_c(KIND, new.handle), new, |old, new| {
        old.bounds() == new.bounds()
    });
}

/// Takes the C handle. Returns whether it was known, and not as a predefined one.
pub fn forget(handle: Handle) -> bool {
    KNOWN.remove_if(handle, |known| known.name.is_none())
}

pub fn ask(handle: usize) -> Option<Datatype> {
    let [mut size, mut lower_bound, mut extent, mut true_lower_bound, mut true_extent] = [0i64; 5];
    // SAFETY: callers pass only valid handles.
    unsafe {
        pmpi!(ok Type_size_x(handle, &raw mut size))?;
        pmpi!(ok Type_get_extent(handle, &raw mut lower_bound, &raw mut extent))?;
        pmpi!(ok Type_get_true_extent(handle, &raw mut true_lower_bound, &raw mut true_extent))?;
    }
    Some(Datatype::new(handle, size.try_into().ok()?, [extent, true_lower_bound, true_extent]))
}
