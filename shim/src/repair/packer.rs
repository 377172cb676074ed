//! Copies between a section and its contiguous copy, as fast as a compiler's own loops.

use mpilens_bindings::sections::{Loop, Walk};
use std::{ops::Range, ptr};

/// A section and its copy. Each method needs both to be valid, and not to overlap, at `positions`.
#[derive(Clone, Copy)]
pub struct Packer<'a> {
    pub walk: &'a Walk,
    /// The section's first element.
    pub section: *mut u8,
    pub copy: *mut u8,
}

impl Packer<'_> {
    pub unsafe fn pack(self, positions: Range<usize>) {
        // SAFETY: the caller vouches for both places of every run.
        self.each_run(positions, |section, copy, bytes| unsafe {
            ptr::copy_nonoverlapping(section, copy, bytes)
        });
    }

    pub unsafe fn unpack(self, positions: Range<usize>) {
        // SAFETY: as in `pack`.
        self.each_run(positions, |section, copy, bytes| unsafe {
            ptr::copy_nonoverlapping(copy, section, bytes)
        });
    }

    /// Unpacks only the bytes that differ from `before`, an earlier state of the whole copy.
    pub unsafe fn unpack_changes(self, positions: Range<usize>, before: *const u8) {
        self.each_run(positions, |section, copy, bytes| {
            let before = before.wrapping_add(copy.addr() - self.copy.addr());
            for index in 0..bytes {
                // SAFETY: as in `pack`.
                unsafe {
                    if *copy.add(index) != *before.add(index) {
                        *section.add(index) = *copy.add(index);
                    }
                }
            }
        });
    }

    fn each_run(self, positions: Range<usize>, transfer: impl Fn(*mut u8, *mut u8, usize) + Copy) {
        let runs = Runs { bytes: self.walk.run_bytes() as usize, transfer };
        runs.part(self.walk.outer_loops(), self.section, self.copy, positions);
    }
}

#[derive(Clone, Copy)]
struct Runs<F> {
    bytes: usize,
    /// May be applied to a byte twice.
    transfer: F,
}

impl<F: Fn(*mut u8, *mut u8, usize) + Copy> Runs<F> {
    /// Splits `positions` into whole slices of the outermost loop, and a part at either end.
    fn part(self, loops: &[Loop], section: *mut u8, copy: *mut u8, positions: Range<usize>) {
        let Range { mut start, end } = positions;
        let Some((outer, inner)) = loops.split_last() else {
            let bytes = end.saturating_sub(start);
            return (self.transfer)(section.wrapping_add(start), copy.wrapping_add(start), bytes);
        };
        let slice = self.slice_bytes(inner);
        while start < end {
            let (index, skipped) = (start / slice, start % slice);
            let section = section.wrapping_offset(index as isize * outer.byte_stride as isize);
            let copy = copy.wrapping_add(index * slice);
            let slices = (end - start) / slice;
            if skipped == 0 && slices > 0 {
                self.whole(inner, Loop { extent: slices as u64, ..*outer }, section, copy);
                start += slices * slice;
            } else {
                let bytes = (end - start).min(slice - skipped);
                self.part(inner, section, copy, skipped..skipped + bytes);
                start += bytes;
            }
        }
    }

    fn slice_bytes(self, loops: &[Loop]) -> usize {
        loops.iter().fold(self.bytes, |bytes, level| bytes * level.extent as usize)
    }

    fn whole(self, inner: &[Loop], outer: Loop, section: *mut u8, copy: *mut u8) {
        match inner {
            [] => self.plane([outer, Loop { extent: 1, byte_stride: 0 }], section, copy),
            &[column] => self.plane([column, outer], section, copy),
            [rest @ .., next] => {
                let slice = self.slice_bytes(inner);
                for index in 0..outer.extent as usize {
                    let offset = index as isize * outer.byte_stride as isize;
                    self.whole(
                        rest,
                        *next,
                        section.wrapping_offset(offset),
                        copy.wrapping_add(index * slice),
                    );
                }
            }
        }
    }

    /// A length that is known when compiling turns a call of `memcpy` into one move.
    fn plane(self, loops: [Loop; 2], section: *mut u8, copy: *mut u8) {
        let Self { bytes, transfer } = self;
        macro_rules! each {
            ($move:expr) => {
                each_in_plane(loops, section, copy, bytes, $move)
            };
        }
        match bytes {
            1 => each!(move |section, copy| transfer(section, copy, 1)),
            2 => each!(move |section, copy| transfer(section, copy, 2)),
            4 => each!(move |section, copy| transfer(section, copy, 4)),
            8 => each!(move |section, copy| transfer(section, copy, 8)),
            16 => each!(move |section, copy| transfer(section, copy, 16)),
            5..8 => each!(move |section, copy| self.both_ends::<4>(section, copy)),
            9..16 => each!(move |section, copy| self.both_ends::<8>(section, copy)),
            17..=32 => each!(move |section, copy| self.both_ends::<16>(section, copy)),
            33..=64 => each!(move |section, copy| self.both_ends::<32>(section, copy)),
            _ => each!(move |section, copy| transfer(section, copy, bytes)),
        }
    }

    /// Covers a run of `HALF` to twice as many bytes with two moves that may overlap.
    #[inline(always)]
    fn both_ends<const HALF: usize>(self, section: *mut u8, copy: *mut u8) {
        let second = self.bytes - HALF;
        (self.transfer)(section, copy, HALF);
        (self.transfer)(section.wrapping_add(second), copy.wrapping_add(second), HALF);
    }
}

#[inline(always)]
fn each_in_plane(
    [column, row]: [Loop; 2],
    mut first: *mut u8,
    mut copy: *mut u8,
    run_bytes: usize,
    transfer: impl Fn(*mut u8, *mut u8),
) {
    for _ in 0..row.extent {
        let mut section = first;
        for _ in 0..column.extent {
            transfer(section, copy);
            section = section.wrapping_offset(column.byte_stride as isize);
            copy = copy.wrapping_add(run_bytes);
        }
        first = first.wrapping_offset(row.byte_stride as isize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIDDLE: usize = 4096;

    /// Runs of many lengths, in up to three loops of either direction.
    fn walks() -> impl Iterator<Item = (Walk, usize)> {
        let lengths = [1, 2, 3, 4, 5, 8, 12, 16, 24, 40, 70];
        lengths.into_iter().flat_map(|run| {
            let loops = [(3, -2), (2, 7), (3, 15)]
                .map(|(extent, runs)| Loop { extent, byte_stride: runs * run as i64 });
            [1, 3, 6, 18].into_iter().enumerate().map(move |(depth, runs)| {
                (Walk::new(run, loops[..depth].to_vec()), run as usize * runs)
            })
        })
    }

    #[test]
    fn exactly_the_given_positions_are_moved() {
        for (walk, bytes) in walks() {
            for positions in [0..bytes, 0..bytes / 2, bytes / 3..bytes - 1, bytes..bytes] {
                let original: Vec<u8> = (0..2 * MIDDLE).map(|at| (at % 251) as u8 + 1).collect();
                let place = |at: usize| MIDDLE.wrapping_add_signed(walk.offset(at as u64) as isize);
                let (mut memory, mut copy) = (original.clone(), vec![0; bytes]);
                let (mut expected_memory, mut expected_copy) = (memory.clone(), copy.clone());
                for at in positions.clone() {
                    expected_copy[at] = original[place(at)];
                    expected_memory[place(at)] = 0;
                }
                let section = memory.as_mut_ptr().wrapping_add(MIDDLE);
                let packer = Packer { walk: &walk, section, copy: copy.as_mut_ptr() };
                // SAFETY: every walk stays within `memory`, and `copy` holds all its bytes.
                unsafe { packer.pack(positions.clone()) };
                assert_eq!(copy, expected_copy, "{walk:?} {positions:?}");

                let mut zeros = vec![0; bytes];
                // SAFETY: as above.
                unsafe { Packer { copy: zeros.as_mut_ptr(), ..packer }.unpack(positions.clone()) };
                assert!(memory == expected_memory, "{walk:?} {positions:?}");
            }
        }
    }

    #[test]
    fn unchanged_bytes_are_left_to_whoever_else_writes_them() {
        let walk = Walk::new(1, [Loop { extent: 3, byte_stride: 2 }]);
        let (mut memory, before, mut copy) = ([9; 5], [1, 2, 3], [1, 7, 3]);
        let packer = Packer { walk: &walk, section: memory.as_mut_ptr(), copy: copy.as_mut_ptr() };
        // SAFETY: the three positions lie within all three arrays.
        unsafe { packer.unpack_changes(0..3, before.as_ptr()) };
        assert_eq!(memory, [9, 9, 7, 9, 9]);
    }
}
