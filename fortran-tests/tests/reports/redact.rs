//! Searches every output for the program's names, its source, its paths and the host.

use crate::RUN;
use mpilens_fortran_tests::*;
use std::{fs, path::Path};

/// Those that end in `-o` write a file or a folder.
const COMMANDS: [&str; 19] = [
    "report",
    "report --level 2",
    "report --level 3 --region hush_phase",
    "report --by site",
    "report --by variable",
    "report --by rank",
    "report --by region",
    "report --format json --level 3",
    "report --format html",
    "dump",
    "check -Reverything",
    "check -Reverything --format json",
    "check -Reverything --format sarif",
    "status",
    "diff mpilens-out --all",
    "export --format otf2 -o",
    "export --format perfetto -o",
    "export --format csv -o",
    "export --format parquet -o",
];

/// The names and contents of all files at `path`.
fn contents(path: &Path) -> String {
    let Ok(entries) = fs::read_dir(path) else {
        return String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    };
    let of = |entry: fs::DirEntry| format!("{:?} {}", entry.file_name(), contents(&entry.path()));
    entries.flatten().map(of).collect()
}

fn output(command: &str, options: &[&str]) -> String {
    let (folder, mut words) = (scratch(), command.split(' '));
    let target = folder.path().join("out");
    let name = words.next().unwrap();
    let to_file = command.ends_with("-o").then_some(&target);
    let ended = RUN.mpilens(name).args(options).args(words).args(to_file).output();
    assert!(matches!(ended.status.code(), Some(0 | 1)), "{ended}");
    let said = ended.stderr.replace(&*target.to_string_lossy(), "");
    format!("{}{said}{}", ended.stdout, contents(&target)).to_lowercase()
}

#[test]
fn no_output_holds_a_name_a_path_source_text_or_the_host() {
    let host = RUN.report()["ranks"][0]["host"].as_str().unwrap().to_lowercase();
    // The checkout's own path may be as short as /src, which any text can hold.
    let paths =
        [repository().join("fortran-tests"), repository().join("target"), RUN.folder().into()];
    let paths = paths.map(|path| path.to_string_lossy().to_lowercase());
    let secrets = ["hush", "mpi_real8", &paths[0], &paths[1], &paths[2]];
    for command in COMMANDS {
        let found = |text: &str| {
            let is_part = |c: char| c.is_alphanumeric() || ".-_".contains(c);
            let as_word = text.split(|c| !is_part(c)).any(|word| word == host).then_some(&*host);
            secrets.into_iter().filter(|it| text.contains(it)).chain(as_word).collect::<Vec<_>>()
        };
        assert!(!found(&output(command, &[])).is_empty(), "the search is blind to {command}");
        assert_eq!(found(&output(command, &["--redact"])), [""; 0], "{command}");
    }
}

#[test]
fn the_numbers_stay() {
    let plain = RUN.report();
    let redacted = RUN.mpilens("report").args(["--format", "json", "--redact"]).run().json();
    for (list, fields) in [
        ("sites", &["function", "line", "calls", "seconds", "wait_seconds", "bytes_sent"][..]),
        ("ranks", &["rank", "calls", "mpi_seconds"]),
        ("regions", &["trips", "calls"]),
        ("culprits", &["rank", "seconds"]),
        ("findings", &["name", "line", "count"]),
    ] {
        let picked = |report: &serde_json::Value| -> Vec<_> {
            let entries = report[list].as_array().unwrap().iter();
            entries.flat_map(|entry| fields.iter().map(|&field| entry[field].clone())).collect()
        };
        assert!(!picked(&plain.0).is_empty(), "{list}");
        assert_eq!(picked(&redacted), picked(&plain.0), "{list}");
    }
}
