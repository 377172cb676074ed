//! One message, and the arguments that describe it at either end.

use super::code::{Arg, Call, Statement, Variable, args};
use super::communicators::Comm;
use super::datatypes::Datatype;
use super::part::Part;
use super::requests::Mode;

/// Ranks are world ranks.
pub(super) struct Message {
    pub comm: Comm,
    pub from: usize,
    pub to: usize,
    pub tag: usize,
    pub datatype: Datatype,
    pub count: usize,
}

impl Message {
    pub fn bytes(&self) -> usize {
        self.datatype.bytes(self.count)
    }

    pub fn is_sent_by(&self, call: &mut Call, rounds: usize) {
        call.sent += rounds * self.bytes();
        (0..rounds).for_each(|_| _ = call.with(self.to, Some(self.tag)));
    }

    pub fn is_received_by(&self, call: &mut Call, rounds: usize) {
        call.received += rounds * self.bytes();
        (0..rounds).for_each(|_| _ = call.with(self.from, Some(self.tag)));
    }

    pub fn addressed(&self) -> Vec<Arg> {
        args![self.comm.rank_of(self.to), self.tag, self.comm.handle]
    }

    pub fn expected(&self) -> Vec<Arg> {
        args![self.comm.rank_of(self.from), self.tag, self.comm.handle]
    }
}

impl Part {
    pub fn message(&mut self) -> Message {
        let comm = self.any_comm();
        let from = self.pick(&comm.members());
        let others: Vec<_> = comm.peers_of(from).iter().filter(|&&to| to != from).collect();
        let to = *self.pick(&others);
        // Some are too long to be sent eagerly.
        let count = if self.one_in(8) { self.rng.usize(600..1200) } else { self.rng.usize(..9) };
        Message { from, to, tag: self.rng.usize(..1000), datatype: self.datatype(), count, comm }
    }

    pub fn outgoing(&mut self, message: &Message, mode: Mode) -> Vec<Arg> {
        self.data(&message.datatype, message.count, mode)
    }

    /// The receiver may post a larger count than it needs, and may use the element datatype.
    pub fn incoming(&mut self, message: &Message, mode: Mode) -> Vec<Arg> {
        let (datatype, count) = (&message.datatype, message.count + self.rng.usize(..3));
        match self.one_in(2) {
            true => self.data(datatype, count, mode),
            false => self.data(&self.element_of(datatype), count * datatype.elements, mode),
        }
    }

    pub fn data(&mut self, datatype: &Datatype, count: usize, mode: Mode) -> Vec<Arg> {
        let room = if mode == Mode::Blocking { Part::section } else { Part::buffer };
        args![room(self, datatype, count), Arg::count(count), datatype.handle]
    }

    /// The scene must end in a barrier, or a later message could match.
    pub fn with_wildcards(&mut self, message: &Message) -> Vec<Arg> {
        let mut envelope = message.expected();
        for (arg, wildcard) in envelope.iter_mut().zip(["MPI_ANY_SOURCE", "MPI_ANY_TAG"]) {
            if self.one_in(2) {
                *arg = wildcard.into();
            }
        }
        envelope
    }

    /// Includes a status's fields in the program's checksum.
    pub fn note(&mut self, rank: usize, status: &Arg) {
        if let &Arg::Out(Variable::Status, at) = status {
            for field in ["MPI_SOURCE", "MPI_TAG"] {
                let kept = self.fresh(Variable::Ints);
                self.add(rank, Statement::Assign(kept, Arg::Field(at, field)));
            }
        }
    }

    pub fn send(&mut self, message: &Message, name: &str, mode: Mode, rounds: usize) {
        let request = self.requests(1);
        let mut args = [self.outgoing(message, mode), message.addressed()].concat();
        args.extend((mode != Mode::Blocking).then(|| request.at(0)));
        message.is_sent_by(self.call(message.from, &mode.name(name), args), rounds);
        self.drive(message.from, mode, &request, rounds);
    }
}
