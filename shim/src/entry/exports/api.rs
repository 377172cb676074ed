//! The functions behind the headers and modules in `api/`. Programs find them with `dlsym`, and a
//! released one never changes.

use crate::{
    entry::guarded,
    sys::warn,
    trace::{
        buffers, regions, sites,
        tally::{Key, Sums},
    },
};
use mpilens_bindings::{
    descriptor::MAX_RANK,
    table::{self, Routine},
};
use mpilens_format::Direction;
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// The totals at the last reset.
static BASELINE: Mutex<BTreeMap<Key, (u64, u64)>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
#[repr(C)]
struct Counts {
    calls: u64,
    messages_sent: u64,
    messages_received: u64,
    bytes_sent: u64,
    bytes_received: u64,
    strided_buffers: u64,
}

#[derive(Default)]
#[repr(C)]
struct LastBuffer {
    element_bytes: i64,
    rank: i64,
    contiguous: i64,
    lower_bounds: [i64; MAX_RANK],
    extents: [i64; MAX_RANK],
    byte_strides: [i64; MAX_RANK],
}

/// # Safety
/// `text` is null, or points to `length` bytes.
unsafe fn bytes<'a>(text: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: by this function's contract.
    if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text, length) } }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mpilens_region_begin_v1(name: *const u8, length: usize) {
    // SAFETY: the caller passes a string and its length.
    guarded(|thread| regions::begin(thread.recorder(), unsafe { bytes(name, length) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mpilens_region_end_v1(name: *const u8, length: usize) {
    // SAFETY: the caller passes a string and its length.
    guarded(|thread| regions::end(thread.recorder(), unsafe { bytes(name, length) }));
}

#[unsafe(no_mangle)]
extern "C" fn mpilens_reset_v1() {
    guarded(|thread| {
        thread.context.arrays.forget_latest();
        *BASELINE.lock() =
            Sums::default().read().map(|(key, count, amount)| (key, (count, amount))).collect();
    });
}

/// What all threads have done since the last reset, in one routine or with no name in all.
#[unsafe(no_mangle)]
unsafe extern "C" fn mpilens_counts_v1(
    routine: *const u8,
    length: usize,
    counts: Option<&mut Counts>,
) {
    // SAFETY: the caller passes a string and its length.
    let routine = unsafe { bytes(routine, length) };
    if let Some(counts) = counts {
        *counts = guarded(|_| count(routine)).unwrap_or_default();
    }
}

fn count(routine: &[u8]) -> Counts {
    let is_named = |known: &Routine| routine.eq_ignore_ascii_case(known.name.as_bytes());
    if !routine.is_empty() && !table::routines().iter().any(is_named) {
        let name = String::from_utf8_lossy(routine);
        warn(format_args!(
            "{name:?} has no counts, as it is no MPI routine: give the C name, such as MPI_Send"
        ));
    }
    let is_wanted = |site| {
        routine.is_empty() || routine.eq_ignore_ascii_case(sites::routine_name(site).as_bytes())
    };
    let (baseline, strided) = (BASELINE.lock(), buffers::strided());
    let mut counts = Counts::default();
    for (key, count, amount) in Sums::default().read() {
        let before = baseline.get(&key).copied().unwrap_or_default();
        let (count, amount) = (count.saturating_sub(before.0), amount.saturating_sub(before.1));
        match key {
            Key::Calls(site) if is_wanted(site) => counts.calls += count,
            Key::EmptyPolls(site) if is_wanted(site) => counts.calls += count + amount,
            Key::Flow { site, direction, buffer, .. } if is_wanted(site) => {
                let (messages, bytes) = match direction {
                    Direction::Sent => (&mut counts.messages_sent, &mut counts.bytes_sent),
                    Direction::Received => {
                        (&mut counts.messages_received, &mut counts.bytes_received)
                    }
                    Direction::Neither => continue,
                };
                *messages += count;
                *bytes += amount;
                counts.strided_buffers += count * u64::from(strided.contains(&buffer));
            }
            _ => {}
        }
    }
    counts
}

/// This thread's latest send or receive buffer. Returns 0 if that had no descriptor.
#[unsafe(no_mangle)]
extern "C" fn mpilens_last_buffer_v1(receiving: i32, described: Option<&mut LastBuffer>) -> i32 {
    let shape = guarded(|thread| thread.context.arrays.latest_shape(receiving != 0)).flatten();
    let Some((shape, described)) = shape.zip(described) else { return 0 };
    *described = LastBuffer {
        element_bytes: shape.element_bytes as i64,
        rank: shape.dimensions.len() as i64,
        contiguous: shape.is_contiguous().into(),
        ..LastBuffer::default()
    };
    for (index, dimension) in shape.dimensions.iter().enumerate().take(MAX_RANK) {
        described.lower_bounds[index] = dimension.lower_bound;
        described.extents[index] = dimension.extent.map_or(-1, |extent| extent as i64);
        described.byte_strides[index] = dimension.byte_stride;
    }
    1
}
