//! Which Fortran compiler built a loaded object.

use super::{dynamic::Dynamic, image::with_image_at, object::object_at};
use mpilens_bindings::descriptor::Compiler;
use std::os::unix::{ffi::OsStrExt, fs::FileExt};
use std::{ffi::OsStr, fs::File, mem::offset_of};

/// Far above any real section table, table of section names or `.comment`.
const MAX_READ_BYTES: u64 = 4 << 20;

/// The compiler of the object that holds `address`.
pub fn compiler_of(address: usize) -> Compiler {
    let identify = || {
        let needed: Vec<String> = with_image_at(address, |image| {
            Some(Dynamic::of(image).needed().map(|n| String::from_utf8_lossy(n).into()).collect())
        })?;
        let file = File::open(OsStr::from_bytes(&object_at(address)?.module.path));
        Some(match file {
            Ok(file) => {
                let comment = comment(&file).unwrap_or_default();
                Compiler::identify(&needed, &String::from_utf8_lossy(&comment))
            }
            // An empty `.comment` counts as gfortran, so pass a placeholder for an unreadable file.
            Err(_) => Compiler::identify(&needed, "unread"),
        })
    };
    identify().unwrap_or(Compiler::Unknown)
}

/// The `.comment` section, which the loader does not map.
fn comment(file: &File) -> Option<Vec<u8>> {
    use libc::{Elf64_Ehdr as Header, Elf64_Shdr as Section};
    let read = |offset: u64, length: u64| {
        let mut bytes = vec![0; length.min(MAX_READ_BYTES) as usize];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let contents = |section: &[u8]| {
        let offset = u64::from_ne_bytes(field(section, offset_of!(Section, sh_offset))?);
        read(offset, u64::from_ne_bytes(field(section, offset_of!(Section, sh_size))?))
    };

    let header = read(0, size_of::<Header>() as u64)?;
    let start = u64::from_ne_bytes(field(&header, offset_of!(Header, e_shoff))?);
    let count = u16::from_ne_bytes(field(&header, offset_of!(Header, e_shnum))?);
    let names_index = u16::from_ne_bytes(field(&header, offset_of!(Header, e_shstrndx))?);
    let table = read(start, u64::from(count) * size_of::<Section>() as u64)?;
    let mut sections = table.chunks_exact(size_of::<Section>());
    let names = contents(sections.clone().nth(names_index.into())?)?;
    let name = |section| {
        names.get(u32::from_ne_bytes(field(section, offset_of!(Section, sh_name))?) as usize..)
    };
    contents(sections.find(|&section| name(section).is_some_and(|n| n.starts_with(b".comment\0")))?)
}

fn field<const BYTES: usize>(record: &[u8], offset: usize) -> Option<[u8; BYTES]> {
    record.get(offset..)?.first_chunk().copied()
}
