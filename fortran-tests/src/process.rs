//! Running a command with a time limit, and ending everything that it started.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use serde_json::Value;
use tempfile::NamedTempFile;

/// Generous, because it only has to tell a hang from a loaded machine.
const TIME_LIMIT: Duration = Duration::from_secs(180);

/// The options of `unshare` that give a command a mount namespace.
pub fn own_mounts() -> &'static [&'static str] {
    // Root needs no user namespace, and can have none inside a chroot.
    // SAFETY: always safe.
    if unsafe { libc::geteuid() } == 0 { &["--mount"] } else { &["--map-root-user", "--mount"] }
}

/// The `mpilens` under test, with these arguments.
pub fn mpilens(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
    Cmd::new(crate::binary()).args(args)
}

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIME_LIMIT, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

#[must_use]
pub struct Cmd {
    command: Command,
    input: String,
    limit: Duration,
}

impl Cmd {
    pub fn new(program: impl AsRef<Path>) -> Cmd {
        let mut command = Command::new(program.as_ref());
        // Cargo adds its own folders, where a stale libmpilens.so would be found first.
        command.env_remove("LD_LIBRARY_PATH");
        Cmd { command, input: String::new(), limit: TIME_LIMIT }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Cmd {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        self.command.args(args);
        self
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Cmd {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Cmd {
        self.command.envs(variables);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Cmd {
        self.command.env_remove(name);
        self
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Cmd {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, text: impl Into<String>) -> Cmd {
        Cmd { input: text.into(), ..self }
    }

    pub fn timeout(self, limit: Duration) -> Cmd {
        Cmd { limit, ..self }
    }

    /// Runs it and requires exit status 0.
    #[track_caller]
    pub fn run(self) -> Output {
        self.output().exits(0)
    }

    /// Runs it, whatever its exit status.
    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    /// Its streams are files, not pipes, so that a stray rank cannot keep the test waiting.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let command = format!("{:?}", self.command);
        let mut input = tempfile::tempfile().expect("a temporary file");
        input.write_all(self.input.as_bytes()).and_then(|()| input.rewind()).expect("the input");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file"));
        let stream = |file: &NamedTempFile| file.reopen().expect("a temporary file");
        let child =
            self.command.stdin(input).stdout(stream(&stdout)).stderr(stream(&stderr)).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {command}: {error}"));
        let deadline = Instant::now() + self.limit;
        Running { child, command, stdout, stderr, deadline, family: BTreeSet::new() }
    }
}

/// A started command. Dropping it kills its descendants too.
pub struct Running {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    deadline: Instant,
    /// Launchers give ranks process groups of their own, and a killed launcher orphans them.
    family: BTreeSet<Process>,
}

impl Running {
    pub fn id(&self) -> i32 {
        self.child.id() as i32
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Signals the command itself.
    pub fn signal(&mut self, signal: i32) {
        self.find_family();
        send(self.id(), signal);
    }

    /// Signals the command's descendants that run `program`.
    pub fn signal_program(&mut self, program: &Path, signal: i32) {
        self.find_family();
        let runs_it = |id| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|exe| exe == program);
        self.family.iter().filter(|p| runs_it(p.id)).for_each(|p| send(p.id, signal));
    }

    /// Sends SIGKILL to the command and all its descendants.
    pub fn kill(&mut self) {
        self.find_family();
        self.family.iter().for_each(|process| send(process.id, libc::SIGKILL));
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let status = loop {
            if let Some(status) = self.child.try_wait().expect("a child process") {
                break status;
            }
            let in_time = Instant::now() < self.deadline;
            assert!(in_time, "timed out: {}\n{}\n{}", self.command, self.stdout(), self.stderr());
            thread::sleep(Duration::from_millis(5));
        };
        let command = self.command.clone();
        Output { command, status, stdout: self.stdout(), stderr: self.stderr() }
    }

    fn find_family(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.family.extend(Process::find(self.id()).map(|(process, _)| process));
        }
        if self.family.is_empty() {
            return;
        }
        let entries = fs::read_dir("/proc").expect("/proc").flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let all: Vec<_> = ids.filter_map(Process::find).collect();
        self.family.retain(|member| all.iter().any(|(process, _)| process == member));
        while let Some(&(child, _)) = all.iter().find(|(process, parent)| {
            !self.family.contains(process) && self.family.iter().any(|member| member.id == *parent)
        }) {
            self.family.insert(child);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

/// The start time tells a process from a later one with the same id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Process {
    id: i32,
    started: u64,
}

impl Process {
    /// The process with this id, and its parent's id.
    fn find(id: i32) -> Option<(Process, i32)> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some((Process { id, started: fields.get(19)?.parse().ok()? }, fields[1].parse().ok()?))
    }
}

/// Kills the processes that work in `folder` and have outlived their command.
pub(crate) fn kill_orphans_in(folder: &Path) {
    for entry in fs::read_dir("/proc").expect("/proc").flatten() {
        let id = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some(id) =
            id.filter(|_| fs::read_link(entry.path().join("cwd")).is_ok_and(|it| it == folder))
        {
            send(id, libc::SIGKILL);
        }
    }
}

fn send(id: i32, signal: i32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(id, signal) };
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("a temporary file")).into()
}

/// What a finished command left. It displays as the command, its status and all that it printed.
#[derive(Clone)]
pub struct Output {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Requires this exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert!(self.status.code() == Some(code), "expected exit status {code} from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }

    /// Standard output in an order that does not depend on how the ranks were scheduled.
    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Output { command, status, stdout, stderr } = self;
        write!(f, "{command}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
