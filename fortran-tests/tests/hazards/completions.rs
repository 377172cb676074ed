//! Wait, Test and their variants return the same as without mpilens, and record the right bytes.

use crate::support::clean_report;
use mpilens_fortran_tests::{Mpi, line_of};

#[test]
fn a_lent_status_changes_no_error_and_no_handle() {
    for mpi in Mpi::chosen_for_c() {
        let run = mpi.compile("hazards/truncated.c").job(1).run_same_as_bare();
        assert_eq!(run.sorted_lines().len(), 16, "{mpi}");
        let (report, line) = (run.report(), line_of("hazards/truncated.c", "/* whole */"));
        assert_eq!(report.sites().line(line).bytes(), (0, 16 * 12), "{mpi}");
    }
}

#[test]
fn an_f08_index_names_the_request_that_finished() {
    for mpi in Mpi::chosen() {
        let report = clean_report(&mpi.compile("hazards/indices.f90").job(1).run());
        let received = [1, 2, 3].map(|column| {
            let line = line_of("hazards/indices.f90", &format!("inbox(:, {column})"));
            report.sites().line(line).bytes().1
        });
        assert_eq!(received, [4 * 4, 4 * 40, 4 * 400], "{mpi}");
    }
}
