//! Sites get the right procedures, lines and leading frames, wherever the debug information is.

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::{fs, path::Path};
use tempfile::TempDir;

const LAYERS: &str = "lines/layers.f90";
const RING: &str = "lines/ring.cpp";

fn frames(site: &Value) -> Vec<(&str, u64)> {
    let stack = site["stack"].as_array().unwrap().iter();
    stack
        .map(|it| (it["procedure"].as_str().unwrap_or("?"), it["line"].as_u64().unwrap_or(0)))
        .collect()
}

fn leading_lines(report: &Report, function: &str) -> Vec<u64> {
    let leading = |site: &&Value| frames(site)[site["user_frame"].as_u64().unwrap() as usize].1;
    let mut lines: Vec<_> = report.function(function).0.iter().map(leading).collect();
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn views_lead_with_the_line_outside_thin_wrappers() {
    let line = |text| line_of(LAYERS, text);
    for optimisation in ["-O0", "-O2"] {
        let flags = [optimisation, "-fno-optimize-sibling-calls"];
        let run = Mpi::Mpich4.build().file(LAYERS).flags(flags).program().job(1).run();
        let report = run.report();
        assert_eq!(
            frames(report.function("MPI_Allreduce").only()),
            [
                ("parallel::mp_reduce", line("MPI_Allreduce")),
                ("parallel::global_sum", line("inside global_sum")),
                ("solve", line("sums in solve")),
                ("layers", line("calls solve")),
            ]
        );
        assert_eq!(leading_lines(&report, "MPI_Allreduce"), [line("sums in solve")]);
        let barriers = [line("first barrier"), line("second barrier")];
        assert_eq!(leading_lines(&report, "MPI_Barrier"), barriers);
        for function in ["MPI_Irecv", "MPI_Sendrecv_replace"] {
            assert_eq!(leading_lines(&report, function), [line(function)]);
        }

        let skipping = run.mpilens("report").args(["--format", "json", "--skip", "sol*"]);
        let report = Report(skipping.run().json());
        assert_eq!(leading_lines(&report, "MPI_Allreduce"), [line("calls solve")]);
        assert_eq!(leading_lines(&report, "MPI_Barrier"), [line("MPI_Barrier")]);
    }
}

#[test]
fn two_calls_on_one_line_keep_their_own_expressions() {
    let report = Mpi::Mpich4.compile(LAYERS).job(1).run().report();
    for (bytes, expression) in [(16, "u"), (8, "v")] {
        let sites = report.function("MPI_Bcast").with("bytes_sent", bytes);
        assert_eq!(sites.only()["buffers"][0]["expression"], expression);
    }
}

/// A run of a private copy of the ring program, which tests may then change.
struct Ring {
    folder: TempDir,
    run: Run,
}

impl Ring {
    fn built_with(flags: &[&str]) -> Self {
        let folder = scratch();
        let built = Mpi::Mpich4.build().file(RING).flags(["-O2"]).flags(flags).program();
        fs::copy(built.path, folder.path().join("ring")).unwrap();
        // Preload directly, since `mpilens run` would save the symbol names with the run.
        let run = Job::new(Mpi::Mpich4, 1, folder.path().join("ring")).preloaded().run();
        Self { folder, run }
    }

    fn shell(&self, script: &str) {
        Cmd::new("sh").args(["-ec", script]).current_dir(self.folder.path()).run();
    }

    fn report(&self) -> Report {
        let command = self.run.mpilens("report").args(["--format", "json"]);
        Report(command.env("MPILENS_DEBUG_PATH", self.folder.path().join("root")).run().json())
    }

    #[track_caller]
    fn assert_has_lines(&self) {
        let report = self.report();
        let expected = [
            ("ring::Link<double>::pass", line_of(RING, "MPI_Bcast")),
            ("ring::turn", line_of(RING, ".pass(")),
            ("main", line_of(RING, "ring::turn")),
        ];
        assert_eq!(frames(report.function("MPI_Bcast").only()), expected);
        assert_eq!(json!(report.warnings()), json!([]));
    }

    fn call_frame(&self) -> Value {
        self.report().function("MPI_Bcast").only()["stack"][0].clone()
    }
}

#[test]
fn every_kind_of_executable_and_of_dwarf_is_read() {
    for flags in
        [&["-no-pie", "-gdwarf-4"][..], &["-gz", "-Wl,--build-id=none"], &["-gsplit-dwarf"]]
    {
        Ring::built_with(flags).assert_has_lines();
    }
}

#[test]
fn separate_debug_files_are_found() {
    let ring = Ring::built_with(&[]);
    ring.assert_has_lines();
    ring.shell(
        "mkdir .debug; objcopy --only-keep-debug ring .debug/ring.debug
         cp .debug/ring.debug twin; dwz -m \"$PWD/shared\" .debug/ring.debug twin
         objcopy --compress-debug-sections .debug/ring.debug
         objcopy --strip-all --add-gnu-debuglink=.debug/ring.debug ring",
    );
    ring.assert_has_lines();
    ring.shell(
        "id=$(readelf -n ring | sed -n 's|.*Build ID: \\(..\\)|\\1/|p')
         mkdir -p root/.build-id/${id%/*}; mv .debug/ring.debug root/.build-id/$id.debug",
    );
    ring.assert_has_lines();
    ring.shell("rm ring");
    ring.assert_has_lines();
}

#[test]
fn stripped_code_keeps_only_the_names_of_its_symbols() {
    let ring = Ring::built_with(&[]);
    ring.shell("strip --strip-debug ring");
    assert_eq!(ring.call_frame()["procedure"], "ring::turn");
    ring.shell("strip ring");
    let frame = ring.call_frame();
    assert!(frame["procedure"].is_null() && frame["line"].is_null(), "{frame}");
    assert!(ring.run.mpilens("report").run().stdout.contains("ring+0x"));
}

#[test]
fn a_stripped_library_is_shown_by_the_names_that_it_exports() {
    let mpi = Mpi::Mpich4;
    let library = mpi.build().file("lines/exporter.cpp").flags(["-g0", "-s"]).shared_library();
    let main = "void step(); int main() { step(); }";
    let run =
        mpi.build().text("step.cpp", main).flags(["-g0"]).link([library]).program().job(1).run();
    assert!(run.stderr.lines().any(|it| it.starts_with("Comm::reverse  ")), "{}", *run);

    let report = run.report();
    let procedure = |site: &Value| site["stack"][0]["procedure"].clone();
    let named: Vec<_> = report.function("MPI_Barrier").0.into_iter().map(procedure).collect();
    assert_eq!(named, ["md::Comm::reverse"; 2]);
    assert_eq!(procedure(report.function("MPI_Bcast").only()), Value::Null);
    let by_line = run.mpilens("report").args(["--by", "site"]).run().stdout;
    assert_eq!(by_line.matches("MPI_Barrier").count(), 1, "{by_line}");
}

#[test]
fn a_line_that_holds_no_such_call_is_not_shown_as_the_calls() {
    let run = Mpi::Mpich4.compile("lines/misplaced.F90").job(1).run();
    let check = |format| run.mpilens("check").args(["--format", format]).output().exits(1);
    let finding = &check("json").json()["findings"][0];
    assert_eq!((&finding["line"], &finding["procedure"]), (&Value::Null, &"fail".into()));
    let text = check("text").stdout;
    assert!(text.contains("--> fail\n") && !text.contains('^'), "{text}");
    let place = &check("sarif").json()["runs"][0]["results"][0]["locations"][0];
    assert!(place["physicalLocation"]["region"].is_null(), "{place}");
    let in_macro = run.report().function("MPI_Barrier").only()["line"].clone();
    assert_eq!(in_macro, line_of("lines/misplaced.F90", "! by a macro"));
    let only_one = run.report().function("MPI_Bcast").only()["line"].clone();
    assert_eq!(only_one, line_of("lines/misplaced.F90", "MPI_Bcast"));
}

#[test]
fn an_edited_line_gets_no_caret() {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let run = mpi.compile("findings/two_stacks.c").job(1).run();
    let original = fs::read_to_string(source("findings/two_stacks.c")).unwrap();
    let checked = |text: &str| {
        fs::write(folder.path().join("two_stacks.c"), text).unwrap();
        run.mpilens("check").arg("--source-dir").arg(folder.path()).run().stdout
    };
    assert!(checked(&original).contains('^'));
    let edited = checked(&format!("\n\n{original}"));
    let place = format!("two_stacks.c:{}", line_of("findings/two_stacks.c", "MPI_Bsend"));
    assert!(edited.contains(&place) && !edited.contains('^'), "{edited}");
}

#[test]
fn a_rebuilt_binary_is_named_and_not_used() {
    let other = Mpi::Mpich4.compile(LAYERS).path;
    for flags in [&[][..], &["-gz", "-Wl,--build-id=none"]] {
        let ring = Ring::built_with(flags);
        fs::copy(&other, ring.folder.path().join("ring")).unwrap();
        assert!(ring.call_frame()["line"].is_null());
        let warning = ring.report().warnings()[0]["message"].to_string();
        assert!(warning.contains("ring has been rebuilt"), "{warning}");
    }
}

#[test]
fn a_moved_source_tree_is_found_with_source_dir() {
    let folder = scratch();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("old")).unwrap();
    fs::copy(source("reference/halo.f90"), path("old/halo.f90")).unwrap();
    let compiler = Mpi::Mpich4.command(Mpi::Mpich4.tool("mpif90")).current_dir(path("old"));
    compiler.args(["-g", "halo.f90", "-o", "../halo"]).run();
    let run = Job::new(Mpi::Mpich4, 1, path("halo")).preloaded().run();
    fs::rename(path("old"), path("new")).unwrap();

    let row = |options: &[&Path]| {
        let report = Report(run.mpilens("report").arg("--format=json").args(options).run().json());
        let site = report.function("MPI_Sendrecv").line(22).with("file", "halo.f90").only().clone();
        let buffers = site["buffers"].as_array().unwrap();
        buffers.iter().find(|it| it["argument"] == "sendbuf").unwrap()["expression"].clone()
    };
    assert_eq!(row(&[]), Value::Null);
    assert_eq!(row(&["--source-dir".as_ref(), &path("new")]), "u(nx, 1:ny)");
}
