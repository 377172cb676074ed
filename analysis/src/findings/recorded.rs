//! Merges what the shim recorded on each rank into one finding for each name and site.

use super::{
    Evidence, Finding, Name, Related, Severity, describe::describe, epochs, invalid, open_buffers,
    sections,
};
use crate::{
    RankSet,
    profile::{Profile, RecordedFinding, SiteIndex},
};
use mpilens_format::{BufferShape, Fact, RecordedName};
use std::collections::BTreeMap;

/// The occurrences at one argument of one site.
struct Occurrences<'a> {
    /// The lowest rank's occurrence, unless a later rank has one that was not repaired.
    example: &'a RecordedFinding,
    ranks: RankSet,
    count: u64,
}

pub fn merge(profile: &Profile) -> Vec<Finding> {
    let mut groups: BTreeMap<(SiteIndex, Name), BTreeMap<Option<&str>, Occurrences>> =
        BTreeMap::new();
    for rank in profile.selected_ranks() {
        for recorded in rank.findings.iter().filter(|it| profile.selects_region(it.region)) {
            let RecordedName::Finding(name) = recorded.name else { continue };
            let count @ 1.. = sections::occurrences(recorded, &rank.findings) else { continue };
            let arguments = groups.entry((recorded.site, name)).or_default();
            let seen = arguments.entry(argument(recorded)).or_insert(Occurrences {
                example: recorded,
                ranks: RankSet::default(),
                count: 0,
            });
            if seen.example.repaired && !recorded.repaired {
                seen.example = recorded;
            }
            seen.ranks.insert(rank.rank());
            seen.count = seen.count.saturating_add(count);
        }
    }
    let merged = groups.into_iter().filter_map(|((_, name), arguments)| {
        let mut findings: Vec<_> =
            arguments.values().map(|it| finding(profile, name, it)).collect();
        findings.sort_by_key(|finding| (finding.repaired, finding.severity));
        findings.into_iter().reduce(absorb)
    });
    merged.collect()
}

fn argument(recorded: &RecordedFinding) -> Option<&str> {
    let named = recorded.facts.iter().find_map(|(key, fact)| match fact {
        Fact::Text(name) if key == "argument" => Some(&**name),
        _ => None,
    });
    named.or(recorded.buffer.as_ref().map(|buffer| &*buffer.argument))
}

fn finding(profile: &Profile, name: Name, seen: &Occurrences) -> Finding {
    let recorded = seen.example;
    let site = &profile.sites[recorded.site];
    let evidence = Evidence {
        name,
        function: &site.function,
        binding: site.binding,
        argument: argument(recorded),
        shape: recorded.buffer.as_ref().and_then(|buffer| match &buffer.shape {
            BufferShape::Described(shape) => Some(shape),
            _ => None,
        }),
        repaired: recorded.repaired,
        facts: &recorded.facts,
    };
    let mut finding =
        Finding::new(name, recorded.site, seen.ranks.clone(), seen.count, describe(&evidence));
    finding.argument = evidence.argument.map(str::to_owned);
    if recorded.repaired {
        finding.repaired = true;
        finding.severity = finding.severity.max(Severity::Warning);
        finding.message = format!("repaired: {}", finding.message);
    }
    let other = invalid::origin(&evidence)
        .or_else(|| open_buffers::other_call(&evidence))
        .or_else(|| epochs::other_call(&evidence))
        .filter(|&(site, _)| site < profile.sites.len() && site != recorded.site);
    finding.related.extend(other.map(|(site, message)| Related {
        site,
        ranks: seen.ranks.clone(),
        message: message.to_owned(),
        excerpt: None,
    }));
    finding
}

/// Merges in the same finding for another argument of the call.
fn absorb(mut kept: Finding, other: Finding) -> Finding {
    kept.ranks.add_all(&other.ranks);
    kept.count = kept.count.max(other.count);
    kept.notes.push(format!("also: {}", other.message));
    kept
}
