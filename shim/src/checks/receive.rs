//! `overlapping-receives`: holds a point-to-point receive against those that are open.

use super::{ThreadState, datatype};
use crate::{
    decode::{Array, Decoder, Side, form::Form},
    mpi::{
        datatypes::Datatype,
        footprint::Footprint,
        requests::{self, Claim},
    },
    trace::{Recorder, findings},
};
use mpilens_bindings::{abi::Abi, operation::Mode};
use mpilens_format::{BufferId, Fact, Name, SiteId};
use std::{cell::RefCell, mem::ManuallyDrop, sync::Arc};

const CACHED_FOOTPRINTS: usize = 64;

/// Before a receive from a real peer. Gives the memory that it claims while its request is open.
#[inline(always)]
pub fn check_receive<F: Form>(
    decoder: &Decoder<F>,
    side: Side,
    thread: &ThreadState,
) -> Option<Claim> {
    let mode = decoder.arguments.mode();
    if mode == Mode::Blocking && requests::lock().buffers.is_empty() {
        return None;
    }
    // Dropping it on a panic would keep it out of registers.
    let claim = ManuallyDrop::new(claim(decoder, side, thread)?);
    // A persistent receive is checked at each start.
    if mode != Mode::Persistent {
        let earlier = requests::lock().buffers.overlapped_by(&claim);
        if let Some(earlier) = earlier {
            report_overlap(decoder.recorder, claim.site, side.buffer.id, earlier);
        }
    }
    // A blocking one claims nothing, since the program may leave it by a jump.
    Some(ManuallyDrop::into_inner(claim)).filter(|_| mode != Mode::Blocking)
}

#[cold]
pub fn report_overlap(recorder: &Recorder, site: SiteId, buffer: BufferId, earlier: SiteId) {
    let finding = super::error_in(Name::OverlappingReceives, buffer);
    findings::raise(recorder, site, finding, || vec![("earlier", Fact::Site(earlier))]);
}

#[inline(always)]
fn claim<F: Form>(decoder: &Decoder<F>, side: Side, thread: &ThreadState) -> Option<Claim> {
    let (site, datatype) = (decoder.site.id, side.datatype.filter(|_| side.bytes > 0)?);
    let address = super::address(&decoder.arguments, &side)?;
    let section = side.buffer.array.filter(|array| !array.is_contiguous);
    if section.is_none() && datatype.is_dense {
        let (start, end) = Footprint::block(side.bytes)?.bounds(address);
        return Some(Claim { site, start, end, gapped: None });
    }
    let abi = decoder.arguments.dialect.library.abi;
    let footprint = thread.footprints.find(abi, section, datatype, side.count?)?;
    let (start, end) = footprint.bounds(address);
    Some(Claim { site, start, end, gapped: Some(footprint) })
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
