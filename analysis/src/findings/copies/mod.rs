//! Finds the Fortran arguments for which MPI was given the compiler's copy.
//!
//! The source only says which variable and subscripts a call names. The proof comes from the debug
//! information: the buffer was not where that variable lives, or the section has gaps by the
//! variable's fixed bounds.

mod passed_down;
mod place;
mod section;

use crate::{
    RankSet,
    pack::Shelf,
    profile::{Profile, Site, SiteIndex},
    source::{Actual, Part},
    symbols::{self, Scope, Scopes},
};
use mpilens_bindings::table::{self, Kind};
use place::Place;
use rustc_hash::FxHashMap;
use section::Section;
pub use section::section_bytes;

/// Intrinsic functions whose results are sent. A function of the program may return a pointer.
const INTRINSICS: &str = "abs aimag cmplx conjg count cshift dble dot_product eoshift int matmul max \
                          maxval merge min minval pack product real reshape spread sqrt sum \
                          transfer transpose";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Reason {
    /// A section with gaps, such as `u(i, :)`.
    Gaps,
    /// One component of each element, such as `points%x`.
    Components,
    /// An expression, or a section with a vector subscript.
    Computed,
}

#[derive(Clone, Debug)]
pub struct Copied {
    pub site: SiteIndex,
    pub argument: &'static str,
    pub reason: Reason,
    /// The frame of the site's stack whose call made the copy: 0 for the MPI call itself.
    pub depth: usize,
    pub ranks: RankSet,
}

const QUESTION: &str = "copies";
/// A copy found on any ranks, in the form that a pack stores.
type Saved = (String, Reason, usize, String);

impl Copied {
    fn restored(
        index: SiteIndex,
        site: &Site,
        (argument, reason, depth, ranks): Saved,
    ) -> Option<Self> {
        let argument =
            table::routine(&site.function)?.parameters.iter().find(|it| it.name == argument)?.name;
        let ranks = RankSet::from_iter(
            ranks.parse::<RankSet>().ok()?.iter().filter(|&it| site.ranks.contains(it)),
        );
        (!ranks.is_empty()).then_some(Self { site: index, argument, reason, depth, ranks })
    }
}

/// A buffer argument whose text could be read.
struct Argument<'a> {
    index: SiteIndex,
    site: &'a Site,
    name: &'static str,
    actual: Actual,
    outlives_call: bool,
    places: Vec<(u32, Place)>,
}

/// In the order of sites and arguments.
pub fn find(profile: &Profile) -> Vec<Copied> {
    let (mut copies, mut unread) = (Vec::new(), FxHashMap::<_, Vec<SiteIndex>>::default());
    for (index, site) in profile.sites.iter().enumerate().filter(|it| it.1.binding.is_fortran()) {
        match site.recall::<Vec<Saved>>(&profile.pack, Shelf::Facts, QUESTION) {
            Some(saved) => {
                copies.extend(saved.into_iter().filter_map(|it| Copied::restored(index, site, it)))
            }
            None => unread.entry(site.addresses[0].0).or_default().push(index),
        }
    }
    let mut places = place::recorded(profile);
    for (module, sites) in unread {
        let Some(module) = module else { continue };
        let arguments = arguments(profile, &sites, &mut places);
        let find = |scopes: &Scopes| {
            let read: Vec<_> = arguments.iter().filter_map(|it| Reading::of(it, scopes)).collect();
            Vec::from_iter(read.iter().filter_map(|it| it.copied(&read, scopes, profile)))
        };
        let found = if arguments.is_empty() {
            Some(Vec::new())
        } else {
            symbols::with_scopes(&profile.modules[module], find)
        };
        let Some(found) = found else { continue };
        for (index, site) in sites.into_iter().map(|it| (it, &profile.sites[it])) {
            if profile.pack.is_used() && profile.sources.is_found(site.call_frame()) {
                let own = &found[found.partition_point(|it| it.site < index)
                    ..found.partition_point(|it| it.site <= index)];
                let saved =
                    own.iter().map(|it| (it.argument, it.reason, it.depth, it.ranks.to_string()));
                site.remember(&profile.pack, Shelf::Facts, QUESTION, &Vec::from_iter(saved));
            }
        }
        copies.extend(found);
    }
    copies.sort_by_key(|copy| copy.site);
    copies
}

fn arguments<'a>(
    profile: &'a Profile,
    sites: &[SiteIndex],
    places: &mut place::Places<'a>,
) -> Vec<Argument<'a>> {
    let mut arguments = Vec::new();
    for (index, site) in sites.iter().map(|&index| (index, &profile.sites[index])) {
        let Some(routine) = table::routine(&site.function) else { continue };
        let outlives_call = routine.outlives_call();
        for name in routine.parameters.iter().filter(|it| it.kind == Kind::Buffer).map(|it| it.name)
        {
            let places = places.remove(&(index, name)).unwrap_or_default();
            let actual =
                || profile.sources.actual(site.call_frame(), routine.name, site.binding, name);
            let actual = match outlives_call {
                _ if !places.is_empty() => actual(),
                // A blocking call's copy on the stack has no record, but its bounds are fixed.
                false if !site.binding.has_descriptors() => actual().filter(|actual| {
                    let is_whole =
                        |parts: &[Part]| matches!(parts, [it] if it.subscripts.is_none());
                    matches!(actual, Actual::Designator(parts) if !is_whole(parts))
                }),
                _ => None,
            };
            let argument = |actual| Argument { index, site, name, actual, outlives_call, places };
            arguments.extend(actual.map(argument));
        }
    }
    arguments
}

/// An argument, with what its names stand for.
struct Reading<'r, 'u, 'a> {
    argument: &'r Argument<'r>,
    scope: Scope<'u, 'a>,
    section: Option<Section>,
}

impl<'r, 'u, 'a> Reading<'r, 'u, 'a> {
    fn of(argument: &'r Argument, scopes: &'u Scopes<'_, 'a>) -> Option<Self> {
        let scope = scopes.at(argument.site.call_frame().offset, 0)?;
        let section = Section::of(argument.parts(), &scope);
        Some(Self { argument, scope, section })
    }

    fn copied(&self, all: &[Self], scopes: &Scopes, profile: &Profile) -> Option<Copied> {
        let Argument { index, site, name, outlives_call, ref places, .. } = *self.argument;
        let copied = |reason, depth, ranks: RankSet| {
            (!ranks.is_empty()).then_some(Copied {
                site: index,
                argument: name,
                reason,
                depth,
                ranks,
            })
        };
        let reason = self.section.as_ref().map_or(Reason::Computed, |section| section.reason);
        if !outlives_call && self.is_copied_anywhere() {
            return copied(reason, 0, site.ranks.clone());
        }
        let frame_end = scopes.frame_address(site.call_frame().offset);
        let is_copy = |place: Place| self.is_copied_to(place, place.in_frame(frame_end), all);
        copied(reason, 0, ranks_where(places, is_copy)).or_else(|| {
            let caller = passed_down::find(self, scopes, profile).filter(|_| outlives_call)?;
            let mut ranks = ranks_where(places, |place| caller.is_copied_to(place));
            ranks = passed_down::left_open(ranks, &site.stack[caller.depth], profile);
            copied(caller.section.reason, caller.depth, ranks)
        })
    }

    fn is_copied_anywhere(&self) -> bool {
        let Argument { site, name, .. } = self.argument;
        let Some(section) = &self.section else {
            return self.argument.actual == Actual::Expression;
        };
        let uses = site.buffers.iter().filter(|used| used.buffer.argument == *name);
        let mut shapes = uses.filter_map(|used| used.shape()).peekable();
        // A descriptor can describe a strided section, so a contiguous shape shows a copy.
        let has_no_gaps = shapes.peek().is_some() && shapes.all(|shape| shape.is_contiguous());
        section.is_scattered && (!site.binding.has_descriptors() || has_no_gaps)
    }

    fn is_copied_to(&self, place: Place, offset: Option<i64>, all: &[Self]) -> bool {
        self.is_copied_anywhere()
            || match (&self.section, self.argument.parts()) {
                (Some(section), _) => {
                    place.is_outside(&section.home, offset, &self.scope)
                        || (place == Place::Heap { is_whole_block: true }
                            && all.iter().any(|other| self.is_shown_partial_by(other)))
                }
                (None, [Part { name, subscripts: Some(_) }]) => {
                    INTRINSICS.split_whitespace().any(|known| known == name)
                        && self.scope.lacks(name)
                        && offset.is_some()
                }
                _ => false,
            }
    }

    /// Whether `other` passes another index in the same dimension, as a halo exchange does. The
    /// array is then larger than the section, so a heap block of the section's size is a copy.
    fn is_shown_partial_by(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (&self.section, &other.section) else { return false };
        let (this, that) = (self.argument, other.argument);
        let is_same_call = this.index == that.index && this.name != that.name;
        let differs = |(at, index): &(usize, section::Integer)| {
            let mut beside = others.indices.iter().filter(|other| other.0 == *at);
            beside.any(|(_, other)| index.differs_from(other) || (is_same_call && index != other))
        };
        this.array() == that.array()
            && this.site.call_frame().procedure == that.site.call_frame().procedure
            && this.site.addresses.get(1..) == that.site.addresses.get(1..)
            && that.places.iter().any(|it| it.1 == Place::Heap { is_whole_block: true })
            && own.indices.iter().any(differs)
    }
}

impl Argument<'_> {
    /// None for an expression.
    fn parts(&self) -> &[Part] {
        if let Actual::Designator(parts) = &self.actual { parts } else { &[] }
    }

    /// The designator without its last subscripts.
    fn array(&self) -> Option<(&[Part], &str)> {
        self.parts().split_last().map(|(last, before)| (before, &*last.name))
    }
}

fn ranks_where(places: &[(u32, Place)], is_wanted: impl Fn(Place) -> bool) -> RankSet {
    // Nearly all ranks see the same place, so the verdicts are cached.
    let (mut ranks, mut verdicts) = (RankSet::default(), FxHashMap::default());
    for &(rank, place) in places {
        if *verdicts.entry(place).or_insert_with(|| is_wanted(place)) {
            ranks.insert(rank);
        }
    }
    ranks
}
