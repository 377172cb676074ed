//! `mpilens check`.

use crate::{
    diagnostics::{self, Entry},
    input::{Filters, Input},
    terminal,
};
use anyhow::Context;
use mpilens_analysis::{
    Analysis,
    findings::{Coverage, Finding, Policy, Severity, Unchecked},
    profile::Profile,
};
use serde_json::json;
use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 1 if an error is shown, and 0 otherwise. \
                        `mpilens explain` lists the names.")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    filters: Filters,

    /// -WNAME shows a finding and -Wno-NAME hides it; -Werror makes warnings errors, and
    /// -Werror=NAME and -Wno-error=NAME decide for one
    #[arg(short = 'W', value_name = "NAME")]
    warnings: Vec<String>,

    /// -RNAME shows a remark, -Reverything all of them, and -Rno-NAME hides one
    #[arg(short = 'R', value_name = "NAME")]
    remarks: Vec<String>,

    /// Hide all warnings
    #[arg(short = 'w')]
    hide_warnings: bool,

    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let policy = arguments.policy()?;
    let Analysis { profile, findings, unchecked, coverage, .. } =
        arguments.input.findings(&arguments.filters)?;
    let (findings, unchecked) = (policy.apply(&findings), policy.narrow(&unchecked));
    terminal::print_warnings(&profile);

    let text = match arguments.format {
        Format::Text => text(&findings, &unchecked, coverage, &profile),
        Format::Json => format!("{:#}\n", json(&findings, &unchecked, coverage, &profile)),
        Format::Sarif => format!("{:#}\n", diagnostics::sarif(&findings, &unchecked, &profile)),
    };
    match &arguments.output {
        Some(path) => File::create(path)
            .and_then(|file| anstream::StripStream::new(file).write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?,
        // The exit status must report the findings even if the pipe is closed.
        None => match anstream::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written?,
        },
    }
    let has_errors = findings.iter().any(|finding| finding.severity == Severity::Error);
    Ok(if has_errors { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Arguments {
    fn policy(&self) -> anyhow::Result<Policy> {
        let mut policy = Policy::default();
        for flag in &self.warnings {
            policy.warning_flag(flag).with_context(|| format!("-W{flag}"))?;
        }
        for flag in &self.remarks {
            policy.remark_flag(flag).with_context(|| format!("-R{flag}"))?;
        }
        if self.hide_warnings {
            policy.hide_warnings();
        }
        Ok(policy)
    }
}

fn text(
    findings: &[Finding],
    unchecked: &[Unchecked],
    coverage: Coverage,
    profile: &Profile,
) -> String {
    let diagnostic = |finding| diagnostics::diagnostic(finding, profile) + "\n\n";
    let ending = match (diagnostics::tally(findings), findings.first()) {
        (Some(tally), Some(first)) => {
            format!("{tally}. For more, try `mpilens explain {}`.\n", first.name)
        }
        _ => "No findings.\n".to_owned(),
    };
    findings
        .iter()
        .map(diagnostic)
        .chain([
            diagnostics::unchecked::coverage(coverage),
            diagnostics::unchecked::text(unchecked, profile),
            ending,
        ])
        .collect()
}

fn json(
    findings: &[Finding],
    unchecked: &[Unchecked],
    coverage: Coverage,
    profile: &Profile,
) -> serde_json::Value {
    let entries = findings.iter().map(|finding| Entry::new(finding, profile));
    let unchecked = Vec::from_iter(unchecked.iter().map(diagnostics::unchecked::json));
    json!({"schema": 1, "findings": Vec::from_iter(entries), "unchecked": unchecked, "coverage": coverage})
}
