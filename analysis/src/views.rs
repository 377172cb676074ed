//! A profile's sites, gathered in the ways that people ask about them. Each list is sorted with
//! the most costly first, and covers the profile's selection.

use crate::{
    RankSet,
    profile::{BufferUse, Figures, Profile, RegionIndex, Site, SiteIndex, Traffic},
    symbols::Frame,
};
use mpilens_format::Direction;
use rustc_hash::FxHashMap;
use std::{cmp::Reverse, collections::BTreeMap, hash::Hash};

/// Sites that are shown as one row.
#[derive(Clone, Debug)]
pub struct Group<'a> {
    /// The first of [`Self::sites`], for what they have in common.
    pub site: &'a Site,
    pub sites: Vec<SiteIndex>,
    pub ranks: RankSet,
    pub figures: Figures,
}

/// Gathers the sites for which `key` gives the same.
pub fn group_by<'a, K: Hash + Eq>(
    profile: &'a Profile,
    key: impl Fn(SiteIndex, &'a Site) -> K,
) -> Vec<Group<'a>> {
    let mut groups: FxHashMap<K, Group> = FxHashMap::default();
    for (index, site) in profile.selected_sites() {
        let (sites, ranks, figures) = Default::default();
        let group = groups.entry(key(index, site)).or_insert(Group { site, sites, ranks, figures });
        group.sites.push(index);
        group.ranks.add_all(&site.ranks);
        group.figures += site.figures;
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by(|a, b| {
        b.figures.seconds.total_cmp(&a.figures.seconds).then(a.sites[0].cmp(&b.sites[0]))
    });
    groups
}

pub fn sites(profile: &Profile) -> Vec<Group<'_>> {
    group_by(profile, |index, _| index)
}

pub fn functions(profile: &Profile) -> Vec<Group<'_>> {
    group_by(profile, |_, site| &site.function)
}

/// One group for each routine at each of the user's lines, however that line was reached.
/// Calls without lines are gathered by procedure.
pub fn lines(profile: &Profile) -> Vec<Group<'_>> {
    group_by(profile, |_, site| (&site.function, site.user_frame().label()))
}

/// For each site, what each selected rank did there.
pub fn figures_by_rank(profile: &Profile) -> Vec<Vec<(u32, Figures)>> {
    let mut sites: Vec<Vec<(u32, Figures)>> = vec![Vec::new(); profile.sites.len()];
    for rank in profile.selected_ranks() {
        let shares = rank.sites.values().filter(|share| share.figures != Figures::default());
        for share in shares.filter(|share| profile.selects_region(share.region)) {
            match sites[share.site].last_mut() {
                Some((last, figures)) if *last == rank.rank() => *figures += share.figures,
                _ => sites[share.site].push((rank.rank(), share.figures)),
            }
        }
    }
    sites
}

/// Each region with its depth, followed by those inside it.
pub fn regions(profile: &Profile) -> Vec<(RegionIndex, usize)> {
    let regions = &profile.regions;
    let is_shown =
        |&index: &RegionIndex| regions[index].selected && !regions[index].ranks.is_empty();
    let mut cheapest_first: Vec<_> = (0..regions.len()).rev().filter(is_shown).collect();
    cheapest_first.sort_by(|&a, &b| regions[a].seconds.total_cmp(&regions[b].seconds));
    let mut children: FxHashMap<Option<RegionIndex>, Vec<RegionIndex>> = FxHashMap::default();
    for index in cheapest_first {
        children.entry(regions[index].parent.filter(is_shown)).or_default().push(index);
    }
    let mut below = |parent, depth| {
        children.remove(&parent).into_iter().flatten().map(move |index| (index, depth))
    };
    let (mut listed, mut due) = (Vec::new(), Vec::from_iter(below(None, 0)));
    while let Some((index, depth)) = due.pop() {
        listed.push((index, depth));
        due.extend(below(Some(index), depth + 1));
    }
    listed
}

/// One section of one array in one shape, moved one way.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// `u` for `u(nx, 1:ny)`. `None` where the source could not be read.
    pub name: Option<String>,
    /// The first site that moved it. The array is known by that name in its call's procedure.
    pub site: &'a Site,
    /// That site's use of it, for the argument, the expression and the shape.
    pub used: &'a BufferUse,
    pub direction: Direction,
    pub traffic: Traffic,
    pub sites: Vec<SiteIndex>,
    /// The user's lines, each once.
    pub lines: Vec<&'a Frame>,
}

/// The sections of one array stand together.
pub fn variables(profile: &Profile) -> Vec<Variable<'_>> {
    let mut arrays: BTreeMap<_, BTreeMap<_, Variable>> = BTreeMap::new();
    for (index, site, used, direction, traffic) in movements(profile) {
        let name = used.expression.as_deref().map(array_name);
        let call = site.call_frame();
        // Nothing tells whether two buffers without names are one array.
        let identity = name.clone().ok_or_else(|| (call.place(), &used.buffer.argument));
        // A wrapper's argument stands for another array at each of its callers.
        let caller = (site.user_depth > 0).then(|| site.user_frame().label());
        let sections = arrays.entry((identity, &call.file, &call.procedure, caller)).or_default();
        let section = (&used.expression, &used.buffer.shape, direction);
        let variable = sections.entry(section).or_insert_with(|| {
            let (traffic, sites, lines) = Default::default();
            Variable { name, site, used, direction, traffic, sites, lines }
        });
        variable.traffic += traffic;
        variable.sites.push(index);
    }
    let mut arrays: Vec<Vec<Variable>> =
        arrays.into_values().map(|sections| sections.into_values().collect()).collect();
    for sections in &mut arrays {
        sections.sort_by_key(|variable| (Reverse(variable.traffic.bytes), variable.direction));
        sections.iter_mut().for_each(|it| it.lines = user_lines(profile, &it.sites));
    }
    arrays.sort_by_cached_key(|sections| {
        Reverse(sections.iter().map(|variable| variable.traffic).sum::<Traffic>().bytes)
    });
    arrays.concat()
}

fn movements(
    profile: &Profile,
) -> impl Iterator<Item = (SiteIndex, &Site, &BufferUse, Direction, Traffic)> {
    let all = profile.selected_sites().flat_map(|(index, site)| {
        site.buffers.iter().flat_map(move |used| {
            [(Direction::Sent, used.sent), (Direction::Received, used.received)]
                .map(|(direction, traffic)| (index, site, used, direction, traffic))
        })
    });
    all.filter(|(.., traffic)| traffic.messages > 0)
}

fn user_lines<'a>(profile: &'a Profile, sites: &[SiteIndex]) -> Vec<&'a Frame> {
    let mut lines: Vec<_> = sites.iter().map(|&site| profile.sites[site].user_frame()).collect();
    lines.sort_by_key(|frame| (&frame.file, frame.line, &frame.binary, frame.offset));
    lines.dedup_by_key(|frame| frame.label());
    lines
}

/// An expression without its casts, subscripts and arithmetic.
fn array_name(expression: &str) -> String {
    let mut depth = 0;
    let outside_brackets = expression.chars().filter(|&c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth == 0 && !")]&* ".contains(c)
    });
    let bare: String = outside_brackets.collect();
    match bare.split('+').next().map(|name| name.trim_end_matches(".data")) {
        Some("") | None => expression.to_owned(),
        Some(name) => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::array_name;

    #[test]
    fn an_array_is_named_without_its_subscripts() {
        for (expression, name) in [
            ("u(nx, 1:ny)", "u"),
            ("grid(level)%u(f(1), :)", "grid%u"),
            ("&cells[i]->mass[0]", "cells->mass"),
            ("(char *)buffer + 8 * offset", "buffer"),
            ("values.data()", "values"),
            ("[1, 2]", "[1, 2]"),
        ] {
            assert_eq!(array_name(expression), name);
        }
    }
}
