//! Findings as a SARIF 2.1.0 log, for code scanning in CI.

use super::{explanation, occurrences};
use mpilens_analysis::{
    findings::{Excerpt, Finding, Name, Severity, Unchecked},
    profile::Profile,
    symbols::Frame,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::{env, os::unix::ffi::OsStrExt, path::Path};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(findings: &[Finding], unchecked: &[Unchecked], profile: &Profile) -> Value {
    let notification = |warning| json!({"level": "warning", "message": {"text": warning}});
    let notifications = profile.warnings.iter().map(ToString::to_string).map(notification);
    let notifications =
        notifications.chain(unchecked.iter().map(|it| super::unchecked::sarif(it, profile)));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mpilens",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(Name::ALL.iter().copied().map(rule)),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": Vec::from_iter(notifications),
            }],
            "results": Vec::from_iter(findings.iter().map(|finding| result(finding, profile))),
        }],
    })
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Remark { "note" } else { severity.as_str() }
}

fn rule(name: Name) -> Value {
    json!({
        "id": name,
        "shortDescription": {"text": name.summary()},
        "fullDescription": {"text": explanation(name).about.trim_end()},
        "help": {"text": format!("Run `mpilens explain {name}` for a wrong and a right example.")},
        "defaultConfiguration": {"level": level(name.severity())},
    })
}

fn result(finding: &Finding, profile: &Profile) -> Value {
    let site = &profile.sites[finding.site];
    let headline = format!("{} ({})", finding.message, occurrences(finding));
    let lines = [&headline].into_iter().chain(&finding.notes).chain(&finding.help);
    let related = finding.related.iter().map(|related| {
        let frame = profile.sites[related.site].call_frame();
        let mut location = location(frame, related.excerpt.as_ref());
        location["message"] = json!({"text": related.message});
        location
    });
    let frames = site.stack.iter().map(|frame| json!({"location": location(frame, None)}));
    json!({
        "ruleId": finding.name,
        "ruleIndex": Name::ALL.iter().position(|&name| name == finding.name),
        "level": level(finding.severity),
        "message": {"text": Vec::from_iter(lines.map(String::as_str)).join("\n")},
        "locations": [location(site.call_frame(), finding.excerpt.as_ref())],
        "relatedLocations": Vec::from_iter(related),
        "stacks": [{"frames": Vec::from_iter(frames)}],
        "occurrenceCount": finding.count.max(1),
        "properties": {"ranks": finding.ranks.to_string(), "repaired": finding.repaired},
    })
}

fn location(frame: &Frame, excerpt: Option<&Excerpt>) -> Value {
    let compiled = frame.path.as_deref().or(frame.file.as_deref().map(Path::new));
    let physical = match (excerpt, compiled, frame.line) {
        (Some(excerpt), ..) => {
            let (start, end) = (excerpt.span.start, excerpt.span.end);
            let (start, end) = (excerpt.position(start), excerpt.position(end));
            json!({
                "artifactLocation": {"uri": uri(&excerpt.path)},
                "region": {
                    "startLine": start.0, "startColumn": start.1,
                    "endLine": end.0, "endColumn": end.1,
                },
            })
        }
        (None, Some(path), Some(line)) => {
            json!({"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line}})
        }
        (None, Some(path), None) => json!({"artifactLocation": {"uri": uri(path)}}),
        (None, None, _) => json!({
            "artifactLocation": {"uri": uri(Path::new(frame.binary.as_deref().unwrap_or("unknown")))},
            "address": {"relativeAddress": frame.offset},
        }),
    };
    let procedures = frame.procedure.iter().map(|name| json!({"fullyQualifiedName": name}));
    json!({"physicalLocation": physical, "logicalLocations": Vec::from_iter(procedures)})
}

/// Relative to the working directory where possible, since viewers match it to a checkout.
fn uri(path: &Path) -> String {
    let below = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    let path = below.or(path.strip_prefix(".").ok()).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}
