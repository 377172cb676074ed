//! Fortran's arguments reach the library unchanged, and each call counts under its own binding.

use crate::support::{barriers, clean_report};
use mpilens_fortran_tests::Mpi;

#[test]
fn one_language_starts_mpi_and_others_use_and_end_it() {
    let bindings = ["c", "fortran", "f08", "fortran"];
    for mpi in Mpi::chosen() {
        let sources = mpi.build().file("hazards/languages.f90").file("hazards/languages.c");
        let program = sources.program();
        for first in 0..3 {
            let report = clean_report(&program.job(1).arg(first.to_string()).run());
            let calls =
                |function, binding| report.function(function).with("binding", binding).calls();
            assert_eq!(calls("MPI_Init", bindings[first]), 1, "{mpi}");
            assert_eq!(calls("MPI_Finalize", bindings[first + 1]), 1, "{mpi}");
            assert_eq!(
                ["c", "fortran", "f08"].map(|b| calls("MPI_Barrier", b)),
                [1, 2, 1],
                "{mpi}"
            );
            assert_eq!(report.function("MPI_Irecv").bytes(), (0, 12), "{mpi}");
            // MPICH converts a handle with a macro.
            let conversions = u64::from(mpi.is_open_mpi());
            assert_eq!(report.sites().calls(), 9 + conversions, "{mpi}");
        }
    }
}

#[test]
fn error_codes_strings_and_callbacks_are_the_programs_own() {
    for mpi in Mpi::chosen() {
        for flag in ["-DF08", "-UF08"] {
            let program = mpi.build().file("hazards/arguments.F90").flags([flag]).program();
            let run = program.job(1).run();
            let expected = "success gives 0\nbad rank T\nbad type T\nerrors handled 1\n\
                file made T\nnamed binary\ninfo and\ndeleted 41\nproducts 10 21\ndeleted 20\n";
            assert_eq!(run.stdout, expected, "{}", *run);

            let report = run.report();
            let sends = report.function("MPI_Send");
            assert_eq!((sends.calls(), sends.bytes()), (4, (0, 0)), "{mpi} {flag}");
            // Two of the calls of MPI_Error_class are not made by a callback.
            let functions = ["MPI_Error_class", "MPI_Comm_size", "MPI_Comm_rank", "MPI_Type_size"];
            let calls = functions.map(|function| report.function(function).calls());
            assert_eq!(calls, [3, 1, 2, 1], "{mpi} {flag}");
            assert_eq!(report.sites().calls(), 31, "{:?}", report.sites().calls_by_function());
        }
    }
}

#[test]
fn pcontrol_pauses_fortran_from_before_init() {
    for mpi in Mpi::chosen() {
        for flag in ["-DBINDING=mpi", "-DBINDING=mpi_f08"] {
            let program = mpi.build().file("hazards/pcontrol.F90").flags([flag]).program();
            assert_eq!(barriers(&clean_report(&program.job(1).run())), 2, "{mpi} {flag}");
        }
    }
}

#[test]
fn odd_descriptors_are_neither_changed_nor_trusted() {
    for mpi in Mpi::chosen() {
        let run = mpi.compile("hazards/descriptors.f90").job(2).run();
        let (bounds, untouched) = ("bounds and sum -2 5 12", "untouched 16");
        let expected = ["allocated F", bounds, bounds, "gathered 4 5 4 5", untouched, untouched];
        assert_eq!(run.sorted_lines(), expected, "{mpi}");

        let report = clean_report(&run);
        assert_eq!(report.function("MPI_Gather").bytes(), (16, 16), "{mpi}");
        assert_eq!(report.function("MPI_Sendrecv").bytes(), (0, 0), "{mpi}");
    }
}

#[test]
fn an_unknown_compilers_hidden_words_arrive_and_its_buffers_are_not_followed() {
    let layer = Mpi::Mpich4.build().file("hazards/foreign_layer.c").shared_library();
    let caller = Mpi::Mpich4.build().text("empty.f90", "").file("hazards/foreign_caller.c");
    let run = caller.link([layer]).program().job(1).run();
    assert_eq!(run.stdout, "hidden 11 12\nhidden 21 22\n");
    let report = clean_report(&run);
    assert_eq!(report.function("MPI_Sendrecv").bytes(), (12, 12));
    assert_eq!(report.function("MPI_Allgather").bytes(), (12, 0));
}
