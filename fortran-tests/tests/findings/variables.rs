//! Counts and datatypes are checked against the variables that the debug information describes.

use crate::{
    check, findings, names,
    rules::{assert_finds_the_marked_lines, on_line},
};
use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

#[test]
fn c_variables_are_known_with_and_without_optimisation() {
    const PROGRAM: &str = "findings/variables.c";
    for (mpi, level) in Mpi::chosen_for_c().into_iter().flat_map(|it| [(it, "-O0"), (it, "-O2")]) {
        let run = mpi.build().file(PROGRAM).flags([level, "-w"]).program().job(1).run();
        let checked = assert_finds_the_marked_lines(mpi, PROGRAM, &run);
        for (call, message) in [
            ("(pointer, 7", "MPI_Bcast needs 28 bytes of `buffer`, which has 24"),
            ("(table, count", "MPI_Bcast needs 48 bytes of `buffer`, which has 40"),
            ("(given + 1", "MPI_Bcast is given MPI_FLOAT for `buffer`, which is 8-byte real"),
        ] {
            assert_eq!(on_line(&checked, PROGRAM, call)["message"], message, "{mpi} {level}");
        }
    }
}

#[test]
fn members_and_containers_are_known_in_cpp() {
    const PROGRAM: &str = "findings/variables.cpp";
    let build = Mpi::Mpich4.build().file(PROGRAM).flags(["-DMPICH_SKIP_MPICXX"]);
    assert_finds_the_marked_lines(Mpi::Mpich4, PROGRAM, &build.program().job(1).run());
}

#[test]
fn fortran_variables_are_known_through_the_module_and_the_header() {
    const PROGRAM: &str = "findings/variables.F90";
    for mpi in Mpi::chosen() {
        for own in [["-O0", "-DHEADER"], ["-O2", "-DMODULE"]] {
            let build = mpi.build().file(PROGRAM).flags(own);
            let program = build.flags(["-fallow-argument-mismatch", "-w"]).program();
            assert_finds_the_marked_lines(mpi, PROGRAM, &program.job(1).run());
        }
    }
}

#[test]
fn a_wrong_datatype_is_named_though_it_damages_the_heap() {
    const PROGRAM: &str = "findings/mask_as_real8.f90";
    for mpi in Mpi::chosen() {
        let checked = check(&mpi.compile(PROGRAM).job(2).output());
        for call in ["MPI_Irecv", "MPI_Send"] {
            let line = line_of(PROGRAM, &format!("call {call}"));
            let is_meant = |it: &&Value| it["name"] == "type-mismatch" && it["line"] == line;
            let found = findings(&checked).iter().find(is_meant);
            let found = found.unwrap_or_else(|| panic!("{mpi}: {checked:#}"));
            let message = format!("{call} is given MPI_REAL8 for `buf`, which is 4-byte integer");
            // The damage may reach what mpilens keeps on one rank's heap, so the ranks vary.
            assert_eq!(found["message"], message, "{mpi}");
        }
    }
}

#[test]
fn an_edited_source_proves_no_type_and_check_says_so() {
    let text = "#include <mpi.h>
        int main(void) {
            int whole = 0;
            float real = 0;
            MPI_Init(0, 0);
            MPI_Bcast(&whole, 1, MPI_INT, 0, MPI_COMM_SELF);
            MPI_Bcast(&whole, 1, MPI_FLOAT, 0, MPI_COMM_SELF);
            MPI_Bcast(&real, 2, MPI_FLOAT, 0, MPI_COMM_SELF);
            return MPI_Finalize();
        }";
    let folder = scratch();
    let source = folder.path().join("edited.c");
    fs::write(&source, text).unwrap();
    let run = Mpi::Mpich4.build().file(&source).program().job(1).preloaded().run();
    assert_eq!(names(&check(&run)), ["count-exceeds-buffer", "type-mismatch"]);

    fs::write(&source, text.replace("&whole, 1, MPI_INT", "&real, 1, MPI_INT")).unwrap();
    let later = SystemTime::now() + Duration::from_secs(60);
    File::open(&source).unwrap().set_modified(later).unwrap();
    let checked = check(&run);
    assert_eq!(names(&checked), ["count-exceeds-buffer"]);
    let unchecked = checked["unchecked"].as_array().unwrap();
    assert!(unchecked.iter().any(|it| it["names"] == json!(["type-mismatch"])), "{checked:#}");
}
