//! The size and extent of each datatype in use.

use super::{Handle, HandleKind, Library, Unseen, library::text_from, pmpi};
use crate::process::{epoch, memory};
use mpilens_bindings::abi::{Abi, MPICH_DATATYPES};
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

const KIND: HandleKind = HandleKind::Datatype;

/// By C handle. A handle that is here is valid.
static KNOWN: RwLock<FxHashMap<usize, Datatype>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datatype {
    /// The C handle, about which the library may be asked during the call that passed it.
    pub handle: usize,
    /// The bytes of data, without gaps.
    pub size: u64,
    pub lower_bound: i64,
    pub extent: i64,
    pub true_lower_bound: i64,
    pub true_extent: i64,
    /// Such as `MPI_REAL8`, for the predefined datatypes that are known from the start.
    pub name: Option<&'static str>,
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
        // SAFETY: the library has just given out the handle.
        let name =
            text_from(|text, length| unsafe { pmpi!(ok Type_get_name(handle, text, length)) });
        let name = name.filter(|name| name.starts_with("MPI_")).map(|name| &*name.leak());
        if let Some(datatype) = name.and_then(|_| ask(handle)) {
            KNOWN.write().insert(handle, Datatype { name, ..datatype });
        }
    }
}

/// The MPICH ABI writes a basic datatype's size into its handle.
fn basic_in_mpich(handle: usize) -> Option<Datatype> {
    let [_, size @ 1..=255, 0, 0x4c] = (handle as u32).to_le_bytes() else { return None };
    let name =
        MPICH_DATATYPES.iter().find(|(known, _)| *known as usize == handle).map(|&(_, name)| name);
    let extent = size.into();
    Some(Datatype {
        handle,
        size: size.into(),
        lower_bound: 0,
        extent,
        true_lower_bound: 0,
        true_extent: extent,
        name,
    })
}

pub fn find(library: &Library, handle: Handle, unseen: Unseen) -> Option<Datatype> {
    let handle = handle.to_c(KIND);
    let basic = basic_in_mpich(handle).filter(|_| library.abi == Abi::Mpich);
    let known = basic.or_else(|| KNOWN.read().get(&handle).copied());
    // A call may succeed with a null datatype, as where its count is 0.
    if known.is_some() || unseen == Unseen::Leave || handle == 0 || handle == library.datatype_null
    {
        return known;
    }
    let datatype = ask(handle)?;
    memory::roomy(&mut KNOWN.write())?.insert(handle, datatype);
    Some(datatype)
}

/// Learns a datatype that a call has just committed or made.
pub fn commit(library: &Library, handle: Handle) {
    // A library may give the null datatype for a precision that it lacks.
    let valid = Some(handle.to_c(KIND)).filter(|&it| it != 0 && it != library.datatype_null);
    let Some(datatype) = valid.and_then(ask) else { return };
    let mut known = KNOWN.write();
    match known.get(&datatype.handle) {
        Some(old) if *old == (Datatype { name: old.name, ..datatype }) => return,
        // The handle's last owner was freed where we could not see it.
        Some(_) => epoch::advance(),
        None => {}
    }
    memory::roomy(&mut known).map(|known| known.insert(datatype.handle, datatype));
}

/// Call this before the handle is freed: afterwards another thread may already have it.
pub fn forget(handle: Handle) {
    let handle = handle.to_c(KIND);
    if KNOWN.write().remove(&handle).is_some() {
        epoch::advance();
    }
}

pub fn ask(handle: usize) -> Option<Datatype> {
    let [mut size, mut lower_bound, mut extent, mut true_lower_bound, mut true_extent] = [0i64; 5];
    // SAFETY: callers pass only valid handles.
    unsafe {
        pmpi!(ok Type_size_x(handle, &raw mut size))?;
        pmpi!(ok Type_get_extent(handle, &raw mut lower_bound, &raw mut extent))?;
        pmpi!(ok Type_get_true_extent(handle, &raw mut true_lower_bound, &raw mut true_extent))?;
    }
    let size = size.try_into().ok()?;
    Some(Datatype { handle, size, lower_bound, extent, true_lower_bound, true_extent, name: None })
}
