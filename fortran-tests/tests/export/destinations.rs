//! What an export does to whatever is already at its path.

use super::*;
use std::fs;

#[test]
fn an_earlier_export_is_replaced_and_its_neighbours_are_kept() {
    let folder = stencil();
    for format in FORMATS {
        export(folder.path(), format, format).run();
    }
    fs::write(folder.path().join("otf2/notes"), "mine").unwrap();
    for format in FORMATS {
        export(folder.path(), format, format).args(["--ranks", "1"]).run();
    }
    assert_eq!(fs::read_to_string(folder.path().join("otf2/notes")).unwrap(), "mine");
    let lines = otf2_print(folder.path());
    assert!(
        lines.iter().filter(|line| line.starts_with("ENTER")).all(|it| it.starts_with("ENTER 1 "))
    );
    let csv = fs::read_to_string(folder.path().join("csv")).unwrap();
    assert!(csv.lines().skip(1).all(|row| row.starts_with("1,")));
    assert_eq!(export(folder.path(), "csv", "-").args(["--ranks", "1"]).run().stdout, csv);
}

#[test]
fn nothing_else_is_ever_replaced() {
    let folder = stencil();
    let cases = [
        ("csv", "notes.txt", "notes.txt"),
        ("perfetto", "notes.txt", "notes.txt"),
        ("otf2", "notes.txt", "notes.txt"),
        ("parquet", "notes.txt", "notes.txt"),
        ("csv", "a", "a/notes.txt"),
        ("otf2", "b", "b/traces.otf2"),
        ("otf2", "c", "c/traces/0.evt"),
        ("parquet", "d", "d/calls/rank-0.parquet"),
    ];
    for (format, to, existing) in cases {
        let existing = folder.path().join(existing);
        fs::create_dir_all(existing.parent().unwrap()).unwrap();
        fs::write(&existing, "mine").unwrap();
        let refusal = export(folder.path(), format, to).output().exits(2);
        assert!(refusal.stderr.contains(to), "{refusal}");
        assert_eq!(fs::read_to_string(existing).unwrap(), "mine");
    }
}

#[test]
fn two_jobs_never_share_a_table() {
    let (folder, other) = (stencil(), written(Stencil { ranks: 2, ..Stencil::default() }.play()));
    export(folder.path(), "parquet", "tables").run();
    let second = export(folder.path(), "parquet", "tables").arg(other.path().join("mpilens-out"));
    assert!(second.output().exits(2).stderr.contains("another job"));
}

#[test]
fn an_export_that_runs_out_of_room_fails_and_keeps_the_earlier_one() {
    let folder = written(Stencil { steps: 200, ..Stencil::default() }.play());
    let largest = ["otf2/traces/0.evt", "perfetto", "csv", "parquet/calls/rank-0.parquet"];
    for (format, file) in FORMATS.into_iter().zip(largest) {
        export(folder.path(), format, format).run();
        let before = fs::read(folder.path().join(file)).unwrap();
        let limited = Cmd::new("sh").args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$@\"", "sh"]);
        let export = limited.arg(binary()).args(["export", "--format", format, "-o", format]);
        export.current_dir(folder.path()).output().exits(2);
        assert!(fs::read(folder.path().join(file)).unwrap() == before, "{format}");
    }
}
