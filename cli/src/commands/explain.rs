//! `mpilens explain`.

use crate::diagnostics;
use mpilens_analysis::findings::Name;
use std::{
    io::{self, Write},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A finding, such as request-leak. Without it, all are listed
    name: Option<String>,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout().lock();
    match arguments.name {
        Some(name) => explain(&mut out, name.parse()?)?,
        None => list(&mut out)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(out: &mut impl Write) -> io::Result<()> {
    let width = Name::ALL.iter().map(|name| name.as_str().len()).max().unwrap_or(0);
    for name in Name::ALL {
        writeln!(out, "{name:width$}  {:7}  {}", name.severity(), name.summary())?;
    }
    Ok(())
}

fn explain(out: &mut impl Write, name: Name) -> io::Result<()> {
    let page = diagnostics::explanation(name);
    write!(out, "{}[{name}]: {}\n\n{}", name.severity(), name.summary(), page.about)?;
    for (heading, program) in [("Wrong", page.wrong), ("Right", page.right)] {
        write!(out, "\n{heading}:\n\n{}", textwrap::indent(program, "    "))?;
    }
    Ok(())
}
