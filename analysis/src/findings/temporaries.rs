//! `temporary-in-nonblocking`: a copy that the compiler frees while MPI still uses it.

use super::{Description, Evidence, Finding, Name};
use crate::{
    profile::{Profile, Site, SiteIndex},
    source::{Sources, Storage},
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    table::{self, Kind, Routine},
};

const NAME: Name = Name::TemporaryInNonblocking;

/// Blocking routines whose buffer is in use after they return.
const KEEP_THEIR_BUFFER: &[&str] = &[
    "MPI_Win_create",
    "MPI_Win_attach",
    "MPI_Buffer_attach",
    "MPI_Comm_attach_buffer",
    "MPI_Session_attach_buffer",
];

/// Adds what the source shows. That says more than the shim could, so it takes the place of the
/// shim's finding, and of overlaps between copies that were given the same freed memory.
pub fn add(findings: &mut Vec<Finding>, profile: &Profile) {
    // A call that failed keeps no buffer.
    let failed = sites_with(Name::CallFailed, findings);
    findings.retain(|it| it.name != NAME || !failed.contains(&it.site));
    for (index, site) in profile.sites.iter().enumerate() {
        let Some(mut found) = in_source(index, site, &profile.sources) else { continue };
        // A process that the fault has killed may have saved its finding and no totals.
        if let Some(at) = findings.iter().position(|it| (it.site, it.name) == (index, NAME)) {
            let recorded = findings.swap_remove(at);
            found.ranks.add_all(&recorded.ranks);
            found.count = found.count.max(recorded.count);
        }
        findings.extend(Some(found).filter(|found| !found.ranks.is_empty()));
    }
    let sites = sites_with(NAME, findings);
    findings.retain(|finding| {
        let earlier = finding.related.first().map_or(finding.site, |related| related.site);
        finding.name != Name::OverlappingReceives || !sites.contains(&earlier)
    });
}

fn sites_with(name: Name, findings: &[Finding]) -> Vec<SiteIndex> {
    findings.iter().filter(|finding| finding.name == name).map(|finding| finding.site).collect()
}

fn outlives_the_call(routine: &Routine) -> bool {
    routine.mode() != Mode::Blocking
        || matches!(
            routine.operation(),
            Operation::OneSided(_) | Operation::File { split: true, .. }
        )
        || KEEP_THEIR_BUFFER.contains(&routine.name)
}

fn in_source(index: SiteIndex, site: &Site, sources: &Sources) -> Option<Finding> {
    let routine = table::routine(&site.function).filter(|routine| outlives_the_call(routine))?;
    let buffers = routine.parameters.iter().filter(|parameter| parameter.kind == Kind::Buffer);
    buffers.map(|parameter| parameter.name).find_map(|argument| {
        let storage = sources.storage(site.call_frame(), routine.name, site.binding, argument)?;
        is_copied(storage, site, argument).then(|| {
            let (ranks, words) = (site.ranks.clone(), describe(site, argument, storage));
            let found = Finding::new(NAME, index, ranks, site.figures.calls, words);
            Finding { argument: Some(argument.to_owned()), ..found }
        })
    })
}

fn is_copied(storage: Storage, site: &Site, argument: &str) -> bool {
    let uses = site.buffers.iter().filter(|used| used.buffer.argument == argument);
    let mut shapes = uses.filter_map(|used| used.shape()).peekable();
    match storage {
        Storage::Computed => true,
        _ if !site.binding.has_descriptors() => true,
        Storage::Strided => false,
        // Some compilers describe components in place. A copy gives itself away by having no gaps.
        Storage::Components => shapes.peek().is_some() && shapes.all(|it| it.is_contiguous()),
    }
}

fn describe(site: &Site, argument: &str, storage: Storage) -> Description {
    let function = &site.function;
    let (why, help) = match storage {
        Storage::Strided => (
            "this binding takes a plain address, so the compiler copies a section with gaps",
            "pass the first element and an MPI_Type_vector, or copy the section to an array \
             that lives until the operation completes",
        ),
        Storage::Components => (
            "the compiler gathers one component of every element into a copy",
            "pass the first element's component and a resized datatype, or copy the \
             components to an array that lives until the operation completes",
        ),
        Storage::Computed => (
            "an expression or a vector subscript has no memory of its own",
            "assign it to a variable that lives until the operation completes, and pass that",
        ),
    };
    Description::new(format!("{function} is given a temporary copy as `{argument}`"))
        .label("copied for the call, and the copy is gone when the call returns")
        .note(why)
        .note("MPI goes on using the copy's memory, which by then belongs to something else")
        .help(help)
}

/// The same fault as the shim sees it.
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
