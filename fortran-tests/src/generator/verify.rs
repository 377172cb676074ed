//! Runs a generated program and compares what mpilens recorded with what it should have.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use mpilens_bindings::table::{self, Kind};
use serde_json::Value;

use super::Generated;
use super::code::{Call, Dialect, Listing, Routine};
use super::transfers::Transfers;
use crate::{Program, Run, Sites};

const DRIVER_CALLS: [&str; 5] =
    ["MPI_Init_thread", "MPI_Comm_rank", "MPI_Buffer_attach", "MPI_Buffer_detach", "MPI_Finalize"];

/// File and line.
pub(super) type Place = (String, u64);

#[derive(Debug, PartialEq)]
struct Figures {
    function: String,
    binding: String,
    calls: u64,
    /// Sent and received.
    bytes: (u64, u64),
}

impl Generated {
    /// Runs it with and without mpilens, and describes everything that is wrong.
    pub fn faults(&self) -> Vec<String> {
        let listings = self.listings();
        let program = self.compile(&listings);
        let run = program.job(self.ranks).run_same_as_bare();
        let report = run.report();
        // Any race is a false alarm, since barriers leave each wildcard only one message to match.
        let findings = report["findings"].as_array().expect("a list of findings");
        let races = findings.iter().filter(|it| it["name"] == "message-race");
        let alarms = report.alarms().into_iter().chain(races);
        let mut faults: Vec<_> = alarms.map(|it| format!("false alarm: {it}")).collect();

        let mut sites: BTreeMap<Place, Vec<&Value>> = BTreeMap::new();
        for site in report.sites().0 {
            sites.entry(place(site)).or_default().push(site);
        }
        let polls = polls(&run);
        let mut transfers = Transfers::of(&run);
        for (place, text, routine, call) in listings.iter().flat_map(calls) {
            let (file, line) = &place;
            let times = polls.get(&format!("{}:{line}", routine.dialect as u8));
            let expected = self.expected(routine, call, *times.unwrap_or(&(call.trips as u64)));
            let checked = match sites.remove(&place).map(figures) {
                Some(found) if found == expected => transfers.check(&place, routine, call),
                found => Err(format!("expected {expected:?}\n  recorded {found:?}")),
            };
            faults.extend(checked.err().map(|fault| format!("{file}:{line}: {text}\n  {fault}")));
        }
        let rest = Sites(sites.into_values().flatten().collect()).calls_by_function();
        if rest != DRIVER_CALLS.map(|name| (name, self.ranks as u64)).into() {
            faults.push(format!("besides the generated calls there are {rest:?}"));
        }
        // Without single records, the ranks' digests must agree.
        let bare = program.job(self.ranks).options(["--max-size", "0"]).run().report();
        faults.extend(bare.alarms().iter().map(|it| format!("false alarm without records: {it}")));
        if !faults.is_empty() {
            faults.insert(0, format!("{} -n {}", program.path.display(), self.ranks));
        }
        faults
    }

    pub(super) fn compile(&self, listings: &[Listing]) -> Program {
        let flags = ["-w", "-fallow-argument-mismatch", "-ffree-line-length-none"];
        let build = self.mpi.build().flags(flags).file("generated/driver.c");
        listings.iter().fold(build, |build, l| build.text(l.file, l.text())).program()
    }

    fn expected(&self, routine: &Routine, call: &Call, calls: u64) -> Figures {
        let function = call.function();
        let has_buffer = table::routine(&function).is_some_and(|r| r.takes(Kind::Buffer));
        let binding = match routine.dialect {
            Dialect::C => "c",
            Dialect::MpifH | Dialect::UseMpi => "fortran",
            Dialect::F08 if has_buffer && self.mpi.passes_descriptors() => "f08ts",
            Dialect::F08 => "f08",
        };
        Figures {
            function,
            binding: binding.into(),
            calls,
            bytes: ((call.trips * call.sent) as u64, (call.trips * call.received) as u64),
        }
    }
}

pub(super) fn calls<'a>(
    listing: &'a Listing,
) -> impl Iterator<Item = (Place, &'a str, &'a Routine, &'a Call)> {
    (1..).zip(&listing.lines).filter_map(|(line, (text, call))| {
        call.map(|(routine, call)| ((listing.file.into(), line), text.trim(), routine, call))
    })
}

pub(super) fn place(entry: &Value) -> Place {
    let file = entry["file"].as_str().and_then(|path| path.rsplit('/').next());
    (file.unwrap_or_default().into(), entry["line"].as_u64().unwrap_or_default())
}

fn figures(sites: Vec<&Value>) -> Figures {
    let names =
        |field| Vec::from_iter(sites.iter().filter_map(|s| s[field].as_str())).join(" and ");
    let (function, binding, sites) = (names("function"), names("binding"), Sites(sites));
    Figures { function, binding, calls: sites.calls(), bytes: sites.bytes() }
}

/// How often each loop went round, by the program's own account.
fn polls(run: &Run) -> HashMap<String, u64> {
    let text = fs::read_to_string(run.folder().join("polls")).unwrap_or_default();
    let mut polls = HashMap::new();
    for (id, times) in text.lines().map(|line| line.split_once(' ').expect("two numbers")) {
        *polls.entry(id.into()).or_default() += times.parse::<u64>().expect("a count");
    }
    polls
}
