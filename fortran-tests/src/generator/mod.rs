//! Seeded legal MPI programs that know what each of their calls moves.
//!
//! A program is a row of parts, each in one binding, some side by side in threads. A part plays
//! scenes, and a scene writes straight-line code for each rank, which may be repeated. So every
//! call has a line of its own, is made by one rank, and has its bytes, peer and tag worked out here
//! from the scene alone: nothing in this folder may use the product's idea of what a routine moves.

mod blocks;
mod c;
mod code;
mod collectives;
mod communicators;
mod datatypes;
mod faults;
mod files;
mod fortran;
mod messages;
mod one_sided;
mod part;
mod planted;
mod plants;
mod point_to_point;
mod requests;
mod topologies;
mod transfers;
mod verify;

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;

pub use code::Dialect;
use code::{Arg, Listing, Routine, Statement, Variable, args};
use part::Part;
pub use planted::Planted;

use mpilens_bindings::library::Family;

use crate::Mpi;

/// A few calls that belong together, such as a send, its receive and their waits.
#[derive(Clone)]
struct Scene {
    play: Rc<dyn Fn(&mut Part)>,
    /// Whether every library can play it in several threads at once.
    is_thread_safe: bool,
    may_repeat: bool,
}

impl Scene {
    fn new(play: impl Fn(&mut Part) + 'static) -> Scene {
        Scene { play: Rc::new(play), is_thread_safe: true, may_repeat: true }
    }

    fn alone(play: impl Fn(&mut Part) + 'static) -> Scene {
        Scene { is_thread_safe: false, ..Scene::new(play) }
    }

    fn once(play: impl Fn(&mut Part) + 'static) -> Scene {
        Scene { may_repeat: false, ..Scene::alone(play) }
    }
}

fn scenes(mpi: Mpi) -> Vec<Scene> {
    let topics = [
        point_to_point::scenes(mpi),
        collectives::scenes(mpi),
        communicators::scenes(),
        one_sided::scenes(),
        files::scenes(),
    ];
    topics.concat()
}

/// Whether the persistent collectives and the point-to-point calls of MPI 4 exist and work.
fn has_mpi_4(mpi: Mpi) -> bool {
    mpi.features().has_sessions && !mpi.is(Family::Intel, &[])
}

pub struct Generated {
    mpi: Mpi,
    ranks: usize,
    uses_threads: bool,
    rng: Rng,
    /// Each rank's C routine that runs its side of the parts.
    main: Part,
    parts: Vec<Routine>,
}

impl Generated {
    /// A small program in which the seed chooses everything.
    pub fn random(mpi: Mpi, seed: u64) -> Generated {
        let mut rng = Rng::with_seed(seed);
        let mut program = Generated::new(mpi, rng.usize(2..=3), rng.fork());
        let mut scenes = scenes(mpi);
        let threads = if rng.u8(..3) == 0 { rng.usize(2..=3) } else { 0 };
        let mut pick = |scenes: &[Scene]| {
            let picked = (0..12).map(|_| rng.choice(scenes).expect("there are scenes").clone());
            (picked.collect::<Vec<_>>(), rng.choice(Dialect::of(mpi)).expect("there is C"))
        };
        for _ in 0..2 {
            let (picked, &dialect) = pick(&scenes);
            program.add_part(dialect, &picked, None);
        }
        scenes.retain(|scene| scene.is_thread_safe);
        let side_by_side: Vec<_> = (0..threads).map(|_| pick(&scenes)).collect();
        program.add_threads(side_by_side.iter().map(|(picked, dialect)| (**dialect, &picked[..])));
        program
    }

    /// A program on three ranks that plays every scene once.
    pub fn exhaustive(mpi: Mpi, dialect: Dialect, seed: u64) -> Generated {
        let mut program = Generated::new(mpi, 3, Rng::with_seed(seed));
        let mut scenes = scenes(mpi);
        program.rng.shuffle(&mut scenes);
        // Compilers are slow on long routines.
        for some in scenes.chunks(20) {
            program.add_part(dialect, some, None);
        }
        program
    }

    /// The C names of the routines that it calls.
    pub fn functions(&self) -> BTreeSet<String> {
        let statements = self.parts.iter().flat_map(|routine| &routine.statements);
        let names = statements.filter_map(|statement| match statement {
            Statement::Call(call) => Some(call.function()),
            _ => None,
        });
        names.collect()
    }

    fn new(mpi: Mpi, ranks: usize, mut rng: Rng) -> Generated {
        let main = Part::new(mpi, Dialect::C, ranks, None, rng.fork());
        Generated { mpi, ranks, uses_threads: false, rng, main, parts: vec![] }
    }

    /// Gives the part's number. With a communicator of its own it runs in a thread of its own.
    fn add_part(&mut self, dialect: Dialect, scenes: &[Scene], own: Option<Arg>) -> usize {
        let number = self.parts.len() / self.ranks;
        let mut part = Part::new(self.mpi, dialect, self.ranks, Some(number), self.rng.fork());
        part.routines.iter_mut().for_each(|routine| routine.is_threaded = own.is_some());
        scenes.iter().for_each(|scene| part.play(scene));
        let helper = if own.is_some() { "start_part" } else { "run_part" };
        let comm = own.unwrap_or("MPI_COMM_WORLD".into());
        for routine in part.finish() {
            let arguments = args![number, Arg::Name(routine.name()), comm];
            self.main.add(routine.rank, Statement::Helper(helper, arguments));
            self.parts.push(routine);
        }
        number
    }

    fn add_threads<'a>(&mut self, parts: impl Iterator<Item = (Dialect, &'a [Scene])>) {
        let parts: Vec<_> = parts.map(|part| (part, self.main.fresh(Variable::Comm))).collect();
        for (_, comm) in &parts {
            for rank in 0..self.ranks {
                self.main.call(rank, "Comm_dup", args!["MPI_COMM_WORLD", comm.out()]);
            }
        }
        let started: Vec<_> = parts
            .into_iter()
            .map(|((dialect, scenes), comm)| {
                (self.add_part(dialect, scenes, Some(comm.clone())), comm)
            })
            .collect();
        for (number, comm) in started {
            self.uses_threads = true;
            for rank in 0..self.ranks {
                self.main.add(rank, Statement::Helper("join_part", args![number]));
                self.main.call(rank, "Comm_free", args![comm.out()]);
            }
        }
    }

    fn listings(&self) -> Vec<Listing<'_>> {
        let mut listings = vec![];
        for dialect in [Dialect::MpifH, Dialect::UseMpi, Dialect::F08] {
            let routines: Vec<_> = self.parts.iter().filter(|r| r.dialect == dialect).collect();
            if !routines.is_empty() {
                listings.push(fortran::listing(dialect, &routines));
            }
        }
        listings.push(c::listing(&self.parts, &self.main.routines, self.uses_threads));
        listings
    }
}
