//! Findings as a compiler would print them.

use super::occurrences;
use crate::terminal::printable;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use mpilens_analysis::{
    findings::{Excerpt, Finding, Severity},
    profile::{Profile, Site},
    symbols::Frame,
    units,
};

/// Notes are wrapped to this many characters.
const NOTE_WIDTH: usize = 88;
/// The callers that are named, beyond any wrappers.
const CALLERS: usize = 4;

/// The whole diagnostic, with colours for `anstream` to keep or strip.
pub fn diagnostic(finding: &Finding, profile: &Profile) -> String {
    let site = &profile.sites[finding.site];
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Remark => Level::INFO.with_name("remark"),
    };
    let notes = finding.notes.iter().cloned().chain(callers(site)).chain([occurrences(finding)]);

    let main = level
        .primary_title(printable(&finding.message))
        .id(finding.name.as_str())
        .element(source(site.call_frame(), finding.excerpt.as_ref(), &finding.label))
        .elements(notes.map(|note| Level::NOTE.message(wrapped(&note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(wrapped(help))));
    let related = finding.related.iter().map(|related| {
        let site = &profile.sites[related.site];
        let title = Level::NOTE.secondary_title(&related.message);
        title
            .element(source(site.call_frame(), related.excerpt.as_ref(), ""))
            .elements(callers(site).map(|note| Level::NOTE.message(wrapped(&note))))
    });
    Renderer::styled().render(&[main].into_iter().chain(related).collect::<Vec<Group>>())
}

/// One line without colours, such as `error[name]: a.f90:9: what happened (once, on rank 0)`.
pub fn short(finding: &Finding, profile: &Profile) -> String {
    let Finding { severity, name, message, .. } = finding;
    let site = &profile.sites[finding.site];
    let place = match site.user_depth {
        0 => site.call_frame().label(),
        _ => format!("{} through {}", site.user_frame().label(), site.call_frame().label()),
    };
    printable(&format!("{severity}[{name}]: {place}: {message} ({})", occurrences(finding))).into()
}

/// Such as `1 error, 2 warnings`. `None` if there is nothing to count.
pub fn tally(findings: &[Finding]) -> Option<String> {
    let counted = |severity: Severity| {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        (count > 0).then(|| units::plural(count as u64, severity.as_str()))
    };
    let counts = [Severity::Error, Severity::Warning, Severity::Remark].map(counted);
    counts.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
}

fn callers(site: &Site) -> Option<String> {
    let callers = site.stack.iter().take(1 + site.user_depth + CALLERS).skip(1);
    let places: Vec<_> = callers.map(Frame::label).collect();
    (!places.is_empty()).then(|| format!("called from {}", places.join(", from ")))
}

fn source<'a>(frame: &Frame, excerpt: Option<&Excerpt>, label: &'a str) -> Element<'a> {
    let (Some(excerpt), Some(file)) = (excerpt, &frame.file) else {
        return Origin::path(printable(&frame.label()).into_owned()).into();
    };
    // Escapes change lengths, so the underlined part is made printable by itself.
    let shown = |part: &str| printable(&part.replace('\r', "").replace('\t', " ")).into_owned();
    let mut text = shown(&excerpt.text[..excerpt.span.start]);
    let start = text.len();
    text += &shown(&excerpt.text[excerpt.span.clone()]);
    let underline = AnnotationKind::Primary.span(start..text.len());
    text += &shown(&excerpt.text[excerpt.span.end..]);
    Snippet::source(text)
        .path(printable(file).into_owned())
        .line_start(excerpt.first_line as usize)
        .fold(false)
        .annotation(underline.label(Some(label).filter(|label| !label.is_empty())))
        .into()
}

fn wrapped(text: &str) -> String {
    textwrap::fill(&printable(text), NOTE_WIDTH)
}
