//! Finds the rule for a return address in its object's `.eh_frame`, and remembers it.

use super::machine;
use super::rule::{Row, Rule};
use crate::sys::loader::{self, Image};
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, NativeEndian, UnwindContext, UnwindSection};
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What is known of the code at a return address.
#[derive(Clone, Copy)]
pub struct Code {
    pub rule: Rule,
    pub is_c_library: bool,
}

/// Bounds the cache's memory to a few megabytes.
const MAX_KNOWN: usize = 28_000;

static KNOWN: RwLock<FxHashMap<usize, Code>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// To be called after `dlclose`, since other code may come to lie at the same addresses.
pub fn forget_rules(is_unloaded: impl Fn(usize) -> bool) {
    KNOWN.write().retain(|&address, _| !is_unloaded(address.wrapping_sub(1)));
}

pub fn code_at(return_address: usize) -> Code {
    if let Some(&code) = KNOWN.read().get(&return_address) {
        return code;
    }
    // A call that never returns may be the last instruction of its function.
    let call = return_address.wrapping_sub(1);
    let found = loader::with_image_at(call, |image| {
        let is_c_library = image.is_named(&["libc.so", "libpthread.so"]);
        Some(Code { rule: read_rule(image, call).unwrap_or(Rule::Unknown), is_c_library })
    });
    let Some(code) = found else { return Code { rule: Rule::Unknown, is_c_library: false } };
    let mut known = KNOWN.write();
    if known.len() >= MAX_KNOWN {
        known.clear();
    }
    known.insert(return_address, code);
    code
}

fn read_rule(image: &Image, call: usize) -> Option<Rule> {
    let index_address = image.segments(libc::PT_GNU_EH_FRAME).next()?.start;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_address as u64);
    let index = EhFrameHdr::new(image.table_at(index_address), NativeEndian);
    let index = index.parse(&bases, size_of::<usize>() as u8).ok()?;

    let section_address = index.eh_frame_ptr().direct().ok()?;
    let bases = bases.set_eh_frame(section_address);
    let mut section = EhFrame::new(image.table_at(section_address as usize), NativeEndian);
    section.set_vendor(machine::VENDOR);

    let (call, table) = (call as u64, index.table()?);
    let function = table.fde_for_address(&section, &bases, call, EhFrame::cie_from_offset).ok()?;
    if function.is_signal_trampoline() {
        return None;
    }
    let mut context = UnwindContext::new_in();
    Row {
        rules: function.unwind_info_for_address(&section, &bases, &mut context, call).ok()?,
        section: &section,
        encoding: function.cie().encoding(),
        return_register: function.cie().return_address_register(),
    }
    .simplify()
}
