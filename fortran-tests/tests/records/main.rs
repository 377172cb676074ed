//! What the run files hold, read without the analysis.

mod members;
mod specialised;
mod terms;

use mpilens_format::{
    EXTENSION, RunFile,
    calls::{Call, Record},
};
use mpilens_fortran_tests::Run;

/// In the order of the ranks.
fn files(run: &Run) -> Vec<RunFile> {
    let paths = run.out().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
    let mut files: Vec<_> = paths.map(|path| RunFile::open(&path).unwrap()).collect();
    files.sort_by_key(|file| file.header.rank);
    files
}

/// Gives each call, with the name of its routine, to `visit`.
fn each_call(file: &RunFile, mut visit: impl FnMut(&str, Call)) {
    let damage = file.read_records(|_, record| {
        if let Record::Call(call) = record {
            visit(&file.definitions.sites[&call.site].routine, call);
        }
    });
    assert!(damage.unwrap().is_empty() && !file.is_damaged(), "{}", file.path.display());
}
