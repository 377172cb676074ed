//! Lists the run files in some folders, and reads their headers.

use super::{Error, Member, Unreadable};
use crate::{Progress, progress::Counter};
use mpilens_format::{EXTENSION, read_header};
use rayon::{iter::Either, prelude::*};
use std::{
    cmp::Reverse,
    fs, io,
    path::{Path, PathBuf},
};

/// At least one of the two lists has an entry.
pub fn members(
    places: &[PathBuf],
    progress: Progress,
) -> Result<(Vec<Member>, Vec<Unreadable>), Error> {
    let mut paths = Vec::new();
    for place in places {
        paths.extend(run_files(place)?);
    }
    if paths.is_empty() {
        return Err(why_no_files(places.first().map_or(Path::new("."), PathBuf::as_path)));
    }
    paths.sort();
    paths.dedup();

    let counter = Counter::new(progress, "Finding jobs", paths.len());
    let (members, unreadable) = paths.into_par_iter().partition_map(|path| {
        counter.step();
        match read_header(&path) {
            Ok(header) => Either::Left(Member { path, header }),
            Err(error) => Either::Right(Unreadable { path, error }),
        }
    });
    Ok((without_copies(members), unreadable))
}

fn run_files(place: &Path) -> Result<Vec<PathBuf>, Error> {
    match entries(place) {
        Ok(paths) => Ok(paths.into_iter().filter(|path| is_named_as_run(path)).collect()),
        Err(_) if place.is_file() => Ok(vec![place.to_owned()]),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::Missing(place.into())),
        Err(error) => Err(Error::Unlistable(place.into(), error)),
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn is_named_as_run(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

fn why_no_files(folder: &Path) -> Error {
    let mut inside = entries(folder).unwrap_or_default();
    if inside.is_empty() {
        return Error::Empty(folder.into());
    }
    inside.sort();
    let holds_runs =
        |path: &PathBuf| entries(path).is_ok_and(|paths| paths.iter().any(|p| is_named_as_run(p)));
    Error::Foreign { folder: folder.into(), nearby: inside.into_iter().find(holds_runs) }
}

/// Keeps the longest of several files of one process, since it is the latest copy.
fn without_copies(mut members: Vec<Member>) -> Vec<Member> {
    members.sort_by_cached_key(|Member { path, header }| {
        let length = path.metadata().map_or(0, |metadata| metadata.len());
        let process = (header.started.wall_ns, header.host.clone(), header.pid, header.rank);
        (process, Reverse(length))
    });
    members.dedup_by(|copy, kept| copy.header == kept.header);
    members
}
