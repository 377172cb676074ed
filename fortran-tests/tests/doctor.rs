//! `mpilens doctor` on real programs, each broken in one way.

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::{collections::BTreeSet, fs, path::Path};

const START: &str = "#include <mpi.h>\nvoid start(void) { MPI_Init(0, 0); MPI_Finalize(); }\n";
const MAIN: &str = "void start(void);\nint main(void) { start(); }\n";

fn doctor(mpi: Mpi, program: &Path) -> Cmd {
    mpi.command(binary()).arg("doctor").arg(program).arg("--launcher").arg(mpi.launcher())
}

fn examined(command: Cmd, status: i32) -> Value {
    command.args(["--format", "json"]).output().exits(status).json()
}

fn problems(found: &Value) -> Vec<&str> {
    found["problems"].as_array().unwrap().iter().map(|p| p["name"].as_str().unwrap()).collect()
}

fn c_program(mpi: Mpi) -> Build {
    mpi.build().text("start.c", START).text("main.c", MAIN)
}

#[test]
fn a_sound_program_shows_its_mpi_compiler_and_set() {
    for mpi in Mpi::chosen() {
        let program = mpi.compile("reference/halo.f90").path;
        let found = examined(doctor(mpi, &program), 0);
        assert_eq!(found["problems"], json!([]), "{mpi}");
        assert_eq!(found["mpi"][0]["family"], if mpi.is_open_mpi() { "open-mpi" } else { "mpich" });
        let told = mpi.command(mpi.launcher()).arg("--version").run().stdout;
        match found["mpi"][0]["version"].as_str() {
            Some(version) => assert!(told.contains(version), "{told}"),
            None => assert_eq!(mpi, Mpi::Mvapich),
        }
        assert_eq!(found["fortran_compiler"]["name"], "gfortran");
        let [caller] = &found["callers"].as_array().unwrap()[..] else { panic!("{found}") };
        let sends = |used: &&Value| used["routines"].to_string().contains("MPI_Sendrecv");
        let used = caller["bindings"].as_array().unwrap().iter().find(sends).unwrap();
        let set = if mpi.passes_descriptors() { "B" } else { "A" };
        assert_eq!(used["set"], set);
        assert!(doctor(mpi, &program).run().stdout.contains(&format!("mpi_f08, set {set}")));
    }
}

#[test]
fn each_library_accepts_its_own_launcher_alone() {
    for mpi in Mpi::chosen_for_c() {
        let program = c_program(mpi).program().path;
        assert_eq!(examined(doctor(mpi, &program), 0)["problems"], json!([]), "{mpi}");

        let other = if mpi.is_open_mpi() { Mpi::Mpich4 } else { Mpi::OpenMpi4 };
        let command = mpi.command(binary()).arg("doctor").arg(&program).arg("--launcher");
        let found = examined(command.arg(other.launcher()), 1);
        assert_eq!(problems(&found), ["foreign-launcher"]);
        let remedy = found["problems"][0]["remedy"].as_str().unwrap();
        let own = remedy.strip_prefix("launch with ").unwrap();
        examined(mpi.command(binary()).arg("doctor").arg(&program).args(["--launcher", own]), 0);
    }
}

#[test]
fn libraries_are_found_where_the_loader_finds_them() {
    let mpi = Mpi::Mpich4;
    let library = mpi.build().text("start.c", START).link(["-Wl,-soname,libstart.so"]);
    let library = library.shared_library();
    let folder = scratch();
    let top = folder.path().canonicalize().unwrap();
    for place in ["beside", "named"] {
        fs::create_dir(top.join(place)).unwrap();
        fs::copy(&library, top.join(place).join("libstart.so")).unwrap();
    }
    for (tags, winner) in [("--disable-new-dtags", "beside"), ("--enable-new-dtags", "named")] {
        let built = mpi.build().text("main.c", MAIN).link([&library]);
        let built = built.link([format!("-Wl,{tags},-rpath,$ORIGIN/beside")]).program().path;
        let program = top.join("app");
        fs::copy(&built, &program).unwrap();

        let found = examined(doctor(mpi, &program).env("LD_LIBRARY_PATH", top.join("named")), 0);
        assert_eq!(found["callers"][0]["path"], json!(top.join(winner).join("libstart.so")));
        let listed = Cmd::new("ldd").arg(&program).env("LD_LIBRARY_PATH", top.join("named")).run();
        let real = |path: &str| Path::new(path).canonicalize().unwrap();
        let theirs = listed.stdout.split_whitespace().filter(|word| word.starts_with('/'));
        let ours = found["libraries"].as_array().unwrap().iter().filter_map(Value::as_str);
        assert_eq!(ours.map(real).collect::<BTreeSet<_>>(), theirs.map(real).collect());

        assert_eq!(problems(&examined(doctor(mpi, &built), 1)), ["missing-library"]);
    }
}

#[test]
fn an_undefined_symbol_counts_only_if_it_will_be_looked_up() {
    let mpi = Mpi::OpenMpi4;
    let library = |attribute: &str| {
        let text = format!(
            "{attribute} void mpi_send_f08ts_(void);\nvoid start(void) {{ mpi_send_f08ts_(); }}\n"
        );
        mpi.build().text("needy.c", text).link(["-Wl,-z,lazy"]).shared_library()
    };
    let linked = |build: Build, library: &Path| {
        let flags = ["-Wl,--no-as-needed,--allow-shlib-undefined"];
        doctor(mpi, &build.link(flags).link([library]).program().path)
    };
    let main = || mpi.build().text("main.c", MAIN);
    let found = examined(linked(main(), &library("")), 1);
    assert_eq!(problems(&found), ["undefined-symbol"]);
    assert_eq!(found["problems"][0]["path"], json!(library("")));
    assert_eq!(found["problems"][0]["symbols"], json!(["mpi_send_f08ts_"]));

    let weak = linked(main(), &library("__attribute__((weak))"));
    let library_unused = linked(c_program(mpi), &library(""));
    let symbol_unused = c_program(mpi).text("unused.c", "asm(\".globl MPI_Absent\");");
    let symbol_unused = doctor(mpi, &symbol_unused.shared_library());
    for sound in [weak, library_unused, symbol_unused] {
        assert_eq!(examined(sound, 0)["problems"], json!([]));
    }
}

#[test]
fn two_mpis_in_one_process_are_an_error() {
    let library = Mpi::Mpich4.build().text("start.c", START).shared_library();
    let main = Mpi::OpenMpi4.build().text("main.c", MAIN).link(["-Wl,--no-as-needed"]);
    let found = examined(doctor(Mpi::OpenMpi4, &main.link([library]).program().path), 1);
    assert_eq!(problems(&found), ["two-mpis"]);
    assert_eq!([&found["mpi"][0]["family"], &found["mpi"][1]["family"]], ["open-mpi", "mpich"]);
}

#[test]
fn static_linking_is_an_error_with_or_without_symbols() {
    let mpi = Mpi::Mpich4;
    let archive = ["-l:libmpich.a", "-lhwloc", "-lucp", "-lucs", "-lm"];
    let whole = c_program(mpi).link(archive).link(["-s"]);
    let fortran_layer = mpi.build().file("reference/halo.f90").link(["-l:libmpichfort.a"]);
    for build in [whole, fortran_layer] {
        let found = examined(doctor(mpi, &build.program().path), 1);
        assert_eq!(problems(&found), ["static-linking"], "{found}");
    }
}

#[test]
fn the_library_must_be_linked_before_mpi() {
    let mpi = Mpi::Mpich4;
    let linked = |libraries: [&Path; 2]| {
        let build = c_program(mpi).link(["-Wl,--no-as-needed"]).link(libraries);
        doctor(mpi, &build.program().path).env("LD_LIBRARY_PATH", library().parent().unwrap())
    };
    let mpich = Path::new("-lmpich");
    assert_eq!(examined(linked([library(), mpich]), 0)["problems"], json!([]));
    assert_eq!(problems(&examined(linked([mpich, library()]), 1)), ["linked-after-mpi"]);
}

#[test]
fn the_launcher_is_the_one_on_the_path() {
    let (program, folder) = (c_program(Mpi::Mpich4).program().path, scratch());
    let doctor = || mpilens(["doctor"]).arg(&program).env("PATH", folder.path());
    assert_eq!(examined(doctor(), 0)["launcher"], Value::Null);
    std::os::unix::fs::symlink(Mpi::OpenMpi4.launcher(), folder.path().join("mpirun")).unwrap();
    assert_eq!(problems(&examined(doctor(), 1)), ["foreign-launcher"]);
}

#[test]
fn missing_debug_information_is_a_warning() {
    let program = c_program(Mpi::Mpich4).link(["-s"]).program().path;
    assert_eq!(problems(&examined(doctor(Mpi::Mpich4, &program), 0)), ["no-debug-information"]);
}

#[test]
fn neither_the_program_nor_its_loader_is_run() {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let marks = "#include <sys/stat.h>\n#include <unistd.h>\n\
                 void _start(void) { _exit(mkdir(\"ran\", 0700)); }\n";
    fs::write(folder.path().join("marks.c"), marks).unwrap();
    let flags = ["marks.c", "-static-pie", "-nostartfiles", "-o", "ld"];
    Cmd::new("cc").args(flags).current_dir(folder.path()).run();
    let program = c_program(mpi).link(["-Wl,--dynamic-linker=./ld"]).program().path;

    examined(doctor(mpi, &program).current_dir(folder.path()), 0);
    let found = examined(doctor(mpi, Path::new("./ld")).current_dir(folder.path()), 1);
    assert_eq!(problems(&found), ["static-linking"]);
    assert!(!folder.path().join("ran").exists());
    Cmd::new(&program).current_dir(folder.path()).run();
    assert!(folder.path().join("ran").exists());
}

#[test]
fn what_is_no_program_gets_its_cause_named() {
    let folder = scratch();
    let whole = fs::read(c_program(Mpi::Mpich4).program().path).unwrap();
    fs::write(folder.path().join("cut"), &whole[..whole.len() / 2]).unwrap();
    fs::write(folder.path().join("script"), "#!/bin/sh\n").unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    let causes = [
        ("./cut", "cut or damaged"),
        ("./script", "it is a script"),
        ("./empty", "not a linked"),
        ("./absent", "No such file"),
        (".", "not a file"),
    ];
    for (name, cause) in causes {
        let output = mpilens(["doctor", name]).current_dir(folder.path()).output().exits(2);
        assert!(output.stderr.contains(cause), "{output}");
    }
}
