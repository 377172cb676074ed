//! Arguments that are easy to misread: sentinels, junk that the standard ignores, large counts and
//! handles from another language. The expected figures are sums over two ranks.

use std::{collections::BTreeMap, fs};

use mpilens_bindings::library::Family;
use mpilens_fortran_tests::{Mpi, Program, Report, line_of};
use serde_json::json;

const GIBIBYTE: u64 = 1 << 30;

/// The program in `mpif.h`, `use mpi` and `mpi_f08`, as far as gfortran can use them.
fn in_each_binding(mpi: Mpi, name: &str) -> Vec<Program> {
    let count = mpi.features().fortran_bindings;
    let build = |binding| {
        let flags = [binding, "-w", "-fallow-argument-mismatch"];
        mpi.build().file(name).flags(flags).program()
    };
    ["-DMPIF_H", "-DUSE_MPI", "-DMPI_F08"].into_iter().take(count).map(build).collect()
}

#[track_caller]
fn assert_bytes(program: &Program, report: &Report, expected: &[(&str, (u64, u64))]) {
    let found: Vec<_> =
        expected.iter().map(|&(name, _)| (name, report.function(name).bytes())).collect();
    assert_eq!(found, expected, "{program:?}");
}

#[test]
fn sentinels_keep_their_meaning() {
    for mpi in Mpi::chosen_for_c() {
        let mut programs = in_each_binding(mpi, "arguments/sentinels.F90");
        programs.push(mpi.compile("arguments/sentinels.c"));
        for program in programs {
            let run = program.job(2).run();
            assert_eq!(run.stdout, "10 12 12 13 14 5 16 7 17 0 2 0\n", "{program:?}");
            let report = run.report();
            let expected = [
                ("MPI_Allreduce", (16, 16)),
                ("MPI_Allgather", (16, 16)),
                ("MPI_Send", (20, 0)),
                ("MPI_Recv", (0, 12)),
                ("MPI_Irecv", (0, 8)),
            ];
            assert_bytes(&program, &report, &expected);
            assert!(report.alarms().is_empty(), "{program:?}: {:?}", report.alarms());
        }
    }
}

#[test]
fn ignored_arguments_are_not_read() {
    // MPICH's layer for the standard ABI crashes on them by itself.
    for mpi in Mpi::chosen_for_c_if(|mpi| mpi != Mpi::StandardAbi) {
        let program = mpi.compile("arguments/ignored.c");
        let report = program.job(2).run_same_as_bare().report();
        let expected = [
            ("MPI_Gather", (8, 8)),
            ("MPI_Gatherv", (8, 8)),
            ("MPI_Igatherv", (8, 8)),
            ("MPI_Scatter", (8, 8)),
            ("MPI_Scatterv", (8, 8)),
            ("MPI_Reduce", (16, 8)),
            ("MPI_Allgather", (16, 16)),
            ("MPI_Allgatherv", (16, 16)),
            ("MPI_Alltoall", (16, 16)),
            ("MPI_Alltoallv", (16, 16)),
            ("MPI_Alltoallw", (16, 16)),
            ("MPI_Get_accumulate", (0, 16)),
        ];
        assert_bytes(&program, &report, &expected);
        assert!(report.alarms().is_empty(), "{mpi}: {:?}", report.alarms());
    }
}

#[test]
fn failed_calls_move_nothing() {
    for mpi in Mpi::chosen() {
        let program = mpi.compile("arguments/failures.c");
        let run = program.job(2).run_same_as_bare();
        // From version 5, Open MPI's Waitall hides the truncation where statuses are ignored.
        let is_hidden = mpi.is_open_mpi() && !mpi.is(Family::OpenMpi, &[4]);
        let (failed, arrived) = if is_hidden { (5, 8) } else { (6, 0) };
        assert_eq!(run.stdout, format!("{failed} failed\n"), "{mpi}");
        let report = run.report();
        assert_eq!(report.function("MPI_Ssend").calls(), 6, "{mpi}");
        assert_eq!(report.sites().bytes(), (32, 16 + arrived), "{mpi}");
        let truncated = line_of("arguments/failures.c", "too short");
        assert_eq!(report.sites().line(truncated).bytes(), (0, arrived), "{mpi}");
    }
}

#[test]
fn more_than_four_gibibytes_are_counted_in_full() {
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile("arguments/large.c");
        let expected = [
            ("MPI_Bcast", (10 * GIBIBYTE, 0)),
            ("MPI_Allgatherv", (10 * GIBIBYTE, 0)),
            ("MPI_Send", (5 * GIBIBYTE, 0)),
            ("MPI_Recv", (0, 5 * GIBIBYTE)),
        ];
        assert_bytes(&program, &program.job(2).run().report(), &expected);
    }
}

#[test]
fn large_counts_are_read_from_mpi_f08() {
    for mpi in Mpi::chosen_if(|mpi| mpi.features().has_large_counts) {
        let program = mpi.compile("arguments/large.f90");
        let expected = ["MPI_Bcast", "MPI_Allgatherv"].map(|name| (name, (5 * GIBIBYTE, 0)));
        assert_bytes(&program, &program.job(1).run().report(), &expected);
    }
}

#[test]
fn the_librarys_own_calls_are_not_counted() {
    for mpi in Mpi::chosen_for_c_if(Mpi::has_fortran) {
        for program in in_each_binding(mpi, "arguments/inner_calls.F90") {
            // Open MPI 4 has two I/O layers, and ROMIO is the one that calls MPI.
            let io = if mpi == Mpi::OpenMpi4 { "romio321" } else { "ompio" };
            let run = program.job(2).env("OMPI_MCA_io", io).run();
            assert_eq!(run.stdout, "0 1 1 1 3 4 4 6 7 7 9 10 10 12\n", "{program:?}");
            let report = run.report();
            let expected = [
                ("MPI_Init", 2),
                ("MPI_Comm_rank", 2),
                ("MPI_Alltoall", 14),
                ("MPI_Send", 1),
                ("MPI_Recv", 1),
                ("MPI_File_open", 2),
                ("MPI_File_write_at_all", 2),
                ("MPI_File_close", 2),
                ("MPI_Finalize", 2),
            ];
            assert_eq!(report.sites().calls_by_function(), expected.into(), "{program:?}");
            assert_eq!(report.sites().with("binding", "c").calls(), 0, "{program:?}");
            let expected = [
                ("MPI_Alltoall", (112, 112)),
                ("MPI_Send", (16, 0)),
                ("MPI_Recv", (0, 16)),
                ("MPI_File_write_at_all", (96, 0)),
            ];
            assert_bytes(&program, &report, &expected);
        }
    }
}

#[test]
fn handles_are_followed_from_one_language_to_another() {
    for mpi in Mpi::chosen() {
        let build = mpi.build().file("arguments/handed_over.c").file("arguments/handed_over.f90");
        let report = build.program().job(2).run().report();
        let receives = report.function("MPI_Irecv");
        assert_eq!(receives.clone().with("binding", "c").bytes(), (0, 24), "{mpi}");
        assert_eq!(receives.bytes(), (0, 72), "{mpi}");
        assert_eq!(report.function("MPI_Send").bytes(), (72, 0), "{mpi}");
        assert!(report.alarms().is_empty(), "{mpi}: {:?}", report.alarms());
    }
}

/// The shim remembers what it worked out for a site's last call.
#[test]
fn a_repeated_call_follows_its_changing_arguments() {
    for mpi in Mpi::chosen_for_c() {
        let mut programs = in_each_binding(mpi, "arguments/repeats.F90");
        programs.push(mpi.compile("arguments/repeats.c"));
        for program in programs {
            let run = program.job(3).run();
            let mut recorded = vec![String::new(); 3];
            for call in run.dump() {
                for transfer in call["transfers"].as_array().unwrap() {
                    let (sent, received) = (&transfer["bytes_sent"], &transfer["bytes_received"]);
                    let to = transfer["peer"]
                        .as_i64()
                        .filter(|_| transfer["kind"] == "send")
                        .unwrap_or(-1);
                    if sent != 0 || received != 0 {
                        let name = transfer["function"].as_str().unwrap();
                        recorded[call["rank"].as_u64().unwrap() as usize] +=
                            &format!("{name} {to} {sent} {received}\n");
                    }
                }
            }
            for (rank, recorded) in recorded.iter().enumerate() {
                let account = fs::read_to_string(run.folder().join(format!("fort.1{rank}")));
                assert_eq!(*recorded, account.unwrap(), "rank {rank} of {program:?}");
            }
        }
    }
}

/// What the shim remembers is bounded, and a long walk overflows each of its tables.
#[test]
fn many_sets_of_arguments_in_any_order_are_told_apart() {
    for mpi in Mpi::chosen_for_c_if(Mpi::has_fortran) {
        for program in in_each_binding(mpi, "arguments/walk.F90") {
            let run = program.job(2).run();
            let mut expected: Vec<_> = (0..2)
                .map(|rank| fs::read_to_string(run.folder().join(format!("fort.1{rank}"))).unwrap())
                .flat_map(|account| Vec::from_iter(account.lines().map(String::from)))
                .collect();
            let (mut recorded, mut totals) = (vec![], BTreeMap::<String, u64>::new());
            for call in run.dump() {
                for transfer in call["transfers"].as_array().unwrap() {
                    let number = |field: &str| transfer[field].as_u64().unwrap();
                    let bytes = number("bytes_sent") + number("bytes_received");
                    if bytes > 0 {
                        let name = transfer["function"].as_str().unwrap();
                        let (rank, peer, tag) = (&call["rank"], number("peer"), number("tag"));
                        recorded.push(format!("{name} {rank} {peer} {tag} {bytes}"));
                        *totals.entry(name.into()).or_default() += bytes;
                    }
                }
            }
            recorded.sort();
            expected.sort();
            assert_eq!(recorded.iter().zip(&expected).find(|(a, b)| a != b), None, "{program:?}");
            assert_eq!(recorded.len(), expected.len(), "{program:?}");
            let report = run.report();
            for (name, bytes) in totals {
                let (sent, received) = report.function(&name).bytes();
                assert_eq!(sent + received, bytes, "{name} in {program:?}");
            }
            assert!(report.alarms().is_empty(), "{program:?}: {:?}", report.alarms());
        }
    }
}

#[test]
fn rare_datatypes_and_handles_are_measured() {
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile("arguments/rarities.c");
        let run = program.job(2).run();
        let (report, expected) = (
            run.report(),
            [
                ("MPI_Allreduce", (72, 72)),
                ("MPI_Sendrecv_replace", (0, 0)),
                ("MPI_Bcast", (38, 38)),
                ("MPI_Irecv", (0, 6)),
                ("MPI_Mrecv", (0, 0)),
                ("MPI_Put", (48, 0)),
                ("MPI_File_write_all", (24, 0)),
            ],
        );
        assert_bytes(&program, &report, &expected);
        assert!(report.alarms().is_empty(), "{mpi}: {:?}", report.alarms());
        let waits = run.dump().into_iter().filter(|call| call["function"] == "MPI_Wait");
        let envelopes: Vec<_> =
            waits.map(|wait| json!([wait["rank"], wait["peer"], wait["tag"]])).collect();
        assert_eq!(envelopes, [json!([0, 1, 41]), json!([1, 0, 40])], "{mpi}");
    }
}

#[test]
fn a_persistent_send_is_followed_when_a_start_changes_its_handle() {
    for mpi in Mpi::chosen() {
        let report = mpi.compile("arguments/restarted.c").job(2).run().report();
        assert_eq!(report.function("MPI_Bsend_init").bytes(), (5 << 20, 0), "{mpi}");
    }
}
