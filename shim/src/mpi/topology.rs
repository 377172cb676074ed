//! Asks the library for a communicator's topology.

use super::{Library, pmpi};
use crate::sys::memory;

/// For each block of a neighbourhood collective, whether its partner is a real process.
#[derive(Default)]
pub struct Neighbours {
    pub sources: Vec<bool>,
    pub destinations: Vec<bool>,
    /// The ranks of both, with repeats and `MPI_PROC_NULL`.
    pub ranks: Vec<i32>,
}

impl Neighbours {
    /// `communicator` must be valid. `None` if it has no topology.
    pub(super) fn ask(library: &Library, communicator: usize, rank: u32) -> Option<Self> {
        let constants = library.constants;
        let [mut topology, mut first, mut second, mut weighted] = [0i32; 4];
        let real =
            |ranks: &[i32]| Vec::from_iter(ranks.iter().map(|&it| it != constants.proc_null));
        let both_ways =
            |ranks: Vec<i32>| Self { sources: real(&ranks), destinations: real(&ranks), ranks };
        // Never empty, since libraries give small addresses a meaning.
        let list = |count: i32| memory::filled(count.max(1) as usize, 0i32);
        // SAFETY: the communicator is valid, and each question suits its topology.
        unsafe {
            pmpi!(ok Topo_test(communicator, &raw mut topology))?;
            if topology == constants.cartesian {
                let (mut dimensions, mut blocks) = (0i32, Vec::new());
                pmpi!(ok Cartdim_get(communicator, &raw mut dimensions))?;
                for dimension in 0..dimensions {
                    pmpi!(ok Cart_shift(communicator, dimension, 1, &raw mut first, &raw mut second))?;
                    blocks.extend([first, second]);
                }
                Some(both_ways(blocks))
            } else if topology == constants.graph {
                pmpi!(ok Graph_neighbors_count(communicator, rank, &raw mut first))?;
                let mut ranks = list(first)?;
                pmpi!(ok Graph_neighbors(communicator, rank, first, ranks.as_mut_ptr()))?;
                ranks.truncate(first as usize);
                Some(both_ways(ranks))
            } else if topology == constants.distributed_graph {
                let (sources, destinations) = (&raw mut first, &raw mut second);
                pmpi!(ok Dist_graph_neighbors_count(communicator, sources, destinations, &raw mut weighted))?;
                let mut lists = [list(first)?, list(first)?, list(second)?, list(second)?];
                let [from, from_weights, to, to_weights] = lists.each_mut().map(Vec::as_mut_ptr);
                pmpi!(ok Dist_graph_neighbors(communicator, first, from, from_weights, second, to, to_weights))?;
                let (from, to) = (&lists[0][..first as usize], &lists[2][..second as usize]);
                Some(Self {
                    sources: real(from),
                    destinations: real(to),
                    ranks: [from, to].concat(),
                })
            } else {
                None
            }
        }
    }
}

/// One dimension of a Cartesian topology.
pub struct Dimension {
    pub ranks: i32,
    pub is_periodic: bool,
}

impl Dimension {
    /// `communicator` must be valid. `None` unless it has a Cartesian topology.
    pub(super) fn ask_all(library: &Library, communicator: usize) -> Option<Vec<Self>> {
        let [mut topology, mut count] = [0i32; 2];
        // SAFETY: the communicator is valid, each question suits its topology, and the lists
        // have an element for each dimension.
        unsafe {
            pmpi!(ok Topo_test(communicator, &raw mut topology))
                .filter(|()| topology == library.constants.cartesian)?;
            pmpi!(ok Cartdim_get(communicator, &raw mut count))?;
            let list = || memory::filled(count.max(1) as usize, 0i32);
            let mut lists = [list()?, list()?, list()?];
            let [ranks, periods, coordinates] = lists.each_mut().map(Vec::as_mut_ptr);
            pmpi!(ok Cart_get(communicator, count, ranks, periods, coordinates))?;
            let pairs = lists[0].iter().zip(&lists[1]).take(count as usize);
            Some(pairs.map(|(&ranks, &period)| Self { ranks, is_periodic: period != 0 }).collect())
        }
    }
}
