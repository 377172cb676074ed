//! Collectives that move a block for each peer or neighbour.

use super::code::{Arg, Statement, Variable, Width, args};
use super::collectives::{Collective, Share};
use super::datatypes::Datatype;
use super::faults::Fault;
use super::part::Part;
use super::requests::Mode;
use super::topologies::Layout;

/// How a routine describes one direction.
#[derive(Clone, Copy)]
enum Form {
    OneBlock,
    EqualBlocks,
    Counts,
    CountsAndTypes(Width),
}

impl Part {
    pub fn blockwise(&mut self, plan: &Collective, rank: usize) -> Share {
        let peers = plan.comm.peers_of(rank);
        let to_root = Vec::from_iter(plan.root.filter(|_| plan.is_leaf(rank)));
        let at_root = if plan.is_root(rank) { peers } else { &[] };
        let (destinations, sources) = match plan.name.trim_end_matches(['v', 'w']) {
            "Gather" => (&to_root[..], at_root),
            "Scatter" => (at_root, &to_root[..]),
            "Allgather" => (&peers[..1], peers),
            _ => (peers, peers),
        };
        let outgoing: Vec<_> = destinations.iter().map(|&to| plan.items[rank][to]).collect();
        let incoming: Vec<_> = sources.iter().map(|&from| plan.items[from][rank]).collect();
        let stays = plan.in_place && (plan.root.is_none() || plan.is_root(rank));
        let own = if stays { plan.items[rank][rank] } else { 0 };
        let shares_own = plan.name.starts_with("Allgather");
        let sent = outgoing.iter().sum::<usize>() - if shares_own { 0 } else { own };
        let received = incoming.iter().sum::<usize>() - own;

        let (sending, receiving) = forms(plan.name, Width::Displacement);
        let mut sides = [(sending, outgoing), (receiving, incoming)].map(|(form, blocks)| {
            if blocks.is_empty() {
                self.ignored_side(form)
            } else {
                self.side(rank, form, &plan.datatype, &blocks)
            }
        });
        if stays {
            let (side, form) =
                if plan.name.starts_with("Scatter") { (1, receiving) } else { (0, sending) };
            if !matches!(form, Form::CountsAndTypes(_)) {
                sides[side] = self.ignored_side(form);
            }
            sides[side][0] = "MPI_IN_PLACE".into();
        }
        (sides.concat(), plan.datatype.bytes(sent), plan.datatype.bytes(received))
    }

    pub fn neighbourhood(&mut self, name: &'static str, mode: Mode) {
        let has_types = name.ends_with('w');
        if self.breaks(name, mode, false) || has_types && self.suffers(Fault::TypesOfNeighbours) {
            return;
        }
        let layout = if has_types && self.suffers(Fault::SwappedDegrees) {
            Some(Layout::Star)
        } else {
            let is_uneven = name.ends_with(['v', 'w']);
            (is_uneven && self.suffers(Fault::UnevenNeighbours)).then_some(Layout::Downhill)
        };
        let topology = self.topology(layout);
        let plan = self.plan(name, mode, topology.comm, None, false);
        let (sending, receiving) = forms(name, Width::Long);
        self.play_collective(&plan, &format!("Neighbor_{}", name.to_lowercase()), |part, rank| {
            // A block for `MPI_PROC_NULL` takes space in the buffer, but is not transferred.
            let (to, from) = (&topology.destinations[rank], &topology.sources[rank]);
            let size_to = |to: &Option<usize>| plan.items[rank][to.unwrap_or(rank)];
            let size_from = |from: &Option<usize>| plan.items[from.unwrap_or(rank)][rank];
            let real = |neighbour: &&Option<usize>| neighbour.is_some();
            let copies = if name.starts_with("Allgather") { 1 } else { to.len() };
            let sent = to.iter().filter(real).take(copies).map(size_to).sum();
            let received = from.iter().filter(real).map(size_from).sum();
            let sides = [
                (sending, Vec::from_iter(to.iter().map(size_to))),
                (receiving, from.iter().map(size_from).collect()),
            ];
            let sides = sides.map(|(form, blocks)| {
                let unused = [plan.items[rank][rank]];
                part.side(
                    rank,
                    form,
                    &plan.datatype,
                    if blocks.is_empty() { &unused } else { &blocks },
                )
            });
            (sides.concat(), plan.datatype.bytes(sent), plan.datatype.bytes(received))
        });
        self.free_comm(&plan.comm);
    }

    /// The buffer, counts, displacements and types of one direction.
    fn side(&mut self, rank: usize, form: Form, datatype: &Datatype, blocks: &[usize]) -> Vec<Arg> {
        let counts = Arg::Numbers(Width::Count, blocks.to_vec());
        let gap = usize::from(matches!(form, Form::Counts | Form::CountsAndTypes(_)));
        let start = |block: usize| blocks[..block].iter().map(|items| items + gap).sum::<usize>();
        let starts = (0..blocks.len()).map(start);
        let buffer =
            self.buffer(datatype, start(if let Form::OneBlock = form { 1 } else { blocks.len() }));
        match form {
            Form::OneBlock | Form::EqualBlocks => {
                args![buffer, Arg::count(blocks[0]), datatype.handle]
            }
            Form::Counts => args![
                buffer,
                counts,
                Arg::Numbers(Width::Displacement, starts.collect()),
                datatype.handle
            ],
            Form::CountsAndTypes(width) => {
                // Every other block is described element by element.
                let (first, mut counts) =
                    (self.reserve(Variable::Type, blocks.len()), blocks.to_vec());
                for (at, count) in counts.iter_mut().enumerate() {
                    let own =
                        if at % 2 == 0 { datatype.clone() } else { self.element_of(datatype) };
                    *count = *count * datatype.elements / own.elements;
                    self.add(
                        rank,
                        Statement::Assign(Arg::Element(Variable::Type, first + at), own.handle),
                    );
                }
                let starts =
                    Arg::Numbers(width, starts.map(|at| at * datatype.extent_bytes()).collect());
                let types =
                    Arg::Slice { of: Variable::Type, start: first, length: blocks.len(), step: 1 };
                args![buffer, Arg::Numbers(Width::Count, counts), starts, types]
            }
        }
    }

    /// Arguments that the standard ignores on this rank, chosen to change the totals if mpilens
    /// read them.
    fn ignored_side(&mut self, form: Form) -> Vec<Arg> {
        let integer = self.integer();
        let (buffer, junk) = (self.buffer(&integer, 1), vec![77; self.routines.len()]);
        let datatype = self.pick(&[integer.handle, "MPI_DATATYPE_NULL".into()]);
        match form {
            Form::OneBlock | Form::EqualBlocks => args![buffer, Arg::count(77), datatype],
            _ => args![
                buffer,
                Arg::Numbers(Width::Count, junk.clone()),
                Arg::Numbers(Width::Displacement, junk),
                datatype
            ],
        }
    }
}

/// The forms of the sending and the receiving side.
fn forms(name: &str, byte_displacements: Width) -> (Form, Form) {
    let many = match name.chars().last() {
        Some('v') => Form::Counts,
        Some('w') => Form::CountsAndTypes(byte_displacements),
        _ => Form::EqualBlocks,
    };
    match name.trim_end_matches(['v', 'w']) {
        "Gather" | "Allgather" => (Form::OneBlock, many),
        "Scatter" => (many, Form::OneBlock),
        _ => (many, many),
    }
}
