//! A finding as it stands in JSON. Scripts depend on these fields.

use mpilens_analysis::{
    findings::{Finding, Name, Severity},
    profile::Profile,
};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Entry<'a> {
    name: Name,
    severity: Severity,
    #[serde(flatten)]
    call: Call<'a>,
    argument: Option<&'a str>,
    expression: Option<&'a str>,
    ranks: Vec<u32>,
    count: u64,
    repaired: bool,
    seconds: Option<f64>,
    message: &'a str,
    notes: &'a [String],
    help: Option<&'a str>,
    /// The first of `related_calls`.
    related: Option<Call<'a>>,
    related_calls: Vec<RelatedCall<'a>>,
}

#[derive(Debug, Serialize)]
struct RelatedCall<'a> {
    #[serde(flatten)]
    call: Call<'a>,
    ranks: Vec<u32>,
    message: &'a str,
}

#[derive(Debug, Serialize)]
struct Call<'a> {
    function: &'a str,
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    /// `file:line`, or `binary+offset`.
    place: String,
}

impl<'a> Entry<'a> {
    pub fn new(finding: &'a Finding, profile: &'a Profile) -> Self {
        let call = |site: usize| {
            let site = &profile.sites[site];
            let frame = site.call_frame();
            let (file, line) = (frame.file.as_deref(), frame.line);
            let procedure = frame.procedure.as_deref();
            Call { function: &site.function, procedure, file, line, place: frame.place() }
        };
        Self {
            name: finding.name,
            severity: finding.severity,
            call: call(finding.site),
            argument: finding.argument.as_deref(),
            expression: finding.excerpt.as_ref().and_then(|excerpt| excerpt.expression.as_deref()),
            ranks: finding.ranks.iter().collect(),
            count: finding.count,
            repaired: finding.repaired,
            seconds: finding.seconds,
            message: &finding.message,
            notes: &finding.notes,
            help: finding.help.as_deref(),
            related: finding.related.first().map(|related| call(related.site)),
            related_calls: Vec::from_iter(finding.related.iter().map(|related| RelatedCall {
                call: call(related.site),
                ranks: related.ranks.iter().collect(),
                message: &related.message,
            })),
        }
    }
}
