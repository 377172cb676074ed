//! `mpilens config`.

use crate::library;
use anyhow::{Context, Result};
use std::{
    io::{self, Write},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
#[group(required = true)]
pub struct Arguments {
    /// Flags that link the library into a program, so that it records with no preload
    #[arg(long)]
    libs: bool,
    /// The path of libmpilens.so, for LD_PRELOAD
    #[arg(long)]
    library: bool,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let library = library::locate(None)?;
    let folder = library.parent().context("the library has no folder")?.display();
    if arguments.libs {
        writeln!(io::stdout(), "-L{folder} -Wl,-rpath,{folder} -Wl,--no-as-needed -lmpilens")?;
    }
    if arguments.library {
        writeln!(io::stdout(), "{}", library.display())?;
    }
    Ok(ExitCode::SUCCESS)
}
