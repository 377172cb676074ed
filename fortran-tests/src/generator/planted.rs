//! Legal programs with one planted fault, and whether mpilens names it at its lines.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use super::code::{Arg, Blame, Dialect, Statement, args};
use super::plants::PLANTS;
use super::verify::{calls, place};
use super::{Generated, Scene, scenes};
use crate::{Mpi, mpilens, wait_until};

/// The legal scenes on either side of the fault.
const SCENES: usize = 3;

pub struct Planted {
    program: Generated,
    /// The name of the expected finding.
    name: &'static str,
}

impl Planted {
    pub const KINDS: u64 = PLANTS.len() as u64;

    /// Any [`Self::KINDS`] seeds in a row give every kind of fault, and four times as many give
    /// each in every binding.
    pub fn new(mpi: Mpi, seed: u64) -> Planted {
        let ((name, plant), dialects) = (PLANTS[(seed % Self::KINDS) as usize], Dialect::of(mpi));
        let dialect = dialects[(seed % Self::KINDS + seed / Self::KINDS) as usize % dialects.len()];
        let mut rng = Rng::with_seed(seed);
        let size = if name == "message-race" { 3 } else { rng.usize(2..=3) };
        let (mut program, mut ranks) =
            (Generated::new(mpi, size, rng.fork()), Vec::from_iter(0..size));
        rng.shuffle(&mut ranks);
        let scenes = scenes(mpi);
        let mut legal =
            || Vec::from_iter((0..SCENES).map(|_| scenes[rng.usize(..scenes.len())].clone()));

        program.add_part(dialect, &legal(), None);
        let faulty = Scene::once(move |part| {
            part.barrier(&part.world());
            plant(part, &ranks);
            part.barrier(&part.world());
        });
        if name == "thread-level" {
            let in_thread = Scene::once(move |part| plant(part, &[0]));
            let number = program.add_part(dialect, &[in_thread], Some("MPI_COMM_WORLD".into()));
            (0..size).for_each(|rank| {
                program.main.add(rank, Statement::Helper("join_part", args![number]))
            });
        } else {
            program.add_part(dialect, &[faulty], None);
        }
        // A later wildcard could take the message.
        if name != "unreceived-message" {
            program.add_part(dialect, &legal(), None);
        }
        Planted { program, name }
    }

    /// Runs it, and describes everything that is wrong with the findings.
    pub fn faults(&self) -> Vec<String> {
        let (listings, name) = (self.program.listings(), self.name);
        let program = self.program.compile(&listings);
        let job = program.job(self.program.ranks).spawn();
        let out = job.out();
        let check = || mpilens(["check", "-Rmessage-race", "--format=json"]).arg(&out).output();
        let checked = if name == "deadlock" {
            wait_until("the job deadlocks", || check().stdout.contains("\"severity\": \"error\""));
            check().json()
        } else {
            let _run = job.wait();
            check().json()
        };

        let blamed = |least: Blame| {
            let calls = listings.iter().flat_map(calls);
            BTreeSet::from_iter(calls.filter(|it| it.3.blame >= Some(least)).map(|it| it.0))
        };
        let (culprits, involved) = (blamed(Blame::Culprit), blamed(Blame::Partner));
        let names_it = |finding: &Value| {
            let related = finding["related_calls"].as_array().into_iter().flatten();
            let shown = BTreeSet::from_iter(related.chain([finding]).map(place));
            finding["name"] == name
                && involved.contains(&place(finding))
                && shown.is_superset(&culprits)
        };
        let findings = checked["findings"].as_array().expect("a list of findings");
        // MPICH 4.3 aborts in MPI_Finalize if a message is left over.
        let follows = |it: &Value| {
            name == "unreceived-message"
                && it["name"] == "unfinished"
                && it["function"] == "MPI_Finalize"
        };
        let others = findings.iter().filter(|it| !names_it(it) && !follows(it));
        let mut faults = Vec::from_iter(others.map(|it| format!("unexpected: {it}")));
        if !findings.iter().any(names_it) {
            faults.push(format!("no {name} shows {culprits:?}"));
        }
        if !faults.is_empty() {
            faults.insert(0, format!("{} -n {}", program.path.display(), self.program.ranks));
        }
        faults
    }
}
