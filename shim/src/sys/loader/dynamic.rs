//! An object's dynamic section: the symbols that it defines and the ones that it refers to.

use super::image::{Image, Plain};
use libc::{Elf64_Rela, Elf64_Sym};
use std::{ffi::CStr, iter};

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_RELACOUNT: usize = 0x6fff_fff9;

const SHN_UNDEF: u16 = 0;
const STB_LOCAL: u8 = 0;
const STB_WEAK: u8 = 2;
const STT_TLS: u8 = 6;
const STT_GNU_IFUNC: u8 = 10;
/// Marks an old version of a symbol, to which no new reference binds.
const VERSION_HIDDEN: u16 = 0x8000;

/// A symbol's name, hashed once for a search through many objects.
pub struct Name {
    bytes: Vec<u8>,
    gnu_hash: u32,
    sysv_hash: u32,
}

impl Name {
    pub fn new(name: impl Into<Vec<u8>>) -> Self {
        let bytes = name.into();
        let gnu = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
        let sysv = |hash: u32, &byte: &u8| {
            let hash = (hash << 4).wrapping_add(byte.into());
            (hash ^ ((hash >> 24) & 0xf0)) & 0x0fff_ffff
        };
        let (gnu_hash, sysv_hash) = (bytes.iter().fold(5381, gnu), bytes.iter().fold(0, sysv));
        Self { bytes, gnu_hash, sysv_hash }
    }
}

pub enum Definition {
    At(usize),
    /// The address of a function that returns the address.
    Indirect(usize),
}

/// A word that the loader fills with a symbol's address.
pub struct Reference<'a> {
    pub slot: usize,
    symbol: &'a Elf64_Sym,
    strings: &'a [u8],
}

impl<'a> Reference<'a> {
    pub fn name(&self) -> &'a [u8] {
        string(self.strings, self.symbol.st_name as usize)
    }

    /// Whether the slot is left null if nothing defines the symbol.
    pub fn is_optional(&self) -> bool {
        self.symbol.st_info >> 4 == STB_WEAK && self.symbol.st_shndx == SHN_UNDEF
    }
}

/// A table that the object lacks is empty.
pub struct Dynamic<'a> {
    image: Image<'a>,
    entries: &'a [[usize; 2]],
    strings: &'a [u8],
    symbols: &'a [Elf64_Sym],
    versions: &'a [u16],
    gnu_hash: &'a [u32],
    sysv_hash: &'a [u32],
}

impl<'a> Dynamic<'a> {
    pub fn of(image: &Image<'a>) -> Self {
        let section = image.segments(libc::PT_DYNAMIC).next();
        let all: &[[usize; 2]] = section.map_or(&[], |section| image.table_at(section.start));
        let entries = all.split(|&[tag, _]| tag == DT_NULL).next().unwrap_or_default();
        Self {
            image: *image,
            entries,
            strings: table(image, entries, DT_STRTAB),
            symbols: table(image, entries, DT_SYMTAB),
            versions: table(image, entries, DT_VERSYM),
            gnu_hash: table(image, entries, DT_GNU_HASH),
            sysv_hash: table(image, entries, DT_HASH),
        }
    }

    /// The names of the libraries that the object was linked with.
    pub fn needed(&self) -> impl Iterator<Item = &'a [u8]> {
        values(self.entries, DT_NEEDED).map(|offset| string(self.strings, offset))
    }

    pub fn defines(&self, name: &Name) -> bool {
        self.definition(name).is_some()
    }

    pub fn definition(&self, name: &Name) -> Option<Definition> {
        if self.gnu_hash.is_empty() { self.search_sysv(name) } else { self.search_gnu(name) }
    }

    fn search_gnu(&self, name: &Name) -> Option<Definition> {
        let (&[buckets, first_hashed, filter_words, _], rest) =
            self.gnu_hash.split_first_chunk()?;
        let (_filter, rest) = rest.split_at_checked(2 * filter_words as usize)?;
        let (starts, hashes) = rest.split_at_checked(buckets as usize)?;
        let start = *starts.get(name.gnu_hash.checked_rem(buckets)? as usize)? as usize;
        let chain = hashes.get(start.checked_sub(first_hashed.max(1) as usize)?..)?;
        // The lowest bit of a stored hash ends the chain.
        let chain = chain.split_inclusive(|hash| hash & 1 == 1).next()?;
        (start..)
            .zip(chain)
            .filter(|&(_, hash)| hash | 1 == name.gnu_hash | 1)
            .find_map(|(index, _)| self.definition_at(index, name))
    }

    fn search_sysv(&self, name: &Name) -> Option<Definition> {
        let (&[buckets, symbols], rest) = self.sysv_hash.split_first_chunk()?;
        let (starts, links) = rest.split_at_checked(buckets as usize)?;
        let start = starts.get(name.sysv_hash.checked_rem(buckets)? as usize);
        iter::successors(start, |&&index| links.get(index as usize))
            .take_while(|&&index| index != 0)
            .take(symbols as usize)
            .find_map(|&index| self.definition_at(index as usize, name))
    }

    fn definition_at(&self, index: usize, name: &Name) -> Option<Definition> {
        let symbol = self.symbols.get(index)?;
        let (binding, kind) = (symbol.st_info >> 4, symbol.st_info & 0xf);
        let is_offered = symbol.st_shndx != SHN_UNDEF
            && binding != STB_LOCAL
            && kind != STT_TLS
            && self.versions.get(index).is_none_or(|version| version & VERSION_HIDDEN == 0);
        if !is_offered || string(self.strings, symbol.st_name as usize) != name.bytes {
            return None;
        }
        let address = self.image.bias.wrapping_add(symbol.st_value as usize);
        Some(match kind {
            STT_GNU_IFUNC => Definition::Indirect(address),
            _ => Definition::At(address),
        })
    }

    /// References that hold an address as data, which the code can test.
    pub fn data_references(&self) -> impl Iterator<Item = Reference<'a>> {
        let without_symbol = values(self.entries, DT_RELACOUNT).next().unwrap_or(0);
        self.references(DT_RELA, DT_RELASZ, without_symbol)
    }

    /// References through the procedure linkage table.
    pub fn call_references(&self) -> impl Iterator<Item = Reference<'a>> {
        self.references(DT_JMPREL, DT_PLTRELSZ, 0)
    }

    fn references(
        &self,
        table_tag: usize,
        size_tag: usize,
        skipped: usize,
    ) -> impl Iterator<Item = Reference<'a>> {
        let count = values(self.entries, size_tag).next().unwrap_or(0) / size_of::<Elf64_Rela>();
        let relocations: &[Elf64_Rela] = table(&self.image, self.entries, table_tag);
        relocations.get(skipped..count).unwrap_or_default().iter().filter_map(|relocation| {
            Some(Reference {
                slot: self.image.bias.wrapping_add(relocation.r_offset as usize),
                symbol: self.symbols.get((relocation.r_info >> 32) as usize)?,
                strings: self.strings,
            })
        })
    }
}

fn values(entries: &[[usize; 2]], wanted: usize) -> impl Iterator<Item = usize> {
    entries.iter().filter(move |&&[tag, _]| tag == wanted).map(|&[_, value]| value)
}

fn table<'a, T: Plain>(image: &Image<'a>, entries: &[[usize; 2]], tag: usize) -> &'a [T] {
    let Some(address) = values(entries, tag).next() else { return &[] };
    // glibc adds the bias in place, but only where the dynamic section is writable.
    image.table_at(if image.contains(address) { address } else { image.bias.wrapping_add(address) })
}

fn string(strings: &[u8], offset: usize) -> &[u8] {
    let tail = strings.get(offset..).unwrap_or_default();
    CStr::from_bytes_until_nul(tail).unwrap_or_default().to_bytes()
}
