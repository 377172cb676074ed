//! Launching an MPI job in a scratch folder, with or without mpilens.

use std::ffi::{OsStr, OsString};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Cmd, Mpi, Output, Report, Running, binary, library, mpilens, scratch};

/// A launch that is yet to happen: by default `mpilens run -- mpirun -n RANKS PROGRAM`.
#[derive(Clone)]
#[must_use]
pub struct Job {
    mpi: Mpi,
    ranks: usize,
    route: Route,
    options: Vec<OsString>,
    program: Vec<OsString>,
    environment: Vec<(String, OsString)>,
    input: String,
    folder: Option<Arc<TempDir>>,
}

#[derive(Clone)]
enum Route {
    MpilensRun,
    Bare,
    Preload(OsString),
}

impl Job {
    pub fn new(mpi: Mpi, ranks: usize, program: impl AsRef<OsStr>) -> Job {
        Job {
            mpi,
            ranks,
            route: Route::MpilensRun,
            options: vec![],
            program: vec![program.as_ref().into()],
            environment: vec![],
            input: String::new(),
            folder: None,
        }
    }

    /// Launches it without mpilens.
    pub fn bare(self) -> Job {
        Job { route: Route::Bare, ..self }
    }

    /// Launches `mpirun -n RANKS env LD_PRELOAD=libmpilens.so PROGRAM`.
    pub fn preloaded(self) -> Job {
        self.preloading(&[library()])
    }

    /// As [`Job::preloaded`], with exactly these libraries.
    pub fn preloading(self, libraries: &[&Path]) -> Job {
        let list: Vec<_> = libraries.iter().map(|library| library.as_os_str()).collect();
        let mut setting = OsString::from("LD_PRELOAD=");
        setting.push(list.join(OsStr::new(":")));
        Job { route: Route::Preload(setting), ..self }
    }

    /// Adds options of `mpilens run`, such as `--repair`.
    pub fn options(mut self, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Job {
        self.options.extend(options.into_iter().map(|option| option.as_ref().into()));
        self
    }

    /// Adds an argument of the program.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Job {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Job {
        self.program.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Job {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn stdin(self, text: impl Into<String>) -> Job {
        Job { input: text.into(), ..self }
    }

    /// Works in this folder instead of an empty one, to find input or to share it with other jobs.
    pub fn within(self, folder: impl Into<Arc<TempDir>>) -> Job {
        Job { folder: Some(folder.into()), ..self }
    }

    /// Runs it and requires exit status 0.
    #[track_caller]
    pub fn run(self) -> Run {
        let run = self.output();
        run.output.clone().exits(0);
        run
    }

    /// Runs it, whatever its exit status.
    #[track_caller]
    pub fn output(self) -> Run {
        self.spawn().wait()
    }

    /// Runs it, runs it bare too, and requires both to succeed and print the same lines.
    #[track_caller]
    pub fn run_same_as_bare(self) -> Run {
        let (bare, run) = (self.clone().bare().run(), self.run());
        assert_eq!(run.sorted_lines(), bare.sorted_lines(), "the output changed: {}", *run);
        run
    }

    #[track_caller]
    pub fn spawn(self) -> RunningJob {
        let folder = self.folder.clone().unwrap_or_else(|| scratch().into());
        let launcher = self.mpi.launcher();
        let command = match self.route {
            Route::MpilensRun => {
                self.mpi.command(binary()).arg("run").args(self.options).arg("--").arg(launcher)
            }
            _ => self.mpi.command(launcher),
        };
        let mut command = command.arg("-n").arg(self.ranks.to_string());
        if let Route::Preload(setting) = self.route {
            command = command.arg("env").arg(setting);
        }
        // Launchers that start together race to make their session folder in a shared TMPDIR.
        let command = command.args(self.program).env("TMPDIR", folder.path());
        let command = command.envs(self.environment).stdin(self.input).current_dir(folder.path());
        RunningJob { process: command.spawn(), folder }
    }
}

/// A job that has started. It derefs to its first process.
pub struct RunningJob {
    process: Running,
    folder: Arc<TempDir>,
}

impl RunningJob {
    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The folder of its run files.
    pub fn out(&self) -> PathBuf {
        self.folder().join(DEFAULT_OUTPUT)
    }

    #[track_caller]
    pub fn wait(self) -> Run {
        Run { output: self.process.wait(), folder: self.folder }
    }
}

const DEFAULT_OUTPUT: &str = "mpilens-out";

/// A job that has ended. It derefs to its output, and its folder lasts as long as it does.
pub struct Run {
    output: Output,
    folder: Arc<TempDir>,
}

impl Run {
    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The folder of its run files.
    pub fn out(&self) -> PathBuf {
        self.folder().join(DEFAULT_OUTPUT)
    }

    /// `mpilens COMMAND DIR` in its working folder, to which arguments may be added.
    pub fn mpilens(&self, command: &str) -> Cmd {
        mpilens([command]).arg(self.out()).current_dir(self.folder())
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        Report::of(&self.out())
    }

    /// The lines of `mpilens dump`.
    #[track_caller]
    pub fn dump(&self) -> Vec<Value> {
        let dump = self.mpilens("dump").run();
        dump.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

impl Drop for Run {
    /// MVAPICH's launcher leaves the other ranks spinning after a fatal error.
    fn drop(&mut self) {
        if !self.output.status.success() && Arc::strong_count(&self.folder) == 1 {
            crate::process::kill_orphans_in(self.folder());
        }
    }
}

impl Deref for RunningJob {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.process
    }
}

impl DerefMut for RunningJob {
    fn deref_mut(&mut self) -> &mut Running {
        &mut self.process
    }
}

impl Deref for Run {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.output
    }
}
