//! Tells which line of the new run is which line of the old.
//!
//! Edits move lines but seldom reorder them. Lines that agree in some way are paired in their
//! order, and those left over are tried again with less in common.

use super::{Both, Line};
use crate::{
    profile::{Profile, WarningKind},
    views::{self, Group},
};
use std::collections::{BTreeMap, BTreeSet};

/// The most pairs of lines that are compared. Longer lists are paired by position.
const WEIGHED_PAIRS: usize = 1 << 22;

struct Entry<'a> {
    group: Group<'a>,
    /// Empty where the source is unknown, or may not be what ran.
    expressions: BTreeSet<&'a str>,
}

/// What two lines must share, besides the routine, to be paired in one round.
#[derive(Clone, Copy)]
enum Likeness {
    ProcedureAndBuffers,
    Procedure,
    Buffers,
    Figures,
    Nothing,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    function: &'a str,
    procedure: [Option<&'a str>; 2],
    expressions: BTreeSet<&'a str>,
    figures: [u64; 3],
}

pub fn lines<'a>(profiles: Both<&'a Profile>) -> Vec<Line<'a>> {
    use Likeness::*;
    // A rebuild in place loses the old run's line numbers, which leaves only address order.
    let by_address =
        [profiles.old, profiles.new].iter().any(|it| has(it, WarningKind::StaleBinary));
    let mut unpaired = profiles.map(|profile| entries(profile, by_address));
    let last_round = if by_address { Nothing } else { Figures };
    let mut lines = Vec::new();
    for likeness in [ProcedureAndBuffers, Procedure, Buffers, last_round] {
        let mut alike: BTreeMap<Key, Both<Vec<usize>>> = BTreeMap::new();
        let keys = |entries: &[Option<Entry<'a>>]| {
            let key = |(at, entry): (usize, &Option<Entry<'a>>)| {
                Some((at, entry.as_ref()?.key(likeness)?))
            };
            entries.iter().enumerate().filter_map(key).collect::<Vec<_>>()
        };
        for (at, key) in keys(&unpaired.old) {
            alike.entry(key).or_default().old.push(at);
        }
        for (at, key) in keys(&unpaired.new) {
            alike.entry(key).or_default().new.push(at);
        }
        for Both { old, new } in alike.into_values() {
            let figures = |entry: &Option<Entry>| entry.as_ref().map(Entry::figures);
            let same = |o: usize, n: usize| {
                figures(&unpaired.old[old[o]]) == figures(&unpaired.new[new[n]])
            };
            for (o, n) in align(old.len(), new.len(), same) {
                let pair =
                    Both { old: unpaired.old[old[o]].take(), new: unpaired.new[new[n]].take() };
                lines.push(pair.map(|entry| Some(entry?.group)));
            }
        }
    }
    let Both { old, new } =
        unpaired.map(|left| left.into_iter().flatten().map(|it| Some(it.group)));
    lines.extend(old.map(|old| Both { old, new: None }));
    lines.extend(new.map(|new| Both { old: None, new }));
    lines
}

fn has(profile: &Profile, kind: WarningKind) -> bool {
    profile.warnings.iter().any(|warning| warning.kind == kind)
}

/// In the order of the source, or of the code.
fn entries(profile: &Profile, by_address: bool) -> Vec<Option<Entry<'_>>> {
    let mut groups = if by_address { views::sites(profile) } else { views::lines(profile) };
    groups.sort_by_cached_key(|group| {
        let frame = group.site.user_frame();
        let offsets: Vec<u64> = group.site.addresses.iter().map(|(_, offset)| *offset).collect();
        ((!by_address).then_some((&frame.file, frame.line, frame.offset)), offsets)
    });
    let trusts_source = !has(profile, WarningKind::StaleSource);
    let expressions = |group: &Group| {
        let buffers = group.sites.iter().flat_map(|&site| &profile.sites[site].buffers);
        buffers.filter_map(|used| used.expression.as_deref().filter(|_| trusts_source)).collect()
    };
    groups
        .into_iter()
        .map(|group| Some(Entry { expressions: expressions(&group), group }))
        .collect()
}

impl<'a> Entry<'a> {
    fn figures(&self) -> [u64; 3] {
        let figures = self.group.figures;
        [figures.calls, figures.bytes_sent, figures.bytes_received]
    }

    /// `None` if the entry lacks the property that `likeness` compares.
    fn key(&self, likeness: Likeness) -> Option<Key<'a>> {
        let frame = self.group.site.user_frame();
        let file_name = frame.file.as_deref().and_then(|file| file.rsplit('/').next());
        let procedure = [file_name, frame.procedure.as_deref()];
        let expressions = || Some(self.expressions.clone()).filter(|it| !it.is_empty());
        let key = Key { function: &self.group.site.function, ..Key::default() };
        Some(match likeness {
            Likeness::ProcedureAndBuffers => Key { procedure, expressions: expressions()?, ..key },
            Likeness::Procedure => Key { procedure, ..key },
            Likeness::Buffers => Key { expressions: expressions()?, ..key },
            Likeness::Figures => Key { figures: self.figures(), ..key },
            Likeness::Nothing => key,
        })
    }
}

/// Pairs every item of the shorter list with one of the longer, in order, so that as many pairs
/// as possible are `same`.
fn align(old: usize, new: usize, same: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
    let (short, spare) = (old.min(new), old.abs_diff(new));
    let pair =
        |at: usize, skipped: usize| if old < new { (at, at + skipped) } else { (at + skipped, at) };
    let spare = if short * spare > WEIGHED_PAIRS { 0 } else { spare };
    // The most `same` pairs possible from item `at` on, after `skipped` items were skipped.
    let mut best = vec![vec![0u32; spare + 2]; short + 1];
    let if_paired = |best: &[Vec<u32>], at: usize, skipped: usize| {
        let (old, new) = pair(at, skipped);
        best[at + 1][skipped] + u32::from(same(old, new))
    };
    for at in (0..short).rev() {
        for skipped in (0..=spare).rev() {
            best[at][skipped] = if_paired(&best, at, skipped).max(best[at][skipped + 1]);
        }
    }
    let mut skipped = 0;
    let choose = |at| {
        while if_paired(&best, at, skipped) < best[at][skipped] {
            skipped += 1;
        }
        pair(at, skipped)
    };
    (0..short).map(choose).collect()
}

#[cfg(test)]
mod tests {
    use super::align;

    fn pairs(old: &[u8], new: &[u8]) -> Vec<(usize, usize)> {
        align(old.len(), new.len(), |o, n| old[o] == new[n])
    }

    #[test]
    fn an_added_or_removed_item_is_passed_over() {
        assert_eq!(pairs(b"ac", b"xabc"), [(0, 1), (1, 3)]);
        assert_eq!(pairs(b"abc", b"bc"), [(1, 0), (2, 1)]);
        assert_eq!(pairs(b"", b"a"), []);
    }

    #[test]
    fn order_outranks_a_chance_likeness() {
        assert_eq!(pairs(&[1, 2], &[2, 4]), [(0, 0), (1, 1)]);
    }
}
