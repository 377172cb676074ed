//! Asks the library for a process's neighbours.

use super::{Library, pmpi};

/// For each block of a neighbourhood collective, whether its partner is a real process.
#[derive(Default)]
pub struct Neighbours {
    pub sources: Vec<bool>,
    pub destinations: Vec<bool>,
}

impl Neighbours {
    /// `communicator` must be valid. `None` if it has no topology.
    pub(super) fn ask(library: &Library, communicator: usize, rank: u32) -> Option<Self> {
        let constants = library.constants;
        let [mut topology, mut first, mut second, mut weighted] = [0i32; 4];
        let both_ways = |blocks: Vec<bool>| Self { sources: blocks.clone(), destinations: blocks };
        let all = |count: i32| vec![true; count.max(0) as usize];
        // SAFETY: the communicator is valid, and each question suits its topology.
        unsafe {
            pmpi!(ok Topo_test(communicator, &raw mut topology))?;
            if topology == constants.cartesian {
                let (mut dimensions, mut blocks) = (0i32, Vec::new());
                pmpi!(ok Cartdim_get(communicator, &raw mut dimensions))?;
                for dimension in 0..dimensions {
                    pmpi!(ok Cart_shift(communicator, dimension, 1, &raw mut first, &raw mut second))?;
                    blocks.extend([first, second].map(|partner| partner != constants.proc_null));
                }
                Some(both_ways(blocks))
            } else if topology == constants.graph {
                pmpi!(ok Graph_neighbors_count(communicator, rank, &raw mut first))?;
                Some(both_ways(all(first)))
            } else if topology == constants.distributed_graph {
                let (sources, destinations) = (&raw mut first, &raw mut second);
                pmpi!(ok Dist_graph_neighbors_count(communicator, sources, destinations, &raw mut weighted))?;
                Some(Self { sources: all(first), destinations: all(second) })
            } else {
                None
            }
        }
    }
}
