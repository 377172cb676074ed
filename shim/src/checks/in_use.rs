//! `buffer-in-use` and `overlapping-receives`: compares a call's buffers with each other, and with
//! those of the open operations.

use super::{ThreadState, extent::Extent};
use crate::{
    decode::{Decoder, Description, form::Form},
    mpi::requests::{self, Access, Claim, Claimed},
    trace::{Recorder, findings},
};
use mpilens_bindings::{
    abi::Abi,
    operation::{Mode, Operation},
    signature::Role,
};
use mpilens_format::{BufferId, Fact, Name, SiteId};
use std::mem::ManuallyDrop;

#[derive(Clone, Copy)]
struct Checker<'a> {
    recorder: &'a Recorder,
    site: SiteId,
    abi: Abi,
    thread: &'a ThreadState,
}

/// Before a call. Gives the memory that it claims until it is complete.
#[inline(always)]
pub fn check_in_use<F: Form>(
    decoder: &Decoder<F>,
    description: &Description,
    thread: &ThreadState,
) -> Claimed {
    let (arguments, mode) = (&decoder.arguments, decoder.arguments.mode());
    // The program fills and reads the partitions of such a buffer while it is open.
    if arguments.has(Role::Partitions) {
        return [None, None];
    }
    // A blocking call claims nothing, since the program may leave it by a jump.
    let claims = mode != Mode::Blocking || matches!(arguments.operation(), Operation::OneSided(_));
    let fills = if description.awaits_peer() { Access::Receive } else { Access::Write };
    let Description { send, receive, .. } = *description;
    // In place, one argument is both read and filled.
    let send =
        send.filter(|send| receive.is_none_or(|it| it.buffer.position != send.buffer.position));
    let has_both = send.is_some() && receive.is_some();
    let read = match send {
        Some(side) if claims || has_both || requests::any_forbids(Access::Read) => {
            Extent::of(arguments, side).map(|extent| (extent, side.buffer.id))
        }
        _ => None,
    };
    let filled = match receive {
        Some(side) if claims || has_both || requests::any_forbids(fills) => {
            Extent::of(arguments, side).map(|extent| (extent, side.buffer.id))
        }
        _ => None,
    };
    let (recorder, site, abi) = (decoder.recorder, decoder.site.id, arguments.dialect.library.abi);
    let checker = Checker { recorder, site, abi, thread };
    if let Some(((read, _), (filled, buffer))) = read.zip(filled)
        && read.start < filled.end
        && filled.start < read.end
    {
        checker.compare_own(read, filled, buffer);
    }
    // Dropping it on a panic would keep it out of registers.
    let read = ManuallyDrop::new(checker.check(read, Access::Read, mode, claims));
    let filled = checker.check(filled, fills, mode, claims);
    [ManuallyDrop::into_inner(read), filled]
}

impl Checker<'_> {
    #[inline(always)]
    fn check(
        self,
        buffer: Option<(Extent, BufferId)>,
        access: Access,
        mode: Mode,
        claims: bool,
    ) -> Option<Claim> {
        let (extent, buffer) = buffer?;
        // A persistent request is checked at each start.
        if mode != Mode::Persistent && requests::may_forbid(access, extent.start, extent.end) {
            self.compare_with_open(extent, access, buffer);
        }
        if claims { self.claim(extent, access) } else { None }
    }

    #[inline(always)]
    fn claim(self, extent: Extent, access: Access) -> Option<Claim> {
        extent.claim((self.site, access), self.abi, self.thread)
    }

    #[cold]
    #[inline(never)]
    fn compare_with_open(self, extent: Extent, access: Access, buffer: BufferId) -> Option<()> {
        let claim = self.claim(extent, access)?;
        let earlier = requests::lock().buffers.forbidding(&claim)?;
        report_in_use(self.recorder, &claim, buffer, earlier);
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn compare_own(self, read: Extent, filled: Extent, buffer: BufferId) -> Option<()> {
        if self.claim(read, Access::Read)?.overlaps(&self.claim(filled, Access::Write)?) {
            let finding = super::error_in(Name::BufferInUse, buffer);
            findings::raise(self.recorder, self.site, finding, Vec::new);
        }
        Some(())
    }
}

#[cold]
pub fn report_in_use(
    recorder: &Recorder,
    claim: &Claim,
    buffer: BufferId,
    (earlier, earlier_access): (SiteId, Access),
) {
    let are_receives = [claim.access, earlier_access] == [Access::Receive; 2];
    let name = if are_receives { Name::OverlappingReceives } else { Name::BufferInUse };
    let fills = |access| Fact::Number((access != Access::Read).into());
    findings::raise(recorder, claim.site, super::error_in(name, buffer), || {
        vec![
            ("earlier", Fact::Site(earlier)),
            ("fills", fills(claim.access)),
            ("earlier_fills", fills(earlier_access)),
        ]
    });
}
