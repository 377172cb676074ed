//! The rank-by-rank matrix, at the finest resolution that fits the size budget.

use super::packed::pack;
use mpilens_analysis::profile::{Pair, Profile};
use serde::Serialize;

/// About 1.8 MB.
const CELLS: usize = 150_000;

#[derive(Serialize)]
pub struct Matrix {
    /// How many ranks share a row, or a column.
    group: u32,
    cells: String,
}

pub fn matrix(profile: &Profile) -> Matrix {
    let (group, pairs) = coarsen(profile.pairs(), CELLS);
    let numbers =
        |Pair { from, to, traffic }| [from.into(), to.into(), traffic.messages, traffic.bytes];
    Matrix { group, cells: pack(pairs.into_iter().flat_map(numbers)) }
}

fn coarsen(mut pairs: Vec<Pair>, most: usize) -> (u32, Vec<Pair>) {
    let mut group = 1;
    while pairs.len() > most {
        group *= 2;
        pairs.iter_mut().for_each(|pair| (pair.from, pair.to) = (pair.from / 2, pair.to / 2));
        pairs.sort_unstable_by_key(|pair| (pair.from, pair.to));
        let cells = pairs.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to));
        let merged =
            |cell: &[Pair]| Pair { traffic: cell.iter().map(|it| it.traffic).sum(), ..cell[0] };
        pairs = cells.map(merged).collect();
    }
    (group, pairs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_analysis::profile::Traffic;

    #[test]
    fn merging_ranks_loses_no_traffic() {
        let traffic = Traffic { messages: 1, bytes: 8 };
        let all = (0..10).flat_map(|from| (0..10).map(move |to| Pair { from, to, traffic }));
        let (group, cells) = coarsen(all.collect(), 9);
        assert_eq!(group, 4);
        let messages: Vec<_> = cells.iter().map(|cell| cell.traffic.messages).collect();
        assert_eq!(messages, [16, 16, 8, 16, 16, 8, 8, 8, 4]);
    }
}
