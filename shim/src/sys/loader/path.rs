//! The absolute path of a loaded object.
//!
//! The loader's own name will not always do. The program has none, `/proc/self/exe` is the loader
//! under `ld.so program`, and a relative name dates from before any `chdir`.

use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStringExt;
use std::{env, ffi::OsString, fs::File, path, path::PathBuf};

/// The path of the object that the loader calls `name`, whose first segment is at `start`.
pub fn absolute(name: Vec<u8>, start: usize) -> PathBuf {
    let name = PathBuf::from(OsString::from_vec(name));
    if name.is_absolute() && !name.starts_with("/proc") {
        return name;
    }
    mapped_file(start).unwrap_or_else(|| {
        let is_program = name.as_os_str().is_empty();
        if is_program { env::current_exe() } else { path::absolute(&name) }.unwrap_or(name)
    })
}

fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = BufReader::new(File::open("/proc/self/maps").ok()?);
    let path = maps.split(b'\n').map_while(Result::ok).find_map(|line| file_in(&line, address))?;
    Some(OsString::from_vec(path).into())
}

/// The file that one line of `/proc/self/maps` names, if the line covers `address`.
fn file_in(line: &[u8], address: usize) -> Option<Vec<u8>> {
    let range = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
    let (start, end) = range.split_once('-')?;
    let parse = |hex| usize::from_str_radix(hex, 16).ok();
    if !(parse(start)?..parse(end)?).contains(&address) {
        return None;
    }
    let shown = line.get(line.iter().position(|&byte| byte == b'/')?..)?;
    let mut rest = shown.strip_suffix(b" (deleted)").unwrap_or(shown);
    let mut path = Vec::new();
    while let Some((&byte, tail)) = rest.split_first() {
        let (byte, tail) = rest.strip_prefix(br"\012").map_or((byte, tail), |tail| (b'\n', tail));
        path.push(byte);
        rest = tail;
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_marks_and_escapes_are_undone() {
        let line = br"1000-2000 r--p 00000000 fe:01 42      /a b/c\012d (deleted)";
        assert_eq!(file_in(line, 0x1000).unwrap(), b"/a b/c\nd");
        assert_eq!(file_in(line, 0x2000), None);
        assert_eq!(file_in(b"1000-2000 rw-p 00000000 00:00 0   [heap]", 0x1000), None);
    }
}
