//! Wait, Test and their kin give the program what they give it bare, and the right bytes.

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
