//! However many regions and stacks a program has, sites and memory stay within the bounds that
//! docs/compatibility.md states, and every call is counted.

use crate::support::{ANY_MPI, run_files};
use mpilens_format::RunFile;
use mpilens_fortran_tests::repository;

const MAX_SITES_WITH_STACKS: usize = 1 << 15;
const MAX_SITES_IN_REGIONS: usize = 1 << 16;
const MAX_ADDED_MEGABYTES: u64 = 100;
const MAX_FILE_MEGABYTES: u64 = 32;
/// An upper bound on the number of places from which the program calls MPI.
const PLACES: usize = 260;

fn check(scenario: &str, size: u64, barriers: u64, max_sites: usize) {
    let include = format!("-I{}", repository().join("api/c").display());
    let program = ANY_MPI.build().file("hazards/growth.c").flags([include]).program();
    let job = program.job(1).args([scenario, &size.to_string()]);
    let runs = [job.clone().bare().run(), job.preloaded().run()];
    let [bare, with] = runs.each_ref().map(|run| run.stdout.trim().parse::<u64>().unwrap() >> 10);
    assert!(with <= bare + MAX_ADDED_MEGABYTES, "{with} MB, and {bare} MB without mpilens");

    let file = RunFile::open(&run_files(&runs[1].out())[0]).unwrap();
    let (sites, totals) = (&file.definitions.sites, file.totals.as_ref().unwrap());
    let counted = totals.sites.iter().filter(|it| sites[&it.site].routine == "MPI_Barrier");
    assert_eq!(counted.map(|it| it.calls).sum::<u64>(), barriers);
    assert!(sites.len() <= max_sites + PLACES, "{} sites", sites.len());
    assert!(totals.warnings.iter().any(|it| it.contains("too many")), "{:?}", totals.warnings);
    let bytes = file.path.metadata().unwrap().len();
    assert!(bytes >> 20 < MAX_FILE_MEGABYTES, "a file of {bytes} bytes");
}

#[test]
fn regions_times_sites_are_bounded() {
    check("regions", 4000, 4000 * 256, MAX_SITES_IN_REGIONS);
}

#[test]
fn stacks_are_bounded() {
    check("stacks", 200_000, 200_000, MAX_SITES_WITH_STACKS);
}
