//! Scenes in which every rank accesses the next rank's window.

use super::Scene;
use super::code::{Arg, Variable, args};
use super::faults::Fault;
use super::part::Part;

const WINDOW_INTEGERS: usize = 16;

pub(super) fn scenes() -> Vec<Scene> {
    let names = [
        "Put",
        "Get",
        "Accumulate",
        "Get_accumulate",
        "Rput",
        "Rget",
        "Raccumulate",
        "Rget_accumulate",
        "Fetch_and_op",
        "Compare_and_swap",
    ];
    let scene = |name, op| Scene::alone(move |part| part.one_sided(name, op));
    let only_fetching = ["Get_accumulate", "Rget_accumulate", "Fetch_and_op"];
    let only_fetching = only_fetching.map(|name| scene(name, "MPI_NO_OP"));
    names.map(|name| scene(name, "MPI_SUM")).into_iter().chain(only_fetching).collect()
}

impl Part {
    fn one_sided(&mut self, name: &str, op: &str) {
        let has_request = name.starts_with('R');
        if has_request && self.suffers(Fault::OneSidedRequests) {
            return;
        }
        let (comm, window) = (self.intracomm(), self.fresh(Variable::Window));
        let (members, memory) = (comm.members(), self.slice(Variable::Ints, WINDOW_INTEGERS));
        let size = Arg::long(4 * WINDOW_INTEGERS);
        let args = args![memory, size, 4, "MPI_INFO_NULL", comm.handle, window.out()];
        self.all_call(&members, "Win_create", args);
        let is_fenced = !has_request && self.one_in(2);
        let ((opening, closing), epoch) = match is_fenced {
            true => (("Win_fence", "Win_fence"), args![0, window]),
            false => (("Win_lock_all", "Win_unlock_all"), args![window]),
        };
        self.all_call(&members, opening, args![0, window]);
        for (at, &rank) in members.iter().enumerate() {
            let target = (!self.one_in(6)).then_some((at + 1) % members.len());
            let (mut args, sent, received) =
                self.access(name, op, target.map_or("MPI_PROC_NULL".into(), Arg::from));
            let request = self.requests(1);
            args.push(window.clone());
            args.extend(has_request.then(|| request.at(0)));
            let call = self.call(rank, name, args);
            if let Some(target) = target {
                call.moves(sent, received).with(members[target], None);
            }
            if has_request {
                self.complete(rank, &request);
            }
        }
        self.all_call(&members, closing, epoch);
        self.all_call(&members, "Win_free", args![window.out()]);
    }

    /// The arguments up to the window, and the bytes each way.
    fn access(&mut self, name: &str, op: &str, target: Arg) -> (Vec<Arg>, usize, usize) {
        let (integer, count) = (self.integer(), self.rng.usize(1..WINDOW_INTEGERS / 2));
        let [origin, result, compare] = [(); 3].map(|()| self.buffer(&integer, count));
        let (place, bytes) = (args![target, Arg::long(self.rng.usize(..4))], integer.bytes(count));
        let [extent, op_argument] = [args![Arg::count(count), integer.handle], args![op]];
        let given = |bytes| if op == "MPI_NO_OP" { 0 } else { bytes };
        let simple = [args![origin], extent.clone(), place.clone(), extent.clone()].concat();
        match name {
            "Put" | "Rput" => (simple, bytes, 0),
            "Get" | "Rget" => (simple, 0, bytes),
            "Accumulate" | "Raccumulate" => ([simple, op_argument].concat(), bytes, 0),
            "Fetch_and_op" => {
                ([args![origin, result, integer.handle], place, op_argument].concat(), given(4), 4)
            }
            "Compare_and_swap" => {
                ([args![origin, compare, result, integer.handle], place].concat(), 8, 4)
            }
            _ => {
                let args = [
                    args![origin],
                    extent.clone(),
                    args![result],
                    extent,
                    simple[3..].to_vec(),
                    op_argument,
                ];
                (args.concat(), given(bytes), bytes)
            }
        }
    }
}
