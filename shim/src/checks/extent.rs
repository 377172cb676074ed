//! Where in memory one buffer of a call lies: first its bounds, and on demand its exact bytes.

use super::{ThreadState, datatype};
use crate::{
    decode::{Arguments, Array, Side, form::Form},
    mpi::{
        datatypes::Datatype,
        footprint::Footprint,
        requests::{Access, Claim},
    },
    sys::cold_path,
};
use mpilens_bindings::{abi::Abi, signature::Role};
use mpilens_format::SiteId;
use std::{cell::RefCell, sync::Arc};

const CACHED_FOOTPRINTS: usize = 64;

#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub start: i64,
    pub end: i64,
    /// `None` where it has every byte between them.
    gaps: Option<Gaps<'a>>,
}

#[derive(Clone, Copy)]
struct Gaps<'a> {
    address: usize,
    section: Option<&'a Array>,
    datatype: &'a Datatype,
    items: u64,
}

impl<'a> Extent<'a> {
    /// `None` where nothing moves, or where only some of the buffer's blocks do.
    #[inline(always)]
    pub fn of<F: Form>(arguments: &Arguments<F>, side: Side<'a>) -> Option<Self> {
        let datatype = side.datatype.filter(|_| side.bytes > 0)?;
        let mut address = super::address(arguments, &side)?;
        let section = side.buffer.array.filter(|array| !array.is_contiguous);
        let items = match side.count {
            Some(count) => count.checked_mul(side.blocks.into())?,
            None => {
                let (first, items) = adjacent_blocks(arguments.general(), side.role, side.blocks)?;
                let offset = first.checked_mul(datatype.extent).filter(|_| section.is_none())?;
                address = address.checked_add_signed(offset as isize)?;
                items
            }
        };
        // In the routines that the other forms serve, a buffer of one block moves whole.
        let may_move_part = F::IS_GENERAL || side.blocks != 1;
        if may_move_part && items.checked_mul(datatype.size) != Some(side.bytes) {
            return None;
        }
        if section.is_none() && datatype.is_dense {
            let (start, end) = Footprint::block(side.bytes)?.bounds(address);
            return Some(Self { start, end, gaps: None });
        }
        cold_path();
        let (low, high) = match section {
            Some(section) => section.gapped_bounds?,
            None => {
                let travel = i64::try_from(items - 1).ok()?.checked_mul(datatype.extent)?;
                let low = datatype.true_lower_bound;
                (
                    low.checked_add(travel.min(0))?,
                    (low + datatype.true_extent).checked_add(travel.max(0))?,
                )
            }
        };
        let (base, _) = Footprint::block(1)?.bounds(address);
        let gaps = Some(Gaps { address, section, datatype, items });
        Some(Self { start: base.wrapping_add(low), end: base.wrapping_add(high), gaps })
    }

    /// `None` for an irregular datatype with gaps, whose bytes are not known.
    #[inline(always)]
    pub fn claim(
        self,
        (site, access): (SiteId, Access),
        abi: Abi,
        thread: &ThreadState,
    ) -> Option<Claim> {
        let Self { start, end, gaps } = self;
        let Some(Gaps { address, section, datatype, items }) = gaps else {
            return Some(Claim { site, access, start, end, gapped: None });
        };
        let footprint = thread.footprints.find(abi, section, datatype, items)?;
        let (start, end) = footprint.bounds(address);
        Some(Claim { site, access, start, end, gapped: Some(footprint) })
    }
}

/// The first item of a v form's blocks and their number of items, if they follow each other.
#[inline(never)]
fn adjacent_blocks(arguments: Arguments, buffer: Role, blocks: u32) -> Option<(i64, u64)> {
    let (counts, displacements) = super::lists_of(buffer);
    let (mut first, mut items) = (None, 0i64);
    for block in 0..blocks as usize {
        let count @ 1.. = arguments.count_in(counts, block)? else { continue };
        let displacement = arguments.count_in(displacements, block)?;
        if first.get_or_insert(displacement).checked_add(items) != Some(displacement) {
            return None;
        }
        items = items.checked_add(count)?;
    }
    Some((first?, items as u64))
}

/// The serial numbers of a section and a datatype, a count, and their footprint.
type Cached = ([u64; 3], Option<Arc<Footprint>>);

pub struct FootprintCache(RefCell<[Cached; CACHED_FOOTPRINTS]>);

impl Default for FootprintCache {
    fn default() -> Self {
        Self(RefCell::new([const { ([0; 3], None) }; _]))
    }
}

impl FootprintCache {
    #[inline(never)]
    fn find(
        &self,
        abi: Abi,
        section: Option<&Array>,
        datatype: &Datatype,
        count: u64,
    ) -> Option<Arc<Footprint>> {
        let key = [section.map_or(0, |section| section.serial), datatype.serial, count];
        let cached = &mut self.0.borrow_mut()[(key[0] + key[1]) as usize % CACHED_FOOTPRINTS];
        if cached.0 != key {
            let footprint = match section.and_then(|section| section.shape.as_ref()) {
                Some(_) if !datatype.is_dense => None,
                Some(shape) => Footprint::of_section(shape, count.saturating_mul(datatype.size)),
                None => datatype::footprint(abi, datatype, count),
            };
            *cached = (key, footprint.map(Arc::new));
        }
        cached.1.clone()
    }
}
