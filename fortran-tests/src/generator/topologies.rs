//! Communicators whose ranks have neighbours.

use super::code::{Arg, Variable, args};
use super::communicators::Comm;
use super::part::Part;

/// A communicator with each member's neighbours in order. `None` is `MPI_PROC_NULL`.
pub(super) struct Topology {
    pub comm: Comm,
    /// By world rank.
    pub sources: Vec<Vec<Option<usize>>>,
    pub destinations: Vec<Vec<Option<usize>>>,
}

/// A routine, its arguments between the parent and `reorder`, and a rank's sources and destinations.
type Shape = (&'static str, Vec<Arg>, Vec<Option<usize>>, Vec<Option<usize>>);

#[derive(Clone, Copy)]
pub enum Layout {
    Line,
    Star,
    Downhill,
}

impl Part {
    pub fn topology(&mut self, only: Option<Layout>) -> Topology {
        let parent = self.split();
        let (order, handle, ranks) =
            (parent.members(), self.fresh(Variable::Comm), self.routines.len());
        let (mut sources, mut destinations) = (vec![vec![]; ranks], vec![vec![]; ranks]);
        let any = [Layout::Line, Layout::Star, Layout::Downhill];
        let layout = only.unwrap_or_else(|| any[usize::from(self.rng.u8(..3))]);
        // On a ring of two, libraries disagree about which of the two messages goes where.
        let is_periodic = order.len() > 2 && self.one_in(2);
        for (at, &rank) in order.iter().enumerate() {
            let (name, shape, from, to) = match layout {
                Layout::Line => line(order.len(), at, is_periodic),
                Layout::Star => star(order.len(), at),
                Layout::Downhill => downhill(order.len(), at),
            };
            let last = args![Arg::Logical(false), handle.out()];
            self.call(rank, name, [args![parent.handle], shape, last].concat());
            let in_world =
                |ranks: Vec<Option<usize>>| ranks.iter().map(|r| r.map(|r| order[r])).collect();
            (sources[rank], destinations[rank]) = (in_world(from), in_world(to));
        }
        self.free_comm(&parent);
        Topology { comm: Comm { handle, ..parent }, sources, destinations }
    }
}

fn line(size: usize, at: usize, is_periodic: bool) -> Shape {
    let before = (is_periodic || at > 0).then_some((at + size - 1) % size);
    let after = (is_periodic || at + 1 < size).then_some((at + 1) % size);
    let shape = args![1, Arg::ints([size]), Arg::Logicals(vec![is_periodic])];
    ("Cart_create", shape, vec![before, after], vec![before, after])
}

/// Rank 0 is the centre.
fn star(size: usize, at: usize) -> Shape {
    let ends: Vec<_> = (0..size).map(|node| size - 1 + node).collect();
    let edges: Vec<_> = (1..size).chain(vec![0; size - 1]).collect();
    let near: Vec<_> = if at == 0 { 1..size } else { 0..1 }.map(Some).collect();
    ("Graph_create", args![size, Arg::ints(ends), Arg::ints(edges)], near.clone(), near)
}

/// Each sends to all later ranks, so that degrees in and out differ.
fn downhill(size: usize, at: usize) -> Shape {
    let [from, to] = [0..at, at + 1..size];
    let weighted = [from.clone(), to.clone()].map(|ranks| {
        args![
            ranks.len(),
            Arg::ints(Vec::from_iter(ranks.clone())),
            Arg::ints(vec![1; ranks.len()])
        ]
    });
    let shape = [weighted.concat(), args!["MPI_INFO_NULL"]].concat();
    ("Dist_graph_create_adjacent", shape, from.map(Some).collect(), to.map(Some).collect())
}
