//! A part under construction: one routine for each rank, and the handles that its scenes hold.

use fastrand::Rng;

use super::Scene;
use super::code::{Arg, Call, Dialect, Routine, Statement, Variable};
use super::communicators::Comm;
use super::datatypes::Datatype;
use crate::Mpi;

pub(super) struct Part {
    pub mpi: Mpi,
    pub dialect: Dialect,

    pub rng: Rng,
    pub routines: Vec<Routine>,
    /// Handles that the next scene may use again. Replacing one frees it, so that the library
    /// hands out the same handle with another meaning.
    pub kept_comms: Vec<Comm>,
    pub kept_type: Option<Datatype>,
    lengths: [usize; Variable::COUNT],
    /// Whether this scene uses large-count routines.
    pub prefers_large: bool,
    /// Whether this scene keeps to Wait, Test and Waitall.
    pub completes_simply: bool,
}

impl Part {
    pub fn new(mpi: Mpi, dialect: Dialect, ranks: usize, part: Option<usize>, rng: Rng) -> Part {
        let mut lengths = [0; Variable::COUNT];
        lengths[Variable::Comm as usize] = 1; // The one that it is lent.
        let routine =
            |rank| Routine { dialect, part, rank, is_threaded: false, lengths, statements: vec![] };
        Part {
            mpi,
            dialect,
            rng,
            routines: (0..ranks).map(routine).collect(),
            kept_comms: vec![],
            kept_type: None,
            lengths,
            prefers_large: false,
            completes_simply: false,
        }
    }

    pub fn play(&mut self, scene: &Scene) {
        let has_large = self.mpi.features().has_large_counts
            && matches!(self.dialect, Dialect::C | Dialect::F08);
        self.prefers_large = has_large && self.one_in(3);
        let starts: Vec<_> = self.routines.iter().map(|routine| routine.statements.len()).collect();
        let kept = self.kept_handles();
        (scene.play)(self);
        self.completes_simply = false;
        if scene.may_repeat && self.kept_handles() == kept && !self.one_in(4) {
            self.repeat_from(&starts);
        }
    }

    fn kept_handles(&self) -> Vec<Arg> {
        let comms = self.kept_comms.iter().map(|comm| &comm.handle);
        comms.chain(self.kept_type.iter().map(|datatype| &datatype.handle)).cloned().collect()
    }

    /// Repeats the statements, since mpilens takes its fast paths only from the second or third
    /// trip.
    fn repeat_from(&mut self, starts: &[usize]) {
        let trips = self.rng.usize(2..=5);
        for (routine, &start) in self.routines.iter_mut().zip(starts) {
            for statement in &mut routine.statements[start..] {
                if let Statement::Call(call) = statement {
                    call.trips = trips;
                }
            }
            routine.statements.insert(start, Statement::Repeat(trips));
            routine.statements.push(Statement::EndRepeat);
        }
    }

    pub fn finish(mut self) -> Vec<Routine> {
        self.free_kept_type();
        while let Some(comm) = self.kept_comms.pop() {
            self.free_comm(&comm);
        }
        self.routines
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// The first of `length` elements that nothing has used. They are the same on every rank.
    pub fn reserve(&mut self, variable: Variable, length: usize) -> usize {
        let start = self.lengths[variable as usize];
        self.lengths[variable as usize] += length;
        self.routines.iter_mut().for_each(|routine| routine.lengths = self.lengths);
        start
    }

    pub fn fresh(&mut self, variable: Variable) -> Arg {
        Arg::Element(variable, self.reserve(variable, 1))
    }

    pub fn slice(&mut self, of: Variable, length: usize) -> Arg {
        Arg::Slice { of, start: self.reserve(of, length), length, step: 1 }
    }

    pub fn add(&mut self, rank: usize, statement: Statement) {
        self.routines[rank].statements.push(statement);
    }

    /// Appends a call that is expected to move nothing, until told otherwise.
    pub fn call(&mut self, rank: usize, name: &str, args: Vec<Arg>) -> &mut Call {
        self.add(rank, Statement::Call(Call::new(name, args, self.prefers_large)));
        match self.routines[rank].statements.last_mut() {
            Some(Statement::Call(call)) => call,
            _ => unreachable!("it was just added"),
        }
    }

    /// The same call on each of these ranks.
    pub fn all_call(&mut self, ranks: &[usize], name: &str, args: Vec<Arg>) {
        for &rank in ranks {
            self.call(rank, name, args.clone());
        }
    }

    pub fn everyone(&self) -> Vec<usize> {
        (0..self.routines.len()).collect()
    }
}
