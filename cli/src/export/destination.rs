//! Where an export goes. It is written beside its destination and renamed when complete, and it
//! replaces nothing but an earlier export.

use anyhow::{Result, anyhow, bail, ensure};
use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};
use tempfile::{Builder, NamedTempFile, TempDir};

/// Hidden, so that no tool takes a half-written file for data.
const STAGING: &str = ".mpilens-";

/// Writes a format that is one file, and that always begins with `signature`.
pub fn write_file(
    path: &Path,
    signature: &[u8],
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let buffered = |out: &mut dyn Write| -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    if path == Path::new("-") {
        return buffered(&mut io::stdout().lock());
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => bail!("it is a folder, and this format is one file"),
        // A pipe or a device, or an empty file such as the shell makes for /dev/stdout.
        Ok(found) if !found.is_file() || found.len() == 0 => {
            return buffered(&mut File::options().write(true).open(path)?);
        }
        Ok(_) if first_bytes(path, signature.len())? != signature => return Err(in_the_way(path)),
        _ => {}
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut staged = staged_file(path.parent().unwrap_or(&path))?;
    buffered(staged.as_file_mut())?;
    staged.persist(&path)?;
    Ok(())
}

/// Makes `folder` if it is missing. The file is removed unless it is persisted.
pub fn staged_file(folder: &Path) -> Result<NamedTempFile> {
    make_folder(folder)?;
    let usual = Permissions::from_mode(0o666);
    Ok(Builder::new().prefix(STAGING).permissions(usual).tempfile_in(folder)?)
}

pub fn staged_folder(folder: &Path) -> Result<TempDir> {
    make_folder(folder)?;
    Ok(Builder::new().prefix(STAGING).tempdir_in(folder)?)
}

fn make_folder(folder: &Path) -> Result<()> {
    ensure!(folder != Path::new("-"), "this format is a folder, and cannot go to standard output");
    // Other threads create the folder too, so checking for it first would be a race.
    fs::create_dir_all(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => anyhow!("{} is not a folder", folder.display()),
        _ => error.into(),
    })
}

pub fn first_bytes(path: &Path, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn in_the_way(path: &Path) -> anyhow::Error {
    anyhow!(
        "{} is not from an earlier export in this format: remove it, or choose another path",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{sync::Barrier, thread};

    #[test]
    fn threads_may_make_one_folder_at_once() {
        let (root, start) = (TempDir::new().unwrap(), Barrier::new(4));
        let make = |number: usize| {
            start.wait();
            make_folder(&root.path().join(number.to_string())).is_ok()
        };
        let count_failures = || (0..500).filter(|&number| !make(number)).count();
        let failures = thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(count_failures)).map(|it| it.join().unwrap())
        });
        assert_eq!(failures, [0; 4]);
    }

    #[test]
    fn a_file_in_place_of_the_folder_is_named() {
        let file = NamedTempFile::new().unwrap();
        let expected = format!("{} is not a folder", file.path().display());
        assert_eq!(make_folder(file.path()).unwrap_err().to_string(), expected);
    }
}
