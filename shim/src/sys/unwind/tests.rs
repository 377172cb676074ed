//! Compares stack walks with the C library's `backtrace`.

use super::{machine::enter, *};
use std::{hint::black_box, ops::Range, ptr, thread};

/// A walk, and what `backtrace` gives for the same call.
struct Sample {
    depth: usize,
    stack: Range<usize>,
    walk: Option<Walk>,
    backtrace: Vec<usize>,
}

extern "C" fn take(sample: usize, return_address: usize, stack_pointer: usize, frame: usize) {
    // SAFETY: `sample_with` passes its own variable, and waits.
    let sample = unsafe { &mut *(sample as *mut Sample) };
    let entry = Entry { return_address, stack_pointer, frame_pointer: frame };
    let walk = walk(&entry, sample.depth, &sample.stack);
    assert!(walk.slots.iter().all(|slot| (stack_pointer..sample.stack.end).contains(&slot.0)));
    sample.walk = Some(walk);

    let mut frames = [ptr::null_mut(); 256];
    // SAFETY: the length is that of the array.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let frames = frames.iter().take(count as usize).map(|frame| frame.addr());
    sample.backtrace = frames.skip_while(|&frame| frame != return_address).collect();
}

fn sample_with(depth: usize, stack: Range<usize>) -> (Walk, Vec<usize>) {
    let mut sample = Sample { depth, stack, walk: None, backtrace: Vec::new() };
    enter((&raw mut sample).expose_provenance(), take);
    (sample.walk.unwrap(), sample.backtrace)
}

#[inline(never)]
fn nested<T>(levels: usize, innermost: &dyn Fn() -> T) -> T {
    black_box(if levels == 0 { innermost() } else { nested(levels - 1, innermost) })
}

/// The compiler realigns this frame, and so must find its caller through the frame pointer.
#[inline(never)]
fn realigned<T>(inner: &dyn Fn() -> T) -> T {
    #[repr(align(256))]
    struct Aligned(u8);
    let local = Aligned(1);
    let result = inner();
    black_box(black_box(&local).0);
    result
}

#[test]
fn a_whole_stack_is_the_backtrace_without_the_threads_start() {
    let sample = || nested(9, &|| realigned(&|| nested(3, &|| sample_with(200, thread_stack()))));
    let (walk, backtrace) = thread::spawn(sample).join().unwrap();
    assert_eq!(walk.frames, backtrace[..backtrace.len() - 2]);
}

#[test]
fn a_walk_depends_on_no_word_beyond_its_depth() {
    for depth in 1..=8 {
        let (walk, backtrace) = nested(20, &|| sample_with(depth, thread_stack()));
        assert_eq!(walk.frames, backtrace[..depth]);
        let values = walk.slots.iter().map(|&(_, value)| machine::code_address(value));
        let returns: Vec<_> = values.filter(|value| !thread_stack().contains(value)).collect();
        assert_eq!(returns, backtrace[1..depth]);
    }
}

#[test]
fn a_frame_pointer_that_was_needed_is_among_the_evidence() {
    let (walk, _) = realigned(&|| sample_with(8, thread_stack()));
    assert!(walk.uses_frame_pointer || walk.slots.len() >= walk.frames.len());
}

#[test]
fn a_call_on_a_foreign_stack_has_one_frame() {
    let (walk, backtrace) = sample_with(16, 0x1000..0x2000);
    assert_eq!(walk, Walk { frames: vec![backtrace[0]], slots: vec![], uses_frame_pointer: false });
}

#[test]
fn code_without_a_table_ends_the_walk() {
    let stack = thread_stack();
    let entry = Entry { return_address: 0x1234, stack_pointer: stack.end - 64, frame_pointer: 0 };
    assert_eq!(walk(&entry, 16, &stack).frames, [0x1234]);
}
