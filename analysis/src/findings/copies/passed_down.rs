//! A copy that a caller made for a dummy array, which the callee then gave to MPI.
//!
//! Such a copy lasts until the callee returns, so it is a fault only if the operation is open then.

use super::{Place, Reading, Section};
use crate::{
    RankSet,
    profile::{Profile, Recording, Site},
    source::Actual,
    symbols::{Frame, Home, Scope, Scopes},
};

/// The call that passed a section down.
pub struct Caller<'u, 'a> {
    pub depth: usize,
    pub section: Section,
    scope: Scope<'u, 'a>,
}

/// Follows a dummy array without a descriptor outwards, to an argument that may need a copy.
pub fn find<'u, 'a>(
    reading: &Reading,
    scopes: &'u Scopes<'_, 'a>,
    profile: &Profile,
) -> Option<Caller<'u, 'a>> {
    let stack = &reading.argument.site.stack;
    let mut parts = reading.argument.parts().to_vec();
    let (mut scope, mut outward) = (scopes.at(stack[0].offset, 0)?, 0);
    for (depth, (callee, caller)) in (1..).zip(stack.iter().zip(&stack[1..])) {
        let [dummy] = &parts[..] else { return None };
        let variable = scope.variable(&dummy.name)?;
        let is_plain =
            !variable.may_have_gaps && matches!(variable.home, Home::Caller | Home::Unknown);
        if !is_plain || variable.dimensions.is_empty() || caller.binary != callee.binary {
            return None;
        }
        let procedure = callee.procedure.as_ref()?.rsplit("::").next()?;
        let actual = profile.sources.passed(caller, procedure, &scope.parameters(), &dummy.name)?;
        let Actual::Designator(passed) = actual else { return None };
        outward = if callee.inlined { outward + 1 } else { 0 };
        (scope, parts) = (scopes.at(caller.offset, outward)?, passed);
        if let Some(section) = Section::of(&parts, &scope) {
            return Some(Caller { depth, section, scope });
        }
    }
    None
}

impl Caller<'_, '_> {
    pub fn is_copied_to(&self, place: Place) -> bool {
        self.section.is_scattered || place.is_outside(&self.section.home, None, &self.scope)
    }
}

/// Those of `ranks` that made no call during `call` that could complete an operation.
pub fn left_open(ranks: RankSet, call: &Frame, profile: &Profile) -> RankSet {
    let may_be_during = |site: &Site| {
        // A stack that does not reach the main program is truncated, or another thread's.
        site.stack.last().is_none_or(|outermost| !outermost.is_main_program)
            || site.stack[1..].iter().any(|it| (&it.path, it.line) == (&call.path, call.line))
    };
    let may_complete =
        |site: &Site| site.operation.may_complete(&site.function) && may_be_during(site);
    let mut open = RankSet::default();
    for rank in profile.selected_ranks().filter(|rank| ranks.contains(rank.rank())) {
        let is_all_seen = rank.complete && rank.recording == Recording::Whole;
        if is_all_seen && !rank.sites.values().any(|share| may_complete(&profile.sites[share.site]))
        {
            open.insert(rank.rank());
        }
    }
    open
}
