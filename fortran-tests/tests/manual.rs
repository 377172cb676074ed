//! Runs the `console` blocks of the manual, a page at a time, as a reader would.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use mpilens_fortran_tests::{Mpi, binary, repository, scratch, source};

const MPI: Mpi = Mpi::Mpich4;

#[derive(Debug, PartialEq)]
struct Step {
    line: usize,
    command: String,
    status: i32,
}

/// Commands start with `$ `, go on after a backslash, and end in `# exits N` if they should fail.
fn steps(page: &str) -> Vec<Step> {
    let (mut steps, mut in_console) = (vec![], false);
    let mut lines = (1..).zip(page.lines().map(str::trim));
    while let Some((line, text)) = lines.next() {
        if let Some(language) = text.strip_prefix("```") {
            in_console = language == "console";
        } else if in_console && let Some(first) = text.strip_prefix("$ ") {
            let mut command = first.to_owned();
            while command.ends_with('\\') {
                command = format!("{command}\n{}", lines.next().expect("a continuation").1);
            }
            let status = command.rsplit_once("# exits ").map_or(0, |(_, n)| n.parse().expect(text));
            steps.push(Step { line, command, status });
        }
    }
    steps
}

/// One shell runs them all, so that `cd` and `export` last.
fn script(steps: &[Step]) -> String {
    let step = |Step { line, command, status }: &Step| {
        format!(
            "{command}\n[ $? = {status} ] || {{ echo line {line} should exit {status} >&2; exit 1; }}\n"
        )
    };
    steps.iter().map(step).collect()
}

fn install_tools(folder: &Path) {
    symlink(binary(), folder.join("mpilens")).unwrap();
    // The launcher looks for its helper beside itself.
    symlink(MPI.prefix().join("bin/hydra_pmi_proxy"), folder.join("hydra_pmi_proxy")).unwrap();
    for launcher in ["mpirun", "mpiexec"] {
        symlink(MPI.tool(launcher), folder.join(launcher)).unwrap();
    }
    for compiler in ["mpicc", "mpicxx", "mpif90"] {
        let (real, yields) = (MPI.tool(compiler), MPI.yield_object());
        let wrapper = format!("#!/bin/sh\nexec {real:?} \"$@\" -Xlinker {yields:?}\n");
        fs::write(folder.join(compiler), wrapper).unwrap();
        fs::set_permissions(folder.join(compiler), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn the_manuals_commands_work() {
    let tools = scratch();
    install_tools(tools.path());
    let path = format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap());
    let (mut commands, mut failures) = (0, String::new());
    let pages =
        fs::read_dir(repository().join("docs")).unwrap().flatten().map(|entry| entry.path());
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let (steps, folder) = (steps(&fs::read_to_string(&page).unwrap()), scratch());
        for program in fs::read_dir(source("reference")).unwrap().flatten() {
            fs::copy(program.path(), folder.path().join(program.file_name())).unwrap();
        }
        let shell = MPI.command("bash").env("PATH", &path).current_dir(&folder);
        let output = shell.args(["-c", &script(&steps)]).output();
        if !output.status.success() {
            failures += &format!("{}:\n{}\n", page.display(), output.stderr);
        }
        commands += steps.len();
    }
    assert!(failures.is_empty(), "{failures}");
    assert!(commands >= 20, "only {commands} commands were found");
}

#[test]
fn only_the_commands_of_console_blocks_are_run() {
    let page = "```sh\n$ no\n```\n```console\n$ a \\\n  b  # exits 2\noutput\n$ c\n```\n$ no\n";
    let step = |line, command: &str, status| Step { line, command: command.into(), status };
    assert_eq!(steps(page), [step(5, "a \\\nb  # exits 2", 2), step(8, "c", 0)]);
}
