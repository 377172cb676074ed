//! `temporary-in-nonblocking`: a copy that the compiler frees while MPI still uses it.

use super::{
    Description, Evidence, Finding, Name,
    copies::{Copied, Reason},
};
use crate::profile::{Profile, Site, SiteIndex};
use mpilens_bindings::{operation::Mode, table};

const NAME: Name = Name::TemporaryInNonblocking;

/// Adds the temporary copies that MPI still used after the call. These findings are more detailed,
/// so they replace the shim's, and any overlaps between copies that reused the same freed memory.
pub fn add(findings: &mut Vec<Finding>, profile: &Profile, copies: &[Copied]) {
    for at_site in copies.chunk_by(|a, b| a.site == b.site) {
        let (copy, site) = (&at_site[0], &profile.sites[at_site[0].site]);
        let recorded = findings.iter().position(|it| (it.site, it.name) == (copy.site, NAME));
        let recorded = recorded.map(|at| findings.swap_remove(at));
        if recorded.is_none() && !keeps_the_copy(site) {
            continue;
        }
        // A process that this bug killed may have saved no totals.
        let (ranks, count) = (copy.ranks.clone(), site.figures.calls.max(1));
        let mut found = Finding::new(NAME, copy.site, ranks, count, describe(site, copy));
        found.argument = Some(copy.argument.to_owned());
        recorded.inspect(|recorded| found.ranks.add_all(&recorded.ranks));
        findings.push(found);
    }
    // A call that failed keeps no buffer.
    let failed = sites_with(Name::CallFailed, findings);
    findings.retain(|it| it.name != NAME || !failed.contains(&it.site));
}

fn sites_with(name: Name, findings: &[Finding]) -> Vec<SiteIndex> {
    findings.iter().filter(|finding| finding.name == name).map(|finding| finding.site).collect()
}

fn keeps_the_copy(site: &Site) -> bool {
    // A persistent request that is never started moves nothing.
    let has_moved = site.buffers.iter().any(|used| used.traffic().messages > 0);
    table::routine(&site.function)
        .is_some_and(|it| it.outlives_call() && (it.mode() != Mode::Persistent || has_moved))
}

fn describe(site: &Site, &Copied { argument, reason, depth, .. }: &Copied) -> Description {
    let function = &site.function;
    let (why, help) = match reason {
        Reason::Gaps if depth > 0 => (
            "the dummy array has no descriptor, so the compiler copies a section with gaps",
            "copy the section to an array that lives until the operation completes, and pass that",
        ),
        Reason::Gaps => (
            "this binding takes a plain address, so the compiler copies a section with gaps",
            "pass the first element and an MPI_Type_vector, or copy the section to an array \
             that lives until the operation completes",
        ),
        Reason::Components => (
            "the compiler gathers one component of every element into a copy",
            "pass the first element's component and a resized datatype, or copy the \
             components to an array that lives until the operation completes",
        ),
        Reason::Computed => (
            "an expression or a vector subscript has no memory of its own",
            "assign it to a variable that lives until the operation completes, and pass that",
        ),
    };
    let label = match depth {
        0 => "copied for the call, and the copy is gone when the call returns",
        _ => "a caller's copy, which is gone before the operation completes",
    };
    Description::new(format!("{function} is given a temporary copy as `{argument}`"))
        .label(label)
        .note(why)
        .note("MPI goes on using the copy's memory, which by then belongs to something else")
        .help(help)
}

/// Describes the same bug from the shim's evidence alone.
pub fn describe_freed(evidence: &Evidence) -> Option<Description> {
    let (function, argument) = (evidence.function, evidence.argument?);
    let described = Description::new(format!(
        "`{argument}` of {function} was freed while its request was open"
    ))
    .label("this memory was gone before the request completed")
    .note(
        "compilers copy an array with gaps, here or in a caller, and free the copy when \
                 that call returns",
    )
    .help("pass contiguous memory that lives until the operation completes");
    Some(described)
}
