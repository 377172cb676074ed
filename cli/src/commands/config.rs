//! `mpilens config`.

use crate::{CommandLine, library};
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
#[group(required = true)]
pub struct Arguments {
    /// Compiler flags that find mpilens.h
    #[arg(long)]
    cflags: bool,
    /// Link flags that make a program record itself, with no preload; put them before MPI's
    #[arg(long)]
    libs: bool,
    /// The path of libmpilens.so, for LD_PRELOAD
    #[arg(long)]
    library: bool,
    /// The path of the Fortran module's source, to compile with the program
    #[arg(long)]
    fortran_module: bool,
    /// The folder of the Python package, for PYTHONPATH
    #[arg(long)]
    python_path: bool,
    /// The folder that holds lib and include, for CMAKE_PREFIX_PATH
    #[arg(long)]
    prefix: bool,
    /// The folder of mpilens.pc, for PKG_CONFIG_PATH
    #[arg(long)]
    pkg_config_path: bool,
    /// A script that completes mpilens commands in a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<Shell>,
    /// Write the library, the interfaces and the manual pages into a prefix
    #[arg(long, value_name = "PREFIX", exclusive = true)]
    unpack: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    if let Some(prefix) = &arguments.unpack {
        // SAFETY: `umask` has no preconditions. It keeps others from writing the manual pages.
        unsafe { libc::umask(libc::umask(0) | 0o022) };
        library::unpack_into(prefix)?;
        write_manual(&prefix.join("share/man/man1")).context("cannot write the manual pages")?;
    } else if let Some(shell) = arguments.completions {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut CommandLine::command(), "mpilens", &mut script);
        io::stdout().write_all(&script)?;
    } else {
        writeln!(io::stdout(), "{}", answers(&arguments)?.join(" "))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answers(asked: &Arguments) -> Result<Vec<String>> {
    let in_prefix = |path: &str| library::prefix().map(|prefix| text(&prefix.join(path)));
    let answers = [
        asked.cflags.then(|| Ok(format!("-I{}", in_prefix("include")?))),
        asked.fortran_module.then(|| in_prefix(library::FORTRAN_MODULE)),
        asked.libs.then(link_flags),
        asked.library.then(|| Ok(text(&library::locate(None)?))),
        asked.python_path.then(|| in_prefix(library::PYTHON_PATH)),
        asked.prefix.then(|| Ok(text(&library::prefix()?))),
        asked.pkg_config_path.then(|| in_prefix("lib/pkgconfig")),
    ];
    answers.into_iter().flatten().collect()
}

/// The library defines every MPI name, so with `--as-needed` the linker would drop MPI itself.
fn link_flags() -> Result<String> {
    let folder = text(library::locate(None)?.parent().context("the library has no folder")?);
    Ok(format!("-L{folder} -Wl,-rpath,{folder} -Wl,--no-as-needed -lmpilens -ldl"))
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

fn write_manual(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut mpilens = CommandLine::command().disable_help_subcommand(true);
    mpilens.build();
    let source = concat!("mpilens ", env!("CARGO_PKG_VERSION"));
    for command in mpilens.get_subcommands().chain([&mpilens]) {
        Man::new(command.clone()).source(source).generate_to(folder)?;
    }
    Ok(())
}
