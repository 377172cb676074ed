//! `send-buffer-changed`: takes a checksum of a send's data at its posting, and again at its end.
//!
//! The kernel does the reading, so memory that the processor cannot read is never touched.

use crate::{
    mpi::{
        footprint::Footprint,
        requests::{Claim, Request, Watched},
    },
    sys::{memory, settings},
    trace::{Recorder, Site, findings},
};
use mpilens_format::{BufferId, Fact, Name, SiteId};

/// Without `--check-buffers`: how many calls per site are watched, and how much of each send.
const WATCHED_CALLS: u8 = 8;
const WATCHED_BYTES: u64 = 1 << 20;
const WATCHED_BLOCKS: usize = 1 << 10;

/// What one system call reads.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_BLOCKS: usize = libc::UIO_MAXIOV as usize;

/// Whether the site's next call would be watched by default.
#[inline(always)]
pub fn is_new_sender(site: &Site) -> bool {
    site.watched_calls.get() < WATCHED_CALLS
}

/// Counts a call that posts sends, and says whether to watch them.
pub fn take_turn(site: &Site) -> bool {
    let is_new = is_new_sender(site);
    site.watched_calls.set(site.watched_calls.get() + u8::from(is_new));
    is_new || settings::get().check_buffers
}

/// `None` where the data cannot be read.
pub fn watch(claim: &Claim) -> Option<Watched> {
    Some(Watched { checksum: checksum(claim)?, claim: claim.clone() })
}

/// Checks that a send's buffer is unchanged. Runs in the call at site `noticed`, before the program
/// may reuse the buffer.
#[inline(never)]
pub fn check_unchanged(recorder: &Recorder, request: &mut Request, noticed: SiteId) -> Option<()> {
    let rare = request.rare.as_mut()?;
    let watched = rare.watched.take()?;
    let buffer = rare.sending_half.unwrap_or(request.transfer.movement).sent_from;
    check_watched(recorder, watched, buffer, noticed)
}

pub fn check_watched(
    recorder: &Recorder,
    watched: Watched,
    buffer: BufferId,
    noticed: SiteId,
) -> Option<()> {
    let Watched { claim, checksum: posted } = watched;
    if checksum(&claim)? != posted {
        let finding = super::error_in(Name::SendBufferChanged, buffer);
        findings::raise(recorder, claim.site, finding, || vec![("noticed", Fact::Site(noticed))]);
    }
    Some(())
}

fn checksum(claim: &Claim) -> Option<u32> {
    let (most_bytes, most_blocks) = match settings::get().check_buffers {
        true => (u64::MAX, usize::MAX),
        false => (WATCHED_BYTES, WATCHED_BLOCKS),
    };
    let (bytes, half) = ((claim.end - claim.start) as u64, most_bytes / 2);
    // Of a long block, both ends are read.
    let whole = match bytes > most_bytes {
        true => Footprint::block(half)?.repeated(2, (bytes - half) as i64)?,
        false => Footprint::block(bytes)?,
    };
    let footprint = claim.gapped.as_deref().unwrap_or(&whole);
    let pieces = footprint.blocks(claim.start).take(most_blocks).flat_map(|(start, length)| {
        let end = (start + length) as usize;
        let piece = move |at: usize| memory::block(at, BATCH_BYTES.min(end - at));
        (start as usize..end).step_by(BATCH_BYTES).map(piece)
    });
    let mut pieces = pieces.peekable();
    let (mut sum, mut batch, mut copy) = (crc32fast::Hasher::new(), Vec::new(), Vec::new());
    let mut read = 0;
    while pieces.peek().is_some() && read < most_bytes {
        let mut length = 0;
        while batch.len() < BATCH_BLOCKS
            && let Some(piece) = pieces.next_if(|piece| length + piece.iov_len <= BATCH_BYTES)
        {
            length += piece.iov_len;
            batch.push(piece);
        }
        copy.resize(length, 0);
        memory::gather(&batch, &mut copy).ok().filter(|&copied| copied == length)?;
        sum.update(&copy);
        batch.clear();
        read += length as u64;
    }
    Some(sum.finalize())
}
