//! Describes the findings about buffers of pending operations.

use super::{Description, Evidence, Finding, Name};
use crate::profile::SiteIndex;
use mpilens_bindings::{operation::Operation, table};
use rustc_hash::FxHashSet;

const NAMES: [Name; 3] = [Name::OverlappingReceives, Name::BufferInUse, Name::SendBufferChanged];

pub fn describe_overlap(evidence: &Evidence) -> Description {
    let function = evidence.function;
    Description::new(format!("{function} receives into memory that an open receive also fills"))
        .label("shares bytes with a receive that has not completed")
        .note("messages may arrive in either order, so the shared bytes end up as either one")
        .help("give each open receive its own part of the array, or wait for the earlier one first")
}

pub fn describe_in_use(evidence: &Evidence) -> Description {
    let function = evidence.function;
    if evidence.number("written").is_some() {
        return Description::new(format!(
            "the buffer of {function} was written before it was complete"
        ))
        .label("written while the library could still fill it")
        .note("the bytes end up as either the program's or the target's")
        .help("flush or close the epoch before the buffer is used");
    }
    let Some([fills, earlier_fills]) = accesses(evidence) else {
        let help = match function.to_lowercase() {
            name if name.contains("sendrecv") => "use MPI_Sendrecv_replace, or a second buffer",
            name if ["accumulate", "fetch", "swap", "neighbor"]
                .iter()
                .any(|it| name.contains(it)) =>
            {
                "give the result a buffer of its own"
            }
            _ => "pass MPI_IN_PLACE, or give the result a buffer of its own",
        };
        return Description::new(format!("the two buffers of {function} overlap"))
            .label("shares bytes with the data that is sent")
            .note("the library may overwrite data that it has yet to send")
            .help(help);
    };
    let (does, label) = match earlier_fills {
        true => ("fills", "an open operation may still write these bytes"),
        false => ("sends", "an open operation may still read these bytes"),
    };
    let verb = if fills { "writes to" } else { "sends" };
    let why = match (fills, earlier_fills) {
        (true, true) => "the shared bytes end up as either operation's",
        (true, false) => "the open operation may send the new data in place of the old",
        (false, _) => "what is sent may be the old data, the new data, or a mixture",
    };
    Description::new(format!("{function} {verb} memory that an open operation {does}"))
        .label(label)
        .note(why)
        .help("complete the earlier operation first, or use another buffer")
}

pub fn describe_changed(evidence: &Evidence) -> Description {
    let function = evidence.function;
    if table::routine(function).is_some_and(|it| matches!(it.operation(), Operation::OneSided(_))) {
        return Description::new(format!("the data of {function} changed before it was complete"))
            .label("changed while the library could still read it")
            .note("the target may get the new data")
            .help("flush or close the epoch before the buffer is written or freed");
    }
    Description::new(format!("the data of {function} changed before the send was complete"))
        .label("changed while the library could still read it")
        .note(
            "the receiver may get the new data: small messages often hide this, large ones do not",
        )
        .help("complete the send before the buffer is written or freed, or give each send its own buffer")
}

/// The other call of such a finding, and what it is.
pub fn other_call(evidence: &Evidence) -> Option<(SiteIndex, &'static str)> {
    Some(match evidence.name {
        Name::OverlappingReceives => {
            (evidence.site("earlier")?, "the earlier receive, which is still open")
        }
        Name::BufferInUse => (evidence.site("earlier")?, "the earlier call, which is still open"),
        Name::SendBufferChanged => (evidence.site("noticed")?, "the data had changed by this call"),
        _ => return None,
    })
}

/// Whether the reported call fills the shared bytes, and whether the earlier one does.
fn accesses(evidence: &Evidence) -> Option<[bool; 2]> {
    Some([evidence.number("fills")? != 0, evidence.number("earlier_fills")? != 0])
}

/// Drops buffer findings that are consequences of another finding.
pub fn drop_consequences(findings: &mut Vec<Finding>) {
    let earlier = |it: &Finding| it.related.first().map_or(it.site, |related| related.site);
    let sites = |findings: &[Finding], name: Name, site: &dyn Fn(&Finding) -> SiteIndex| {
        FxHashSet::from_iter(findings.iter().filter(|it| it.name == name).map(site))
    };
    // The memory of a temporary is reused, and a count that is too large reaches other variables.
    let temporaries = sites(findings, Name::TemporaryInNonblocking, &|it| it.site);
    let too_long = sites(findings, Name::CountExceedsBuffer, &|it| it.site);
    let overwritten = sites(findings, Name::BufferInUse, &earlier);
    findings.retain(|it| {
        let owner = if it.name == Name::SendBufferChanged { it.site } else { earlier(it) };
        let follows = temporaries.contains(&owner)
            || it.name != Name::OverlappingReceives
                && [owner, it.site].iter().any(|site| too_long.contains(site))
            || it.name == Name::SendBufferChanged && overwritten.contains(&owner);
        !(NAMES.contains(&it.name) && follows)
    });
}
