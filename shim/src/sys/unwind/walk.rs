//! The stack walk, which records each stack word that its result depends on.

use super::machine;
use super::rule::{Address, Cfa, Place, Rule, Saved, Step};
use super::tables::{Code, code_at};
use std::ops::Range;

/// `_start`, `__libc_start_main` and `__libc_start_call_main`. Other threads have only `clone` and
/// `start_thread`.
const MAX_RUNTIME_FRAMES: usize = 3;
/// Initial list capacity, enough for a walk of the default depth.
const USUAL_FRAMES: usize = 20;

/// The caller's registers at a call.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub return_address: usize,
    /// As it is once the call has returned.
    pub stack_pointer: usize,
    pub frame_pointer: usize,
}

/// A later call on the same thread has the same frames if it has the same return address and stack
/// pointer, the same value in every slot and, where that was used, the same frame pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    /// Return addresses, starting with the entry's.
    pub frames: Vec<usize>,
    /// The address and value of stack words at or above the stack pointer, innermost first.
    pub slots: Vec<(usize, usize)>,
    pub uses_frame_pointer: bool,
}

/// Finds up to `depth` frames of a call in progress on this thread, whose stack is `stack`.
///
/// The C library's frames below `main` or a thread's function are left out. A call made on another
/// stack, by a coroutine or a signal handler, has one frame.
pub fn walk(entry: &Entry, depth: usize, stack: &Range<usize>) -> Walk {
    let depth = depth.max(1);
    let mut walker = Walker::new(entry, stack);
    let mut frames = Vec::with_capacity(USUAL_FRAMES);
    frames.push(Frame::new(entry.return_address, Evidence::default(), &walker));
    while frames.len() < depth.saturating_add(MAX_RUNTIME_FRAMES)
        && let Some(Rule::Step(step)) = frames.last().map(|frame| frame.code.rule)
        && let Some(caller) = walker.unwind(step)
    {
        frames.push(caller);
    }

    let own = (frames.len() - runtime_frames(&frames)).max(1);
    let evidence = match (frames.get(depth - 1), frames.get(own)) {
        (Some(last), _) if depth <= own => last.identified_by,
        // The C runtime's frames last as long as the thread. A frame directly above them was called
        // by them, so its return address need not be read.
        (_, Some(runtime)) => runtime.located_by,
        _ => walker.evidence(),
    };
    let mut slots = walker.slots;
    slots.truncate(evidence.slots);
    slots.sort_unstable();
    Walk {
        frames: frames.iter().take(own.min(depth)).map(|frame| frame.return_address).collect(),
        slots,
        uses_frame_pointer: evidence.uses_frame_pointer,
    }
}

/// Which of a call's first `depth` frames holds an address, and its canonical frame address.
pub fn frame_around(
    entry: &Entry,
    address: usize,
    depth: usize,
    stack: &Range<usize>,
) -> Option<(usize, usize)> {
    let mut walker = Walker::new(entry, stack);
    let mut rule =
        walker.live_stack.contains(&address).then(|| code_at(entry.return_address).rule)?;
    for frame in 0..depth.max(1) {
        let Rule::Step(step) = rule else { break };
        rule = walker.unwind(step)?.code.rule;
        if address < walker.stack_pointer {
            return Some((frame, walker.stack_pointer));
        }
    }
    None
}

/// How many of the last frames are those with which the C library starts a thread.
fn runtime_frames(frames: &[Frame]) -> usize {
    let Some((last, inner)) = frames.split_last() else { return 0 };
    let most = if last.code.is_c_library { 1 } else { MAX_RUNTIME_FRAMES - 1 };
    let starters = inner.iter().rev().take(most).take_while(|f| f.code.is_c_library).count();
    if matches!(last.code.rule, Rule::Outermost) && starters > 0 { starters + 1 } else { 0 }
}

struct Frame {
    return_address: usize,
    code: Code,
    /// The words that determine this frame's stack pointer.
    located_by: Evidence,
    /// The words that determine both its stack pointer and its return address.
    identified_by: Evidence,
}

impl Frame {
    fn new(return_address: usize, located_by: Evidence, walker: &Walker) -> Self {
        let code = code_at(return_address);
        Self { return_address, code, located_by, identified_by: walker.evidence() }
    }
}

/// What a walk had relied on at some point.
#[derive(Clone, Copy, Default)]
struct Evidence {
    slots: usize,
    uses_frame_pointer: bool,
}

/// Most optimised code keeps ordinary values in the frame pointer's register. So it is only
/// followed from frame to frame, and not read until a rule needs it.
#[derive(Clone, Copy)]
enum FramePointer {
    AtEntry(usize),
    SavedAt(usize),
    Lost,
}

struct Walker {
    live_stack: Range<usize>,
    stack_pointer: usize,
    frame_pointer: FramePointer,
    slots: Vec<(usize, usize)>,
    uses_frame_pointer: bool,
}

impl Walker {
    fn new(entry: &Entry, stack: &Range<usize>) -> Self {
        let is_own_stack = stack.contains(&entry.stack_pointer);
        Self {
            live_stack: if is_own_stack { entry.stack_pointer..stack.end } else { 0..0 },
            stack_pointer: entry.stack_pointer,
            frame_pointer: match is_own_stack {
                true => FramePointer::AtEntry(entry.frame_pointer),
                false => FramePointer::Lost,
            },
            slots: Vec::with_capacity(2 * USUAL_FRAMES),
            uses_frame_pointer: false,
        }
    }

    fn evidence(&self) -> Evidence {
        Evidence { slots: self.slots.len(), uses_frame_pointer: self.uses_frame_pointer }
    }

    /// Moves to the caller's frame.
    fn unwind(&mut self, step: Step) -> Option<Frame> {
        let cfa = match step.cfa {
            Cfa::Is(address) => self.address(address)?,
            Cfa::StoredAt(address) => self.address(address).and_then(|at| self.read(at))?,
        };
        if cfa <= self.stack_pointer {
            return None;
        }
        let located_by = self.evidence();
        let saved = self.place(step.return_address, cfa).and_then(|at| self.read(at))?;
        self.frame_pointer = match step.frame_pointer {
            Saved::Unchanged => self.frame_pointer,
            Saved::In(at) => self.place(at, cfa).map_or(FramePointer::Lost, FramePointer::SavedAt),
            Saved::Lost => FramePointer::Lost,
        };
        self.stack_pointer = cfa;
        (saved != 0).then(|| Frame::new(machine::code_address(saved), located_by, self))
    }

    fn place(&mut self, place: Place, cfa: usize) -> Option<usize> {
        match place {
            Place::FromCfa(offset) => cfa.checked_add_signed(offset),
            Place::At(address) => self.address(address),
        }
    }

    fn address(&mut self, address: Address) -> Option<usize> {
        match address {
            Address::FromStackPointer(offset) => self.stack_pointer.checked_add_signed(offset),
            Address::FromFramePointer(offset) => self.frame_pointer()?.checked_add_signed(offset),
        }
    }

    fn frame_pointer(&mut self) -> Option<usize> {
        match self.frame_pointer {
            FramePointer::AtEntry(value) => {
                self.uses_frame_pointer = true;
                Some(value)
            }
            FramePointer::SavedAt(address) => self.read(address),
            FramePointer::Lost => None,
        }
    }

    fn read(&mut self, address: usize) -> Option<usize> {
        let last_byte = address.checked_add(size_of::<usize>() - 1)?;
        let is_live = self.live_stack.contains(&address) && self.live_stack.contains(&last_byte);
        if !is_live || !address.is_multiple_of(align_of::<usize>()) {
            return None;
        }
        // SAFETY: an aligned word in the part of this thread's stack that is in use.
        let slot = (address, unsafe { (address as *const usize).read_volatile() });
        if !self.slots.iter().rev().take(2).any(|&noted| noted == slot) {
            self.slots.push(slot);
        }
        Some(slot.1)
    }
}
