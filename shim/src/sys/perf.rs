//! Has the kernel sample a thread's running time into a ring of memory, with no signal.

use super::unwind::{Entry, SAMPLED_REGISTERS};
use std::{
    io,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    ptr::null_mut,
    sync::atomic::{AtomicU64, Ordering::*},
};

/// No round number, so that it does not keep step with a program's own loop.
pub const PERIOD_NS: u64 = 7_310_000;
/// The bytes of stack copied with each sample. Frames further out are not seen.
const STACK_BYTES: u32 = 3 << 10;
/// The kernel lets each user lock 516 KiB a core for such rings. This holds 150 ms.
const RING_BYTES: usize = 64 << 10;

const TASK_CLOCK: (u32, u64) = (1, 1);
const SAMPLE_RECORD: u32 = 9;
/// The time, the registers of user mode and its stack.
const SAMPLE_FIELDS: u64 = 1 << 2 | 1 << 12 | 1 << 13;
/// Leave out the kernel and the hypervisor, and use the clock that is named.
const FLAGS: u64 = 1 << 5 | 1 << 6 | 1 << 25;
const CLOSE_ON_EXEC: u64 = 8;
/// The offsets of `data_head` and `data_tail` in the ring's first page.
const HEAD_OFFSET: usize = 1024;
const TAIL_OFFSET: usize = 1032;

/// The kernel's `perf_event_attr`, as far as its third version.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 4],
    sample_regs_user: u64,
    sample_stack_user: u32,
    clockid: i32,
}

/// The mapping keeps the event alive, so it needs no descriptor. A forked child does not inherit it.
pub struct Ring {
    start: usize,
    page: usize,
    bytes: usize,
}

pub struct Sample<'a> {
    pub monotonic_ns: u64,
    /// Its return address is the instruction that was about to run.
    pub registers: Entry,
    /// From the stack pointer upwards.
    pub stack: &'a [u64],
}

impl Ring {
    pub fn open(thread: libc::pid_t) -> io::Result<Self> {
        let attributes = Attributes {
            kind: TASK_CLOCK.0,
            size: size_of::<Attributes>() as u32,
            config: TASK_CLOCK.1,
            sample_period: PERIOD_NS,
            sample_type: SAMPLE_FIELDS,
            flags: FLAGS,
            sample_regs_user: SAMPLED_REGISTERS.iter().map(|number| 1 << number).sum(),
            sample_stack_user: STACK_BYTES,
            clockid: libc::CLOCK_MONOTONIC,
            ..Attributes::default()
        };
        // SAFETY: the attributes have the size that they state, and the descriptor and mapping are new.
        unsafe {
            let event = libc::syscall(
                libc::SYS_perf_event_open,
                &raw const attributes,
                thread,
                -1,
                -1,
                CLOSE_ON_EXEC,
            );
            if event < 0 {
                return Err(io::Error::last_os_error());
            }
            let event = OwnedFd::from_raw_fd(event as i32);
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (bytes, access) = (RING_BYTES.max(page), libc::PROT_READ | libc::PROT_WRITE);
            match libc::mmap(
                null_mut(),
                page + bytes,
                access,
                libc::MAP_SHARED,
                event.as_raw_fd(),
                0,
            ) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                start => Ok(Self { start: start as usize, page, bytes }),
            }
        }
    }

    /// Gives each new sample to `visit`.
    pub fn drain(&mut self, mut visit: impl FnMut(Sample)) {
        // SAFETY: these lie in the mapping, and the kernel leaves alone what is between tail and head.
        let (head, tail, word) = unsafe {
            let position = |offset| AtomicU64::from_ptr((self.start + offset) as *mut u64);
            let data = self.start + self.page;
            // The ring's size is a power of two.
            let mask = self.bytes - 1;
            let word = move |at: u64| *((data + (at as usize & mask)) as *const u64);
            (position(HEAD_OFFSET), position(TAIL_OFFSET), word)
        };
        let (end, mut at, mut record) = (head.load(Acquire), tail.load(Relaxed), Vec::new());
        while at < end {
            let (kind, bytes) = (word(at) as u32, (word(at) >> 48).max(8));
            record.clear();
            record.extend((at + 8..at + bytes).step_by(8).map(word));
            if kind == SAMPLE_RECORD {
                parse(&record).map(&mut visit);
            }
            at += bytes;
        }
        tail.store(end, Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.start as _, self.page + self.bytes) };
    }
}

fn parse(record: &[u64]) -> Option<Sample<'_>> {
    let (&[monotonic_ns, has_registers], rest) = record.split_first_chunk()?;
    let (registers, rest) = rest.split_first_chunk().filter(|_| has_registers != 0)?;
    // The layout is: the stack area's size, the area, and the number of bytes filled.
    let [_, room @ .., filled] = rest else { return None };
    let stack = room.get(..*filled as usize / 8)?;
    Some(Sample { monotonic_ns, registers: Entry::of_sample(*registers), stack })
}
