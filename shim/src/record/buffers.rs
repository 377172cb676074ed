//! Numbers buffer arguments by their shapes.

use super::definitions;
use crate::arguments::Arguments;
use mpilens_bindings::descriptor::{self, Layout, Shape};
use mpilens_format::{self as format, BufferId, BufferShape, Definition, Direction};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{borrow::Cow, cell::RefCell};

/// Further shapes are listed as [`BufferShape::Others`]. They are still checked.
const MAX_SHAPES_AT_A_SITE: usize = 64;
const MAX_SHAPES: usize = 1 << 13;
const REMEMBERED_DESCRIPTORS: usize = 8;

static KNOWN: Mutex<FxHashMap<&'static format::Buffer, BufferId>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub id: BufferId,
    /// `None` without a descriptor of known layout, and for `MPI_BOTTOM`.
    pub shape: Option<Cow<'static, Shape>>,
}

impl Buffer {
    /// The shape, unless the process has seen too many to keep.
    #[inline]
    pub fn lasting_shape(&self) -> Option<&'static Shape> {
        if let Some(Cow::Borrowed(shape)) = self.shape { Some(shape) } else { None }
    }
}

/// The buffers that one thread has seen at one site.
#[derive(Default)]
pub struct SiteBuffers(RefCell<Seen>);

type Use = (usize, Direction);

#[derive(Default)]
struct Seen {
    /// An argument and its use, the words that decided its shape, and the result. Newest first.
    recent: Vec<(Use, Box<[u64]>, Buffer)>,
    listed: Vec<BufferId>,
    /// Room for those of the call in hand.
    words: Vec<u64>,
}

impl SiteBuffers {
    /// The buffer that is argument `position`. `list` is told of one that may be new to the site.
    pub fn at(
        &self,
        arguments: &Arguments,
        position: usize,
        direction: Direction,
        list: impl FnOnce(BufferId),
    ) -> Buffer {
        let seen = &mut *self.0.borrow_mut();
        let mut words = std::mem::take(&mut seen.words);
        words.clear();
        let is_bottom = || arguments.starts_at(position, arguments.dialect.bottom);
        let descriptor = arguments.descriptor(position).filter(|_| !is_bottom());
        let unnoted = arguments.unnoted();
        let word = |address: usize| move |index: usize| unnoted.load(address + 8 * index, 8);
        descriptor.and_then(|address| {
            let layout = Layout::of(arguments.route.compiler, word(address))?;
            // The bounds of an array that is not allocated are junk.
            let is_allocated = !arguments.starts_at(position, Some(0));
            let rank = if is_allocated { layout.rank(word(address))? } else { 0 };
            words.push(is_allocated.into());
            // The layout and the rank are among these, and come before the dimensions.
            let deciding =
                layout.shape_words(rank).map(|index| arguments.load(address + 8 * index, 8));
            words.extend(deciding);
            Some(())
        });
        seen.words = words;

        // Word by word, since memcmp is slow on an empty slice's address.
        let is_same = |known: &&(Use, Box<[u64]>, Buffer)| {
            known.0 == (position, direction) && known.1.iter().eq(&seen.words)
        };
        if let Some((.., buffer)) = seen.recent.iter().find(is_same) {
            return buffer.clone();
        }
        let decoded = descriptor
            .and_then(|address| descriptor::decode(arguments.route.compiler, word(address)));
        let argument = arguments.route.signature.parameters()[position].name;
        let buffer = seen.number(argument, decoded.map(|descriptor| descriptor.shape));
        list(buffer.id);
        seen.recent.truncate(REMEMBERED_DESCRIPTORS - 1);
        seen.recent.insert(0, ((position, direction), seen.words[..].into(), buffer.clone()));
        buffer
    }
}

impl Seen {
    #[cold]
    fn number(&mut self, argument: &str, shape: Option<Shape>) -> Buffer {
        let unlisted = |shape| intern(argument, shape, usize::MAX).map_or(0, |(id, _)| id);
        let Some(shape) = shape else {
            return Buffer { id: unlisted(BufferShape::Unknown), shape: None };
        };
        let Some((id, BufferShape::Described(lasting))) =
            intern(argument, BufferShape::Described(shape.clone()), MAX_SHAPES)
        else {
            return Buffer { id: unlisted(BufferShape::Others), shape: Some(Cow::Owned(shape)) };
        };
        if !self.listed.contains(&id) && self.listed.len() < MAX_SHAPES_AT_A_SITE {
            self.listed.push(id);
        }
        let id = if self.listed.contains(&id) { id } else { unlisted(BufferShape::Others) };
        Buffer { id, shape: Some(Cow::Borrowed(lasting)) }
    }
}

/// `None` if the buffer is new and there are `most` already.
fn intern(
    argument: &str,
    shape: BufferShape,
    most: usize,
) -> Option<(BufferId, &'static BufferShape)> {
    let buffer = format::Buffer { argument: argument.to_owned(), shape };
    let mut known = KNOWN.lock();
    if let Some((&lasting, &id)) = known.get_key_value(&buffer) {
        return Some((id, &lasting.shape));
    }
    let id = Some(known.len()).filter(|&count| count < most)? as BufferId;
    definitions::add(Definition::Buffer(id, buffer.clone()));
    let lasting = &*Box::leak(Box::new(buffer));
    known.insert(lasting, id);
    Some((id, &lasting.shape))
}

/// The buffers whose elements do not follow each other.
pub fn strided() -> Vec<BufferId> {
    let is_strided = |shape: &BufferShape| matches!(shape, BufferShape::Described(shape) if !shape.is_contiguous());
    KNOWN.lock().iter().filter(|(buffer, _)| is_strided(&buffer.shape)).map(|(_, &id)| id).collect()
}
