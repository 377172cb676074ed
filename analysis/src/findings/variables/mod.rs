//! Checks counts and datatypes against the program's variables, where there is no descriptor.
//!
//! Sizes are checked by the buffer's address, which survives pointers, casts and dummy arguments.
//! Types are checked by the name in the call, since a caller may pass an array as raw storage.

mod named;
mod size;
mod types;
pub mod words;

use super::{Description, Finding, Name};
use crate::{
    RankSet,
    pack::Shelf,
    profile::{Profile, Site, SiteIndex},
    source::Sources,
    symbols::{self, Scope, Scopes},
};
use mpilens_bindings::{
    signature::{Role, Signature},
    table,
};
use mpilens_format::{Operand, Place};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, btree_map::Entry};

/// One buffer of a site, in one place and with one datatype.
#[derive(Clone, Copy)]
struct Use<'p> {
    index: SiteIndex,
    site: &'p Site,
    operand: &'p Operand,
    /// Each rank with the most items that one of its calls spanned.
    items: &'p [(u32, u64)],
    sources: &'p Sources,
}

type Fault = (RankSet, Description);
/// A finding over all ranks, in the form that a pack stores.
type Saved = (String, Description);

/// What the shim has found from descriptors, and so is in `known`, is not repeated.
pub fn find(profile: &Profile, known: &[Finding]) -> Vec<Finding> {
    let known: FxHashSet<_> = known.iter().map(|it| (it.site, it.name)).collect();
    let mut by_module: FxHashMap<_, Vec<(Name, Use)>> = FxHashMap::default();
    let mut faults = Vec::new();
    for (index, site) in profile.sites.iter().enumerate() {
        for (operand, items) in &site.operands {
            let used = Use { index, site, operand, items, sources: &profile.sources };
            let owner = if let Place::Stack { frame, .. } = operand.place { frame } else { 0 };
            for (name, frame) in [(Name::CountExceedsBuffer, owner), (Name::TypeMismatch, 0)] {
                if let Some(&(Some(module), _)) = site.addresses.get(frame as usize)
                    && (site.call_frame().line.is_some() || operand.place != Place::Elsewhere)
                    && !known.contains(&(index, name))
                {
                    match site.recall::<Option<Saved>>(
                        &profile.pack,
                        Shelf::Facts,
                        used.question(name),
                    ) {
                        Some(saved) => faults.extend(
                            saved.and_then(|it| used.selected(it)).map(|it| (name, used, it)),
                        ),
                        None => by_module.entry(module).or_default().push((name, used)),
                    }
                }
            }
        }
    }
    for (module, uses) in by_module {
        symbols::with_scopes(&profile.modules[module], |scopes| {
            faults.extend(uses.into_iter().filter_map(|(name, used)| {
                let check = if name == Name::TypeMismatch { types::mismatch } else { size::excess };
                let fault = check(used, scopes);
                let saved = fault.as_ref().map(|(ranks, words)| (ranks.to_string(), words));
                used.site.remember(&profile.pack, Shelf::Facts, used.question(name), &saved);
                Some((name, used, fault?))
            }));
        });
    }
    merge(faults)
}

/// One finding for each name and site.
fn merge(mut faults: Vec<(Name, Use, Fault)>) -> Vec<Finding> {
    faults.sort_by_key(|(_, used, _)| (used.operand.argument != "sendbuf", used.operand));
    let mut findings = BTreeMap::new();
    for (name, used, (ranks, words)) in faults {
        let argument = Some(used.operand.argument.clone());
        match findings.entry((used.index, name)) {
            Entry::Vacant(entry) => {
                let finding = Finding::new(name, used.index, ranks, 0, words);
                entry.insert((Finding { argument, ..finding }, used.site));
            }
            Entry::Occupied(entry) => {
                let (finding, also) = (&mut entry.into_mut().0, format!("also: {}", words.message));
                finding.ranks.add_all(&ranks);
                if finding.argument != argument && !finding.notes.contains(&also) {
                    finding.notes.push(also);
                }
            }
        }
    }
    let count = |(mut finding, site): (Finding, &Site)| {
        finding.count = finding.ranks.len();
        if site.figures.calls > site.ranks.len() {
            finding.notes.push("each rank counts once, however often it made the call".into());
        }
        finding
    };
    findings.into_values().map(count).collect()
}

impl<'p> Use<'p> {
    fn question(self, name: Name) -> String {
        format!("{name} {:08x}", self.operand.checksum())
    }

    fn selected(self, (ranks, words): Saved) -> Option<Fault> {
        let ranks: RankSet = ranks.parse().ok()?;
        let selected =
            RankSet::from_iter(self.items.iter().map(|it| it.0).filter(|&it| ranks.contains(it)));
        (!selected.is_empty()).then_some((selected, words))
    }

    fn scope<'u, 'a>(self, scopes: &'u Scopes<'_, 'a>) -> Option<Scope<'u, 'a>> {
        scopes.at(self.site.call_frame().offset, 0)
    }

    /// What the source passes as an argument of the call.
    fn text(self, argument: &str) -> Option<String> {
        let Site { function, binding, .. } = self.site;
        self.sources.compiled_expression(self.site.call_frame(), function, *binding, argument)
    }

    /// The same for this buffer's count or datatype, which has one of two roles.
    fn text_in(self, if_sent: Role, if_received: Role) -> Option<String> {
        let signature =
            Signature::new(table::routine(&self.site.function)?, self.site.binding, false);
        let is_sent = signature.name(Role::SendBuffer) == Some(&self.operand.argument);
        self.text(signature.name(if is_sent { if_sent } else { if_received })?)
    }

    /// Whether the buffer is certainly the one that the source line names. An optimiser may merge
    /// the calls in two branches into one instruction, attributed to either line.
    fn is_of_its_line(self, scope: &Scope, scopes: &Scopes) -> bool {
        let (Site { function, binding, .. }, frame) = (self.site, self.site.call_frame());
        let are_others_apart = || {
            let others =
                self.sources.differing_calls(frame, function, *binding, &self.operand.argument)?;
            let (own, has_call) = (frame.line?, scopes.lines_calling_alike(frame.offset));
            Some(others.into_iter().all(|mut lines| {
                !lines.contains(&own)
                    && has_call.as_ref().is_some_and(|has_call| lines.any(has_call))
            }))
        };
        !scope.may_be_optimised() || are_others_apart() == Some(true)
    }

    /// The ranks whose largest call is wrong, and the item count on the lowest of them.
    fn ranks_where(self, is_at_fault: impl Fn(u64) -> bool) -> Option<(RankSet, u64)> {
        let faulty = || self.items.iter().filter(|&&(_, items)| is_at_fault(items));
        let &(_, items) = faulty().min()?;
        Some((faulty().map(|&(rank, _)| rank).collect(), items))
    }
}
