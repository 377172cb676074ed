//! Reads the calling thread's Python frames from the interpreter's memory.
//!
//! It runs no Python code and needs no GIL: only this thread changes its frames, and they keep their
//! code objects alive. The layouts are those of the final releases of CPython with a GIL.

use super::{loader, save_warning};
use mpilens_format::ScriptFrame;
use std::{
    ffi::{CStr, c_char},
    mem::transmute,
    slice,
    sync::OnceLock,
};

/// Offsets in bytes.
struct Layout {
    /// From the thread's state to its frame, through one or two pointers.
    current: &'static [usize],
    previous: usize,
    code: usize,
    /// An index, or from 3.11 a pointer into the instructions.
    position: usize,
    /// From 3.11: of the frame's owner, and of the instructions in a code object.
    owner_and_instructions: Option<[usize; 2]>,
    file_and_name: [usize; 2],
    /// The offsets of the characters in an ASCII string and in a non-ASCII string.
    characters: [usize; 2],
}

const V3_10: Layout = Layout {
    current: &[24],
    previous: 24,
    code: 32,
    position: 96,
    owner_and_instructions: None,
    file_and_name: [104, 112],
    characters: [48, 72],
};
const V3_11: Layout = Layout {
    current: &[56, 8],
    previous: 48,
    position: 56,
    owner_and_instructions: Some([69, 184]),
    file_and_name: [112, 120],
    ..V3_10
};
const V3_12: Layout = Layout {
    current: &[56, 0],
    previous: 8,
    code: 0,
    owner_and_instructions: Some([70, 192]),
    characters: [40, 56],
    ..V3_11
};
const V3_13: Layout = Layout { current: &[72], owner_and_instructions: Some([70, 200]), ..V3_12 };
const V3_14: Layout = Layout { owner_and_instructions: Some([74, 208]), ..V3_13 };
/// Frames with this owner or a higher one are the interpreter's own.
const INTERNAL_OWNER: u8 = 3;

pub struct Interpreter {
    layout: Layout,
    thread_state: unsafe extern "C" fn() -> usize,
    line_at: unsafe extern "C" fn(usize, i32) -> i32,
    code_type: usize,
}

/// Identifies a frame. A later code object may reuse the address of a freed one, but is unlikely to
/// reuse those of its strings too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    code: usize,
    strings: [usize; 2],
    offset: i32,
}

/// The interpreter that the process had at its first MPI call, if its frames can be read.
pub fn interpreter() -> Option<&'static Interpreter> {
    static FOUND: OnceLock<Option<Interpreter>> = OnceLock::new();
    if FOUND.get().is_none() {
        // Not inside the cell's lock, since the search takes the loader's lock.
        let _ = FOUND.set(Interpreter::find());
    }
    FOUND.get()?.as_ref()
}

impl Interpreter {
    fn find() -> Option<Self> {
        type Version = unsafe extern "C" fn() -> *const c_char;
        // SAFETY: these are the functions' types, and each may be called at any time.
        unsafe {
            let version = transmute::<usize, Version>(loader::first_definition(c"Py_GetVersion")?);
            let version = CStr::from_ptr(version()).to_string_lossy();
            let Some(layout) = layout_of(&version) else {
                let is_running = loader::first_definition(c"Py_IsInitialized")?;
                (transmute::<usize, unsafe extern "C" fn() -> i32>(is_running)() != 0)
                    .then_some(())?;
                save_warning(
                    "Python lines are missing: mpilens reads the frames of CPython 3.10 to 3.14, with the GIL",
                );
                return None;
            };
            let thread_state = loader::first_definition(c"PyGILState_GetThisThreadState")?;
            let line_at = loader::first_definition(c"PyCode_Addr2Line")?;
            Some(Self {
                layout,
                thread_state: transmute::<usize, unsafe extern "C" fn() -> usize>(thread_state),
                line_at: transmute::<usize, unsafe extern "C" fn(usize, i32) -> i32>(line_at),
                code_type: loader::first_definition(c"PyCode_Type")?,
            })
        }
    }

    /// An address in its code.
    pub fn address(&self) -> usize {
        self.line_at as usize
    }

    /// The calling thread's frames, innermost first.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        let Layout { current, previous, .. } = self.layout;
        // SAFETY: each pointer is null or leads to a live structure of this thread.
        let follow =
            |at: usize, offset: &usize| Some(unsafe { read(at + offset) }).filter(|&it| it != 0);
        // SAFETY: it may be called without the GIL.
        let state = Some(unsafe { (self.thread_state)() }).filter(|&it| it != 0);
        let first = state.and_then(|state| current.iter().try_fold(state, follow));
        std::iter::successors(first, move |&frame| follow(frame, &previous))
            // SAFETY: the frame is live.
            .filter_map(|frame| unsafe { self.position(frame) })
    }

    unsafe fn position(&self, frame: usize) -> Option<Position> {
        let layout = &self.layout;
        // SAFETY: the caller vouches for the frame, and the code object's type is checked.
        unsafe {
            let is_internal = |[owner, _]: [usize; 2]| read::<u8>(frame + owner) >= INTERNAL_OWNER;
            if layout.owner_and_instructions.is_some_and(is_internal) {
                return None;
            }
            // From 3.14 the low bits are tags.
            let code = Some(read::<usize>(frame + layout.code) & !3)
                .filter(|&code| code != 0 && read::<usize>(code + 8) == self.code_type)?;
            let offset = match layout.owner_and_instructions {
                Some([_, first]) => {
                    read::<usize>(frame + layout.position).wrapping_sub(code + first) as i32
                }
                None => 2 * read::<i32>(frame + layout.position),
            };
            Some(Position { code, strings: layout.file_and_name.map(|it| read(code + it)), offset })
        }
    }

    /// # Safety
    /// `position` is one of the calling thread's frames now.
    pub unsafe fn describe(&self, position: &Position) -> ScriptFrame {
        // SAFETY: the frame keeps the code object and its strings alive.
        let ([file, function], line) = unsafe {
            (
                position.strings.map(|it| self.text(it)),
                (self.line_at)(position.code, position.offset),
            )
        };
        // Such as `<string>`.
        let path = std::path::absolute(&file).ok().filter(|_| !file.starts_with('<'));
        let file = path.map_or(file, |path| path.to_string_lossy().into_owned());
        ScriptFrame { file, function, line: line.max(0) as u32 }
    }

    unsafe fn text(&self, string: usize) -> String {
        // SAFETY: the caller vouches for the string. A compact one holds its own characters.
        unsafe {
            let (length, state) = (read::<usize>(string + 16), read::<u8>(string + 32));
            let (width, is_compact, is_ascii) =
                (usize::from(state >> 2 & 7), state & 32 != 0, state & 64 != 0);
            if !is_compact || width == 0 {
                return "?".to_owned();
            }
            let start = string + self.layout.characters[usize::from(!is_ascii)];
            let point =
                |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
            let points =
                slice::from_raw_parts(start as *const u8, length * width).chunks(width).map(point);
            points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
    }
}

unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller vouches for the address.
    unsafe { (address as *const T).read() }
}

/// `version` is such as `3.12.1 (main, ...)`.
fn layout_of(version: &str) -> Option<Layout> {
    let (minor, patch) = version.strip_prefix("3.")?.split(' ').next()?.split_once('.')?;
    let is_final = patch.trim_end_matches('+').parse::<u32>().is_ok();
    let is_supported = is_final && !version.contains("free-threading") && !version.contains("PyPy");
    let index = minor.parse::<usize>().ok()?.checked_sub(10).filter(|_| is_supported)?;
    [V3_10, V3_11, V3_12, V3_13, V3_14].into_iter().nth(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_final_releases_with_a_known_layout_are_read() {
        for version in ["3.10.0 (default)", "3.11.2 (main, Jan 1)", "3.14.8 | packaged by someone"]
        {
            assert!(layout_of(version).is_some(), "{version}");
        }
        for version in [
            "3.9.18 (main)",
            "3.15.0 (main)",
            "3.14.0rc1 (main)",
            "3.14.0 free-threading build",
            "2.7.18",
        ] {
            assert!(layout_of(version).is_none(), "{version}");
        }
    }
}
