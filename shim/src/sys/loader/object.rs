//! Names the file behind a code address, so that its symbols can be read after the run.

use super::{image::with_image_at, path};
use mpilens_format::Module;
use parking_lot::Mutex;
use std::os::unix::{ffi::OsStringExt, fs::MetadataExt};
use std::sync::Arc;

/// After any `dlclose`, a loaded object may be described anew: compare modules, not pointers.
#[derive(Debug)]
pub struct Object {
    pub module: Module,
    /// What the loader added to the addresses in the object's headers.
    pub bias: usize,
    key: Key,
}

/// Identifies a loaded object: its link-map position is stable until the next unload.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Key {
    unloads: u64,
    position: usize,
}

static KNOWN: Mutex<Vec<Arc<Object>>> = Mutex::new(Vec::new());

pub fn object_at(address: usize) -> Option<Arc<Object>> {
    let (key, bias, start, name, build_id) = with_image_at(address, |image| {
        let key = Key { unloads: image.unloads, position: image.position };
        let start = image.segments(libc::PT_LOAD).next()?.start;
        let build_id = image.build_id().unwrap_or_default();
        Some((key, image.bias, start, image.name.to_vec(), build_id.to_vec()))
    })?;
    if let Some(known) = KNOWN.lock().iter().find(|known| known.key == key) {
        return Some(Arc::clone(known));
    }

    let path = path::absolute(name, start);
    let (file_bytes, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime()));
    let path = path.into_os_string().into_vec();
    let module = Module { path, build_id, file_bytes, modified: modified.max(0) as u64 };
    let object = Arc::new(Object { module, bias, key });

    let mut known = KNOWN.lock();
    known.retain(|other| other.key.unloads >= key.unloads);
    known.push(Arc::clone(&object));
    Some(object)
}
