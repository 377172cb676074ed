//! One thread's cache of decoded descriptors, by site, argument and the words that give the shape.

use super::{Arguments, form::Form};
use crate::{
    mpi::{datatypes::Number, footprint::Footprint},
    sys::cold_path,
    trace::{NO_BUFFER, Recorder, Site, buffers, tally::Key},
};
use mpilens_bindings::descriptor::{self, Layout, Shape};
use mpilens_format::{BufferId, BufferShape, Direction, Family, SiteId};
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    ptr,
};

/// Further shapes are listed as [`BufferShape::Others`]. They are still checked.
const MAX_SHAPES_AT_A_SITE: usize = 64;
/// At this many, the thread starts afresh.
const MAX_CACHED: usize = 1 << 13;
const RECENT: usize = 128;

/// An argument of a site, in one shape.
pub struct Array {
    /// No other array of the thread has had it.
    pub serial: u64,
    pub shape: Option<Shape>,
    /// Whether it has the strides of a whole array, on which no library goes wrong.
    pub is_whole: bool,
    pub is_contiguous: bool,
    /// The bytes that a call may certainly use.
    pub usable_bytes: u64,
    /// From its address to its lowest byte, and to just beyond its highest. `None` without gaps.
    pub gapped_bounds: Option<(i64, i64)>,
    /// What its elements are made of.
    pub number: Option<Number>,
    owner: Owner,
    words: Words,
    id: Cell<BufferId>,
    /// A bit for each direction in which the totals list it.
    listed: Cell<u8>,
}

/// The words of a descriptor that give its shape: a header, and three for each dimension.
struct Words {
    /// The index of the first in the descriptor.
    first: usize,
    all: Box<[u64]>,
}

impl Words {
    /// Whether `word` gives the same ones. The header has the layout and the rank, and is compared
    /// first, so that no word is read which the descriptor lacks.
    #[inline(always)]
    fn are(&self, word: impl Fn(usize) -> u64) -> bool {
        let differ = |start: usize, known: &[u64]| {
            (start..).zip(known).fold(0, |bits, (at, known)| bits | word(self.first + at) ^ known)
                != 0
        };
        match self.all.split_first_chunk::<5>() {
            // Every layout has its rank in the first two, or has at least five.
            Some((known, rest)) => {
                !(differ(0, &known[..2]) || differ(2, &known[2..]))
                    && (5..).zip(rest).all(|(at, &known)| word(self.first + at) == known)
            }
            None => (self.first..).zip(&self.all).all(|(at, &known)| word(at) == known),
        }
    }
}

/// Unlike `==`, this makes no call of `memcmp`.
#[inline(always)]
fn are_equal<const WORDS: usize>(one: &[u64; WORDS], other: &[u64; WORDS]) -> bool {
    let mut differences = 0;
    for index in 0..WORDS {
        differences |= one[index] ^ other[index];
    }
    differences == 0
}

/// Of an allocated array's shape, or of one that is not allocated.
#[inline(always)]
fn hash(owner: Owner, is_allocated: bool, words: impl Iterator<Item = u64>) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(26) ^ word).wrapping_mul(0xf135_7aea_2e62_a9c5);
    words.fold(owner << 1 | u64::from(is_allocated), mix)
}

/// A site and the position of an argument.
type Owner = u64;

pub struct Arrays {
    /// Each is null, or one of `Cache::all`.
    recent: [Cell<*const Array>; RECENT],
    /// Of the latest send buffer and the latest receive buffer. Likewise.
    latest: [Cell<*const Array>; 2],
    is_full: Cell<bool>,
    cache: RefCell<Cache>,
}

#[derive(Default)]
struct Cache {
    #[expect(clippy::vec_box, reason = "their addresses must stay")]
    all: Vec<Box<Array>>,
    by_hash: FxHashMap<u64, *const Array>,
    serials: u64,
    shapes_at_sites: FxHashMap<SiteId, Vec<BufferId>>,
}

impl Default for Arrays {
    fn default() -> Self {
        let none = || Cell::new(ptr::null());
        Self {
            recent: [(); _].map(|()| none()),
            latest: [none(), none()],
            is_full: Cell::new(false),
            cache: RefCell::default(),
        }
    }
}

impl Arrays {
    /// The array that is argument `position`. It lasts until [`Self::trim`].
    #[inline(always)]
    pub(super) fn at<F: Form>(
        &self,
        arguments: &Arguments<F>,
        site: &Site,
        position: usize,
    ) -> &Array {
        let owner = u64::from(site.id) << 4 | position as u64;
        let recent = &self.recent[(owner ^ owner >> 3) as usize % RECENT];
        let address = arguments.descriptor(position).filter(|&address| {
            let base = arguments.load(address, 8) as usize;
            base != 0 && !arguments.dialect.bottom.is(base)
        });
        // SAFETY: see the field.
        if let Some((last, address)) = unsafe { recent.get().as_ref() }.zip(address)
            && last.owner == owner
        {
            let word = move |index: usize| arguments.load(address + 8 * index, 8);
            // The words of a vector: five in a C descriptor, and six in gfortran's own.
            let found = match last.words.all.len() {
                5 => self.vector_like::<5>(last, word),
                6 => self.vector_like::<6>(last, word),
                _ => Some(last).filter(|it| it.words.are(word)),
            };
            if let Some(array) = found {
                recent.set(array);
                return array;
            }
        }
        let array = self.search(arguments.general(), owner);
        if address.is_some() && array.shape.is_some() {
            recent.set(array);
        }
        array
    }

    /// `last`, or a known array of the same type and rank, which most sites keep to.
    #[inline(always)]
    fn vector_like<'a, const WORDS: usize>(
        &'a self,
        last: &'a Array,
        word: impl Fn(usize) -> u64 + Copy,
    ) -> Option<&'a Array> {
        let (first, known) = (last.words.first, last.words.all.first_chunk::<WORDS>()?);
        // The rest may be read only if the header is the same, as in `Words::are`.
        if word(first) != known[0] || word(first + 1) != known[1] {
            return None;
        }
        if (2..WORDS).all(|index| word(first + index) == known[index]) {
            return Some(last);
        }
        cold_path();
        let words: [u64; WORDS] = std::array::from_fn(|index| word(first + index));
        let hash = hash(last.owner, true, words.into_iter());
        // SAFETY: the map points into `all`.
        let array = unsafe { &**self.cache.borrow().by_hash.get(&hash)? };
        let known = <&[u64; WORDS]>::try_from(&*array.words.all).ok()?;
        (array.owner == last.owner && are_equal(&words, known)).then_some(array)
    }

    #[cold]
    #[inline(never)]
    fn search(&self, arguments: Arguments, owner: Owner) -> &Array {
        let (compiler, position) = (arguments.route.compiler, owner as usize % 16);
        let is_bottom =
            |&address: &usize| arguments.dialect.bottom.is(arguments.load(address, 8) as usize);
        let address = arguments.descriptor(position).filter(|address| !is_bottom(address));
        let word = |index: usize| arguments.load(address.unwrap_or(0) + 8 * index, 8);
        // The bounds of an array that is not allocated are junk.
        let is_allocated = address.is_some() && word(0) != 0;
        let layout = address.and_then(|_| {
            let layout = Layout::of(compiler, word)?;
            Some((layout, if is_allocated { layout.rank(word)? } else { 0 }))
        });
        let indices = layout.map_or(0..0, |(layout, rank)| layout.shape_words(rank));
        let hash = hash(owner, is_allocated, indices.clone().map(word));

        let cache = &mut *self.cache.borrow_mut();
        // SAFETY: the map points into `all`.
        let known = cache.by_hash.get(&hash).map(|&array| unsafe { &*array });
        let is_same = |it: &&Array| {
            it.owner == owner && it.words.all.len() == indices.len() && it.words.are(word)
        };
        if let Some(array) = known.filter(is_same) {
            return array;
        }
        let shape = layout.and_then(|_| descriptor::decode(compiler, word)).map(|it| it.shape);
        cache.serials += 1;
        let array = Box::new(Array {
            serial: cache.serials,
            is_whole: layout
                .is_none_or(|(layout, rank)| layout.has_whole_array_strides(word, rank)),
            is_contiguous: shape.as_ref().is_none_or(Shape::is_contiguous),
            // One element may start a longer buffer, and so may `a(1)`, the old spelling of `a(*)`.
            usable_bytes: (shape.as_ref().filter(|shape| shape.elements() != Some(1)))
                .and_then(Shape::bytes)
                .unwrap_or(u64::MAX),
            gapped_bounds: shape
                .as_ref()
                .filter(|shape| !shape.is_contiguous())
                .and_then(|shape| Some(Footprint::of_section(shape, shape.bytes()?)?.bounds(0))),
            number: shape.as_ref().and_then(Number::of_elements),
            shape,
            owner,
            words: Words { first: indices.start, all: indices.map(word).collect() },
            id: Cell::new(NO_BUFFER),
            listed: Cell::new(0),
        });
        cache.all.push(array);
        self.is_full.set(cache.all.len() >= MAX_CACHED);
        let lasting: *const Array = &*cache.all[cache.all.len() - 1];
        cache.by_hash.insert(hash, lasting);
        // SAFETY: it stays in `all` until `trim`.
        unsafe { &*lasting }
    }

    /// Forgets all but the latest if there are too many.
    ///
    /// # Safety
    /// No array of this thread is in use.
    #[inline(always)]
    pub unsafe fn trim(&self) {
        if self.is_full.get() {
            self.clear();
        }
    }

    #[cold]
    fn clear(&self) {
        let cache = &mut *self.cache.borrow_mut();
        self.recent.iter().for_each(|recent| recent.set(ptr::null()));
        self.is_full.set(false);
        cache.by_hash.clear();
        cache.all.retain(|array| self.latest.iter().any(|latest| ptr::eq(latest.get(), &**array)));
    }

    /// Numbers the array and gives it a flow, so that it is listed even if nothing ever moves.
    #[inline(always)]
    pub(super) fn list(
        &self,
        array: &Array,
        name: impl FnOnce() -> &'static str,
        (recorder, site): (&Recorder, &Site),
        direction: Direction,
    ) -> BufferId {
        if array.listed.get() & 1 << direction as u8 == 0 {
            cold_path();
            array.listed.set(array.listed.get() | 1 << direction as u8);
            list(recorder, site, self.number(array, name()), direction);
        }
        array.id.get()
    }

    #[cold]
    pub(super) fn number(&self, array: &Array, argument: &str) -> BufferId {
        if array.id.get() != NO_BUFFER {
            return array.id.get();
        }
        let cache = &mut *self.cache.borrow_mut();
        let listed = cache.shapes_at_sites.entry((array.owner >> 4) as SiteId).or_default();
        let id = array.shape.as_ref().map(|shape| {
            let is_full = listed.len() == MAX_SHAPES_AT_A_SITE;
            let id = buffers::shaped(argument, shape, !is_full);
            listed.extend(id.filter(|id| !is_full && !listed.contains(id)));
            id.filter(|id| listed.contains(id))
        });
        let unshaped = if id.is_some() { BufferShape::Others } else { BufferShape::Unknown };
        array.id.set(id.flatten().unwrap_or_else(|| buffers::unshaped(argument, unshaped)));
        array.id.get()
    }

    #[inline(always)]
    pub(super) fn set_latest(&self, direction: Direction, array: Option<&Array>) {
        self.latest[usize::from(direction != Direction::Sent)]
            .set(array.map_or(ptr::null(), ptr::from_ref));
    }

    pub fn forget_latest(&self) {
        self.latest.iter().for_each(|latest| latest.set(ptr::null()));
    }

    /// The shape of the thread's latest send buffer, or receive buffer.
    pub fn latest_shape(&self, is_receiving: bool) -> Option<Shape> {
        // SAFETY: see the field.
        unsafe { self.latest[usize::from(is_receiving)].get().as_ref() }?.shape.clone()
    }
}

#[cold]
pub(super) fn list(recorder: &Recorder, site: &Site, buffer: BufferId, direction: Direction) {
    recorder.tally.counter(Key::Flow {
        site: site.id,
        direction,
        buffer,
        size_class: 0,
        family: Family::ANY,
    });
}
