//! Reads `/etc/ld.so.cache`, glibc's list of the system's libraries.

use std::{
    ffi::{CStr, OsStr},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_BYTES: usize = 48;
const ENTRY_BYTES: usize = 24;

pub struct Cache(Vec<u8>);

impl Cache {
    /// A cache that cannot be read is empty, as it is to the loader.
    pub fn read() -> Self {
        let mut bytes = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        // Before glibc 2.32 a table in an older format comes first.
        let start = memchr::memmem::find(&bytes, MAGIC).unwrap_or(bytes.len());
        Self(bytes.split_off(start))
    }

    /// The files listed under `name`, for any architecture, without those tuned to one processor.
    pub fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let count = word(&self.0, MAGIC.len()).unwrap_or(0);
        let entries = self.0.get(HEADER_BYTES..).unwrap_or_default().chunks_exact(ENTRY_BYTES);
        entries.take(count).filter_map(move |entry| {
            let (key, path) = (self.text(word(entry, 4)?)?, self.text(word(entry, 8)?)?);
            let is_for_any_processor = entry[16..] == [0; 8];
            (key == name && is_for_any_processor).then(|| Path::new(path).to_owned())
        })
    }

    fn text(&self, offset: usize) -> Option<&OsStr> {
        Some(OsStr::from_bytes(CStr::from_bytes_until_nul(self.0.get(offset..)?).ok()?.to_bytes()))
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}
