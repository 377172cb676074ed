//! Where a procedure's stack frame ends, from the unwind tables.

use addr2line::gimli::{
    AArch64, BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, UnwindContext,
    UnwindSection, X86_64,
};
use object::{Architecture, Object, ObjectSection};

/// The canonical frame address, as a distance from a register. The frame lies below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameAddress {
    AboveStackPointer(i64),
    AboveFramePointer(i64),
}

pub(super) fn at(code: &object::File, address: u64) -> Option<FrameAddress> {
    let (rules, index) =
        (code.section_by_name(".eh_frame")?, code.section_by_name(".eh_frame_hdr")?);
    let bases = BaseAddresses::default().set_eh_frame(rules.address());
    let bases = bases.set_eh_frame_hdr(index.address());
    let rules = EhFrame::new(rules.data().ok()?, LittleEndian);
    let index = EhFrameHdr::new(index.data().ok()?, LittleEndian).parse(&bases, 8).ok()?;
    let mut context = UnwindContext::new();
    let (table, entry) = (index.table()?, EhFrame::cie_from_offset);
    let row = table.unwind_info_for_address(&rules, &bases, &mut context, address, entry).ok()?;
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    match (code.architecture(), register) {
        (Architecture::X86_64, X86_64::RSP) | (Architecture::Aarch64, AArch64::SP) => {
            Some(FrameAddress::AboveStackPointer(offset))
        }
        (Architecture::X86_64, X86_64::RBP) | (Architecture::Aarch64, AArch64::X29) => {
            Some(FrameAddress::AboveFramePointer(offset))
        }
        _ => None,
    }
}
