use mpilens_synthetic::{Run, Stencil};
use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// A folder to write runs into and to run `mpilens` in.
pub struct Scratch(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `run` in the folder that commands read by default.
    pub fn with(run: Run) -> Self {
        Self::new().and("mpilens-out", run)
    }

    pub fn and(self, folder: &str, run: Run) -> Self {
        run.write(&self.path(folder)).unwrap();
        self
    }

    /// With a copy of the kept run of format version 1.
    pub fn and_kept(self, folder: &str) -> Self {
        fs::create_dir(self.path(folder)).unwrap();
        for name in ["0.mpilens", "1.mpilens"] {
            let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reading/version-1");
            fs::copy(Path::new(kept).join(name), self.path(folder).join(name)).unwrap();
        }
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `words` are split at spaces.
    pub fn mpilens(&self, words: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mpilens"));
        command.args(words.split(' ')).current_dir(&self.0).env_remove("CLICOLOR_FORCE");
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Output {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn text(&self, words: &str) -> String {
        self.mpilens(words).exits(0).stdout
    }

    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{words} --format json"))).unwrap()
    }

    /// What a command says when it cannot do its job.
    pub fn refusal(&self, words: &str) -> String {
        self.mpilens(words).exits(2).stderr
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }
}

/// Four ranks and ten steps, of which rank 2 takes 5 ms longer over each.
pub fn stencil() -> Run {
    Stencil { slow: Some((2, 0.005)), ..Stencil::default() }.play()
}

/// One field of each entry of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

/// The entry of a report's `functions`.
pub fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut functions = report["functions"].as_array().unwrap().iter();
    functions.find(|entry| entry["function"] == name).unwrap_or(&Value::Null)
}

/// The ranks that a report's warning of one kind names.
pub fn warned<'a>(report: &'a Value, kind: &str) -> Option<&'a str> {
    let mut warnings = report["warnings"].as_array().unwrap().iter();
    warnings.find(|warning| warning["kind"] == kind).map(|it| it["ranks"].as_str().unwrap_or(""))
}
