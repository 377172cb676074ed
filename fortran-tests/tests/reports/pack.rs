//! A run says the same once its program and its source are gone.

use mpilens_fortran_tests::*;
use std::{fs, os::unix::fs::PermissionsExt, path::Path};

const COMMANDS: [&str; 7] = [
    "report --level 2",
    "report --format json --level 3",
    "report --format html",
    "report --by variable --ranks 1",
    "check -Reverything",
    "dump",
    "export --format csv -o -",
];

/// It has a finding from the debug information, and a copy that only the source shows.
const TEXT: &str = "program hush_program
  use mpi
  implicit none
  real(8) :: hush_array(4, 4) = 0
  integer :: ierror
  call MPI_Init(ierror)
  call MPI_Bcast(hush_array, 4, MPI_REAL, 0, MPI_COMM_WORLD, ierror)
  call MPI_Bcast(hush_array(1, :), 4, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierror)
  call MPI_Finalize(ierror)
end program
";

/// Builds the program in `folder`, where a test may remove it.
fn job(folder: &Path) -> Job {
    fs::write(folder.join("hush.f90"), TEXT).unwrap();
    Cmd::new("mpif90.openmpi").args(["-g", "hush.f90", "-o", "hush"]).current_dir(folder).run();
    Job::new(Mpi::OpenMpi4, 2, folder.join("hush"))
}

fn outputs(run: &Path, options: &[&str]) -> Vec<String> {
    let output = |command: &&str| {
        let ended = mpilens(command.split(' ')).args(options).arg(run).run();
        format!("{}{}", ended.stdout, ended.stderr)
    };
    COMMANDS.iter().map(output).collect()
}

#[test]
fn after_run_or_pack_no_binary_or_source_is_needed() {
    for is_preloaded in [false, true] {
        let built = scratch();
        let run =
            if is_preloaded { job(built.path()).preloaded() } else { job(built.path()) }.run();
        let before = outputs(&run.out(), &[]);
        assert!(
            before[4].contains("type-mismatch") && before[4].contains("strided"),
            "{}",
            before[4]
        );
        if is_preloaded {
            run.mpilens("pack").run();
        }
        drop(built);
        assert_eq!(outputs(&run.out(), &[]), before);
        let files = fs::read_dir(run.out()).unwrap().flatten().map(|it| it.path());
        let [names] = &Vec::from_iter(files.filter(|it| it.extension().unwrap() == "names"))[..]
        else {
            panic!()
        };
        assert_eq!(names.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_binary_that_has_moved_is_found_in_its_new_folder() {
    let (built, moved) = (scratch(), scratch());
    let run = job(built.path()).preloaded().run();
    let before = outputs(&run.out(), &[]);
    fs::rename(built.path().join("hush"), moved.path().join("hush")).unwrap();
    assert!(outputs(&run.out(), &[])[0].contains("hush+0x"));
    assert_eq!(outputs(&run.out(), &["--binary-dir", moved.path().to_str().unwrap()]), before);
}

#[test]
fn a_redacted_copy_has_the_numbers_and_findings_and_no_name() {
    let built = scratch();
    let run = job(built.path()).run();
    let copy = run.folder().join("shared");
    run.mpilens("pack").args(["--redact", "-o"]).arg(&copy).run();
    for file in fs::read_dir(&copy).unwrap().flatten() {
        let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap()).to_lowercase();
        assert!(!text.contains("hush") && !text.contains("/tmp"), "{:?}", file.path());
    }
    let report = |folder: &Path| {
        mpilens(["report", "--format", "json", "--redact"]).arg(folder).run().json()
    };
    let (original, copied) = (report(&run.out()), report(&copy));
    for field in ["sites", "findings", "remarks", "ranks", "warnings"] {
        assert_eq!(original[field], copied[field], "{field}");
    }
    let again = run.mpilens("pack").args(["--redact", "-o"]).arg(&copy).output().exits(2);
    assert!(again.stderr.contains("is not empty"), "{again}");
}
