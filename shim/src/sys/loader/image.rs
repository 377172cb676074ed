//! A loaded object's memory, seen through its program headers.

use libc::{Elf64_Phdr, c_int, c_void, dl_phdr_info};
use std::{ffi::CStr, ops::Range, slice};

const NT_GNU_BUILD_ID: u32 = 3;

/// An object that cannot be unloaded during `'a`.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// What the loader added to the addresses in the object's headers.
    pub bias: usize,
    /// As it was given to the loader: possibly relative, and empty for the program.
    pub name: &'a [u8],
    /// The place in the link map. The program is first.
    pub position: usize,
    /// How many objects the process has loaded, and unloaded, so far.
    pub loads: u64,
    pub unloads: u64,
    headers: &'a [Elf64_Phdr],
}

impl<'a> Image<'a> {
    pub fn is_program(&self) -> bool {
        self.position == 0
    }

    pub fn file_name(&self) -> &'a [u8] {
        self.name.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    pub fn is_named(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.file_name().starts_with(prefix.as_bytes()))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|segment| segment.contains(&address))
    }

    /// Where the segments of one type lie in memory.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|h| self.range(h))
    }

    fn range(&self, header: &Elf64_Phdr) -> Range<usize> {
        let start = self.bias.wrapping_add(header.p_vaddr as usize);
        start..start.saturating_add(header.p_memsz as usize)
    }

    /// The memory from `address` to the end of its segment, or nothing if that cannot be read.
    pub fn table_at<T: Plain>(&self, address: usize) -> &'a [T] {
        let readable = |h: &&Elf64_Phdr| h.p_type == libc::PT_LOAD && h.p_flags & libc::PF_R != 0;
        let mut segments = self.headers.iter().filter(readable).map(|header| self.range(header));
        match segments.find(|segment| segment.contains(&address)) {
            Some(Range { end, .. }) if address.is_multiple_of(align_of::<T>()) => {
                // SAFETY: the range is aligned, readable and stays mapped, and any bits are a `T`.
                unsafe { slice::from_raw_parts(address as _, (end - address) / size_of::<T>()) }
            }
            _ => &[],
        }
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.headers.iter().filter(|header| header.p_type == libc::PT_NOTE).find_map(|header| {
            let range = self.range(header);
            let notes = self.table_at(range.start).get(..range.len())?;
            find_build_id(notes, if header.p_align == 8 { 8 } else { 4 })
        })
    }
}

fn find_build_id(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    loop {
        let word = |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?));
        let name = 12..12 + word(0)? as usize;
        let start = name.end.next_multiple_of(alignment);
        let end = start + word(4)? as usize;
        if word(8)? == NT_GNU_BUILD_ID && notes.get(name)? == b"GNU\0" {
            return notes.get(start..end);
        }
        notes = notes.get(end.next_multiple_of(alignment)..)?;
    }
}

/// An ELF record.
///
/// # Safety
///
/// The type has a size, and every bit pattern is a value of it.
pub unsafe trait Plain {}

macro_rules! plain {
    // SAFETY: integers, and structures of integers.
    ($($record:ty),*) => { $(unsafe impl Plain for $record {})* };
}
plain!(u8, u16, u32, u64, [usize; 2], libc::Elf64_Sym, libc::Elf64_Rela);

/// Gives `inspect` the whole link map. No other thread can add to it or unload from it meanwhile.
pub fn with_images<T>(inspect: impl FnOnce(&[Image]) -> Option<T>) -> Option<T> {
    let mut inspect = Some(inspect);
    let mut result = None;
    // The outer iteration only holds the loader's lock, which is recursive.
    iterate(&mut |_| {
        let mut images = Vec::new();
        iterate(&mut |info| {
            // SAFETY: the outer iteration keeps the object loaded for as long as `images` lives.
            images.push(unsafe { image_of(info, images.len()) });
            true
        });
        result = inspect.take().and_then(|inspect| inspect(&images));
        false
    });
    result
}

pub fn with_image_at<T>(address: usize, inspect: impl FnOnce(&Image) -> Option<T>) -> Option<T> {
    with_images(|images| inspect(images.iter().find(|image| image.contains(address))?))
}

/// How many objects the process has loaded, and unloaded, so far.
pub fn loads_and_unloads() -> (u64, u64) {
    let mut counts = (0, 0);
    iterate(&mut |info| {
        counts = (info.dlpi_adds, info.dlpi_subs);
        false
    });
    counts
}

/// Where the code of the loaded objects lies, in order.
pub fn loaded_code() -> Vec<Range<usize>> {
    let mut code = Vec::new();
    iterate(&mut |info| {
        // SAFETY: the image is not used after this step.
        let image = unsafe { image_of(info, 0) };
        let is_code = |it: &&Elf64_Phdr| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_X != 0;
        code.extend(image.headers.iter().filter(is_code).map(|header| image.range(header)));
        true
    });
    code.sort_unstable_by_key(|range| range.start);
    code
}

/// # Safety
///
/// The object that `info` describes stays loaded during `'a`.
unsafe fn image_of<'a>(info: &dl_phdr_info, position: usize) -> Image<'a> {
    let (mut name, mut headers): (&[u8], &[Elf64_Phdr]) = (&[], &[]);
    if !info.dlpi_name.is_null() {
        // SAFETY: the loader keeps the name with the object.
        name = unsafe { CStr::from_ptr(info.dlpi_name) }.to_bytes();
    }
    if !info.dlpi_phdr.is_null() {
        // SAFETY: and the headers too.
        headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    }
    Image {
        bias: info.dlpi_addr as usize,
        name,
        position,
        loads: info.dlpi_adds,
        unloads: info.dlpi_subs,
        headers,
    }
}

/// Visits objects for as long as it returns true.
type Visitor<'a> = &'a mut dyn FnMut(&dl_phdr_info) -> bool;

fn iterate(mut visit: Visitor) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `visit` is the argument given below, and the loader filled `info`.
        c_int::from(!unsafe { (*visit.cast::<Visitor>())(&*info) })
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}
