//! Compares the peers, tags and communicators in `mpilens dump` with a generated program's.

use std::collections::HashMap;

use serde_json::Value;

use super::code::{Arg, Call, Envelope, Routine, Statement, Variable};
use super::verify::{Place, place};
use crate::Run;

/// A communicator as the program knows it: a part and a variable. `None` is the world.
type Handle = Option<(usize, usize)>;

pub(super) struct Transfers {
    /// By the call that posted them, with the rank that recorded them.
    by_place: HashMap<Place, Vec<(u64, Value)>>,
    names: HashMap<Handle, String>,
    handles: HashMap<String, Handle>,
}

impl Transfers {
    pub fn of(run: &Run) -> Transfers {
        let mut by_place: HashMap<_, Vec<_>> = HashMap::new();
        for line in run.dump() {
            let rank = line["rank"].as_u64().expect("a line has a rank");
            for transfer in line["transfers"].as_array().into_iter().flatten() {
                // A request has two records. Only a finished receive knows its source and tag.
                let decides = if transfer["kind"] == "receive" { "completed" } else { "posted" };
                if transfer["stage"] == "whole" || transfer["stage"] == decides {
                    by_place.entry(place(transfer)).or_default().push((rank, transfer.clone()));
                }
            }
        }
        let world = || (None, "world".to_owned());
        Transfers { by_place, names: [world()].into(), handles: [(world().1, None)].into() }
    }

    pub fn check(&mut self, place: &Place, routine: &Routine, call: &Call) -> Result<(), String> {
        let mut recorded = self.by_place.remove(place).unwrap_or_default();
        recorded.retain(|(_, transfer)| transfer["kind"] != "probe");
        if let Some((rank, _)) = recorded.iter().find(|(rank, _)| *rank != routine.rank as u64) {
            return Err(format!("made by rank {}, recorded on rank {rank}", routine.rank));
        }
        let mut found: Vec<_> = recorded.iter().filter_map(|(_, t)| envelope(t)).collect();
        let mut expected = call.peers.repeat(call.trips);
        found.sort();
        expected.sort();
        if found != expected {
            return Err(format!("expected {expected:?}\n  recorded {found:?}"));
        }
        let Some(handle) = handle(routine, call) else { return Ok(()) };
        // On the next trip the variable may hold another communicator.
        recorded.truncate(recorded.len() / call.trips);
        recorded.iter().try_for_each(|(_, transfer)| self.pair(handle, &transfer["communicator"]))
    }

    /// Every rank must give a communicator the same name, and no other communicator that name.
    fn pair(&mut self, handle: Handle, name: &Value) -> Result<(), String> {
        let name = name.as_str().ok_or("no communicator was recorded")?;
        let earlier_name = self.names.entry(handle).or_insert(name.into());
        let earlier_handle = self.handles.entry(name.into()).or_insert(handle);
        if earlier_name == name && *earlier_handle == handle {
            return Ok(());
        }
        Err(format!("{handle:?} was {earlier_name} and is {name}, which was {earlier_handle:?}"))
    }
}

fn envelope(transfer: &Value) -> Option<Envelope> {
    let number = |field: &str| transfer[field].as_u64().map(|number| number as usize);
    Some(Envelope { world_rank: number("peer")?, tag: number("tag") })
}

/// The communicator of a call that moves data.
fn handle(routine: &Routine, call: &Call) -> Option<Handle> {
    // Nothing tells apart two intercommunicators that threads make over the same groups at once.
    let bridges = |statement: &Statement| matches!(statement, Statement::Call(call) if call.name == "Intercomm_create");
    let is_ambiguous = routine.is_threaded && routine.statements.iter().any(bridges);
    let part = routine.part.filter(|_| call.sent + call.received > 0 && !is_ambiguous)?;
    call.args.iter().find_map(|arg| match *arg {
        Arg::Element(Variable::Comm, at) => {
            Some((at > 0 || routine.is_threaded).then_some((part, at)))
        }
        _ => None,
    })
}
