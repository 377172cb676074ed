//! Builds and launches small Fortran programs with the user's own tools, in a temporary directory.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};
use tempfile::TempDir;

const WRAPPERS: [&str; 4] = ["mpif90", "mpifort", "mpiifx", "ftn"];
const PATIENCE: Duration = Duration::from_secs(60);
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(5);

pub struct BuildDirectory {
    pub compiler: PathBuf,
    pub launcher: PathBuf,
    folder: TempDir,
}

pub struct Launch {
    /// Both streams.
    pub output: String,
    pub timed_out: bool,
}

impl BuildDirectory {
    pub fn new(compiler: Option<&Path>, launcher: &Path) -> Result<Self> {
        let compiler = match compiler {
            Some(name) => which::which(name)
                .with_context(|| format!("cannot find the compiler {}", name.display()))?,
            None => wrapper_for(launcher)
                .context("found no mpif90: load your MPI's module, or name one with --compiler")?,
        };
        // Other hosts are more likely to see the working folder than the temporary one.
        let mut private = tempfile::Builder::new();
        private.prefix(".mpilens-probe-").permissions(Permissions::from_mode(0o700));
        let folder = env::current_dir()
            .and_then(|here| private.tempdir_in(here))
            .or_else(|_| private.tempdir())
            .context("cannot make a folder to build in: run this in one that you can write to")?;
        let [compiler, launcher] = [&compiler, launcher].map(std::path::absolute);
        Ok(Self { compiler: compiler?, launcher: launcher?, folder })
    }

    pub fn build(&self, name: &str, source: &str) -> Result<PathBuf> {
        let file = format!("{name}.f90");
        fs::write(self.folder.path().join(&file), source)?;
        let compiler = self.compiler.display();
        let mut command = Command::new(&self.compiler);
        command.args([&file, "-o", name]).current_dir(&self.folder);
        let output = command.output().with_context(|| format!("cannot start {compiler}"))?;
        ensure!(
            output.status.success(),
            "{compiler} cannot build a program that uses mpi_f08: name another with --compiler\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(self.folder.path().join(name))
    }

    pub fn launch(&self, program: &Path, arguments: &[&str]) -> Result<Launch> {
        // A file, unlike a pipe, cannot be held open by a rank that outlives its launcher.
        let log = self.folder.path().join("log");
        let file = File::create(&log)?;
        let mut command = Command::new(&self.launcher);
        command.args(["-n", "2"]).arg(program).args(arguments).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let mut child =
            command.spawn().with_context(|| format!("cannot start {}", self.launcher.display()))?;
        let timed_out = !ends_within(&mut child, PATIENCE)?;
        if timed_out {
            stop(&mut child)?;
        }
        Ok(Launch { output: String::from_utf8_lossy(&fs::read(log)?).into(), timed_out })
    }
}

impl Launch {
    /// The rest of the first line that starts with `word`.
    pub fn line_after(&self, word: &str) -> Option<&str> {
        self.output.lines().find_map(|line| line.trim().strip_prefix(word)?.strip_prefix(' '))
    }
}

/// Debian's `mpirun.mpich` goes with `mpif90.mpich`.
fn wrapper_for(launcher: &Path) -> Option<PathBuf> {
    let suffix = launcher.extension().unwrap_or_default();
    let with_suffix = WRAPPERS.map(|name| launcher.with_file_name(name).with_extension(suffix));
    let beside = WRAPPERS.map(|name| launcher.with_file_name(name));
    let candidates = [with_suffix, beside, WRAPPERS.map(PathBuf::from)];
    candidates.as_flattened().iter().find_map(|path| which::which(path).ok())
}

fn ends_within(child: &mut Child, limit: Duration) -> io::Result<bool> {
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > limit {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// Sends SIGTERM first, so that the launcher ends its ranks too.
fn stop(launcher: &mut Child) -> io::Result<()> {
    // SAFETY: `kill` touches no memory, and the id is that of a child not yet waited for.
    unsafe { libc::kill(launcher.id() as libc::pid_t, libc::SIGTERM) };
    if !ends_within(launcher, TIME_TO_CLEAN_UP)? {
        launcher.kill()?;
        launcher.wait()?;
    }
    Ok(())
}
