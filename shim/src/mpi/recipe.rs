//! Asks the library how a datatype was made.

use super::pmpi;
use crate::sys::memory;
use mpilens_bindings::abi::Abi;
use std::slice;

/// What an `MPI_COMBINER_*` stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combiner {
    /// Also those of `MPI_Type_create_f90_*` and `MPI_Type_get_value_index`, which have no name.
    Predefined,
    /// Or resized: the same bytes as its inner datatype.
    Duplicate,
    Contiguous,
    Vector,
    ByteVector,
    Subarray,
    /// Blocks at displacements that count items.
    Indexed,
    /// A struct, or blocks at byte displacements.
    Displaced,
    Other,
}

impl Combiner {
    fn of(abi: Abi, value: i32) -> Self {
        use Abi::*;
        match (abi, value) {
            (OpenMpi, 0 | 14..=16 | 19)
            | (Mpich, 1 | 15..=17 | 20)
            | (Standard, 101 | 113..=115 | 117) => Self::Predefined,
            (OpenMpi, 1 | 17) | (Mpich, 2 | 18) | (Standard, 102 | 116) => Self::Duplicate,
            (OpenMpi, 2) | (Mpich, 3) | (Standard, 103) => Self::Contiguous,
            (OpenMpi, 3) | (Mpich, 4) | (Standard, 104) => Self::Vector,
            (OpenMpi, 5) | (Mpich, 6) | (Standard, 105) => Self::ByteVector,
            (OpenMpi, 12) | (Mpich, 13) | (Standard, 111) => Self::Subarray,
            (OpenMpi, 6 | 9) | (Mpich, 7 | 10) | (Standard, 106 | 108) => Self::Indexed,
            (OpenMpi, 7 | 8 | 10 | 11 | 18)
            | (Mpich, 8 | 9 | 11 | 12 | 19)
            | (Standard, 107 | 109 | 110) => Self::Displaced,
            _ => Self::Other,
        }
    }

    /// `MPI_ORDER_C`.
    pub fn c_order(abi: Abi) -> i32 {
        match abi {
            Abi::OpenMpi => 0,
            Abi::Mpich => 56,
            Abi::Standard => 12,
        }
    }
}

pub struct Envelope {
    abi: Abi,
    handle: usize,
    pub combiner: Combiner,
    /// The numbers of integers, addresses, large counts and datatypes.
    sizes: [i64; 4],
}

/// The arguments that made a derived datatype.
pub struct Contents<'a> {
    pub integers: &'a [i32],
    pub addresses: &'a [i64],
    pub members: &'a [usize],
}

/// The arguments that made a datatype from one other.
pub struct Recipe {
    abi: Abi,
    pub integers: Vec<i32>,
    pub addresses: Vec<i64>,
    /// Valid while the recipe lasts.
    pub inner: usize,
}

impl Envelope {
    /// `handle` must be valid.
    pub fn of(abi: Abi, handle: usize) -> Option<Self> {
        let (mut combiner, mut sizes, mut narrow) = (0i32, [0i64; 4], [0i32; 3]);
        let [a, b, c, d] = sizes.each_mut().map(std::ptr::from_mut);
        // SAFETY: the handle is valid. Where large counts exist, the other form raises an error
        // for a datatype that was made with them.
        match unsafe { pmpi!(Type_get_envelope_c(handle, a, b, c, d, &raw mut combiner)) } {
            Some(code) => (code as i32 == 0).then_some(())?,
            None => {
                let [a, b, d] = narrow.each_mut().map(std::ptr::from_mut);
                // SAFETY: as above.
                unsafe { pmpi!(ok Type_get_envelope(handle, a, b, d, &raw mut combiner)) }?;
                sizes = [narrow[0], narrow[1], 0, narrow[2]].map(i64::from);
            }
        }
        Some(Self { abi, handle, combiner: Combiner::of(abi, combiner), sizes })
    }

    /// Shows `look` the datatypes that a derived one was made from and, for a struct, the length
    /// of each one's block.
    pub fn with_members<T>(
        &self,
        look: impl FnOnce(&[usize], &dyn Fn(usize) -> Option<u64>) -> Option<T>,
    ) -> Option<T> {
        let [integers, addresses, counts, _] = self.sizes.map(|size| size.max(0) as usize);
        self.with_words(|members, lists| {
            look(members, &|index| match counts {
                0 => half(lists, index + 1).map(u64::from),
                _ => lists.get(integers + addresses + index + 1).map(|&length| length as u64),
            })
        })
    }

    /// Shows `look` the datatype, length and byte displacement of the first blocks of a
    /// [`Combiner::Displaced`], unless that was made with large counts.
    pub fn for_each_field(&self, most: usize, mut look: impl FnMut(usize, u64, i64)) -> Option<()> {
        let [integers @ (2..), blocks, 0, _] = self.sizes.map(|size| size.max(0) as usize) else {
            return None;
        };
        self.with_words(|members, lists| {
            // Some constructors take one datatype, or one length, for all blocks.
            (0..blocks.min(most)).try_for_each(|block| {
                let member = *members.get(block).or(members.first())?;
                let length = half(lists, (block + 1).min(integers - 1))?;
                lists.get(integers + block).map(|&at| look(member, length.into(), at as i64))
            })
        })
    }

    /// `None` if it was made with large counts.
    pub fn with_contents<T>(&self, look: impl FnOnce(Contents) -> Option<T>) -> Option<T> {
        let [integers, addresses, 0, _] = self.sizes.map(|size| size.max(0) as usize) else {
            return None;
        };
        self.with_words(|members, lists| {
            let (first, rest) = lists.split_at(integers);
            // SAFETY: each list has a word for each of its entries.
            let (integers, addresses) = unsafe {
                let integers = slice::from_raw_parts(first.as_ptr().cast(), integers);
                (integers, slice::from_raw_parts(rest.as_ptr().cast(), addresses))
            };
            look(Contents { integers, addresses, members })
        })
    }

    /// Shows `look` the inner datatypes, and the words that hold the constructor's integers,
    /// addresses and large counts. Each of these lists has as many words as it has entries.
    fn with_words<T>(&self, look: impl FnOnce(&[usize], &[usize]) -> Option<T>) -> Option<T> {
        let [integers, addresses, counts, datatypes] = self.sizes.map(|size| size.max(0) as usize);
        let (words, mut few, mut many) =
            (integers + addresses + counts + datatypes, [0usize; 16], Vec::new());
        if words > few.len() {
            many = memory::filled(words, 0)?;
        }
        let room = if many.is_empty() { &mut few[..words] } else { &mut many[..] };
        let (members, lists) = room.split_at_mut(datatypes);
        let (handle, abi, first) = (self.handle, self.abi, lists.as_mut_ptr());
        let [to_addresses, to_counts] =
            [integers, integers + addresses].map(|at| first.wrapping_add(at));
        let to_members = members.as_mut_ptr();
        // SAFETY: each array has at least the length that the library named.
        unsafe {
            match counts {
                0 => pmpi!(ok Type_get_contents(
                    handle, integers, addresses, datatypes, first, to_addresses, to_members
                )),
                _ => pmpi!(ok Type_get_contents_c(
                    handle, integers, addresses, counts, datatypes, first, to_addresses, to_counts,
                    to_members
                )),
            }
        }?;
        if abi.constants().handle_bytes == 4 {
            (0..datatypes)
                .rev()
                .for_each(|at| members[at] = half(members, at).unwrap_or(0) as usize);
        }
        let result = look(members, lists);
        members.iter().for_each(|&member| release(abi, member));
        result
    }

    /// `None` unless it is regular, and was made without large counts.
    pub fn recipe(&self) -> Option<Recipe> {
        use Combiner::*;
        let (
            Duplicate | Contiguous | Vector | ByteVector | Subarray,
            [integer_count @ 0..64, address_count @ 0..4, 0, 1],
        ) = (self.combiner, self.sizes)
        else {
            return None;
        };
        let mut integers = vec![0; integer_count as usize];
        let mut addresses = vec![0; address_count as usize];
        let (first_integer, first_address, mut inner) =
            (integers.as_mut_ptr(), addresses.as_mut_ptr(), 0);
        // SAFETY: the arrays have the lengths that the library named, and a handle fits a word.
        unsafe {
            pmpi!(ok Type_get_contents(
                self.handle, integer_count, address_count, 1, first_integer, first_address,
                &raw mut inner
            ))
        }?;
        Some(Recipe { abi: self.abi, integers, addresses, inner })
    }
}

impl Recipe {
    /// Of a subarray: whether its last dimension is the fastest.
    pub fn has_c_order(&self) -> bool {
        self.integers.last() == Some(&Combiner::c_order(self.abi))
    }
}

impl Drop for Recipe {
    fn drop(&mut self) {
        release(self.abi, self.inner);
    }
}

/// An element of an array of 4-byte values.
fn half(words: &[usize], index: usize) -> Option<u32> {
    Some((words.get(index / 2)? >> (32 * (index % 2))) as u32)
}

/// Gives back a datatype that the library has named as a part of another.
fn release(abi: Abi, mut member: usize) {
    if Envelope::of(abi, member).is_some_and(|it| it.combiner != Combiner::Predefined) {
        // SAFETY: the library made this reference for us.
        unsafe { pmpi!(Type_free(&raw mut member)) };
    }
}
