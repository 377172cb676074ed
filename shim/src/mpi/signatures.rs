//! Works out a datatype's signature: the predefined datatypes of which its items are a sequence.

use super::{
    Library, datatypes,
    recipe::{Combiner, Envelope},
};
use crate::trace::signatures;
use mpilens_format::{Signature, SignatureId, SignatureRun};

const MAX_NESTING: u32 = 16;
/// A longer signature is unknown.
const MAX_RUNS: usize = 64;

/// 0 if it is unknown. `handle` must be valid.
pub fn of(library: &Library, handle: usize) -> SignatureId {
    number(library, handle, MAX_NESTING).unwrap_or(0)
}

fn number(library: &Library, handle: usize, depth: u32) -> Option<SignatureId> {
    let (envelope, depth) = (Envelope::of(library.abi, handle)?, depth.checked_sub(1)?);
    if envelope.combiner == Combiner::Predefined {
        let bytes = datatypes::ask(handle)?.size;
        let run = SignatureRun { datatype: datatypes::name_of(handle)?, bytes, count: 1 };
        return signatures::number(Signature(vec![run]));
    }
    let of_member = |member: usize| match datatypes::find_named(library, member) {
        Some(known) => Some(known.signature(library)).filter(|&id| id != 0),
        None => number(library, member, depth),
    };
    envelope.with_members(|members, length_of| {
        // However one datatype is repeated, the sequence is its own.
        if let &[only] = members {
            return of_member(only);
        }
        let mut runs: Vec<SignatureRun> = Vec::new();
        for (index, &member) in members.iter().enumerate() {
            let bytes = datatypes::ask(member)?.size.checked_mul(length_of(index)?)?;
            if bytes > 0 {
                append(&mut runs, signatures::get(of_member(member)?)?, bytes)?;
            }
        }
        if let [only] = &mut runs[..] {
            only.count = 1;
        }
        signatures::number(Signature(runs))
    })
}

/// Adds as many repeats of `signature` as have so many `bytes`. `None` if that gets too long.
fn append(runs: &mut Vec<SignatureRun>, Signature(more): &Signature, bytes: u64) -> Option<()> {
    let repeats = bytes.checked_div(more.iter().map(|run| run.count * run.bytes).sum())?;
    let (repeats, factor) = if more.len() == 1 { (1, repeats) } else { (repeats, 1) };
    for run in (0..repeats).flat_map(|_| more) {
        let is_full = runs.len() == MAX_RUNS;
        match runs.last_mut().filter(|last| last.datatype == run.datatype) {
            Some(last) => last.count += run.count * factor,
            None if is_full => return None,
            None => runs.push(SignatureRun { count: run.count * factor, ..run.clone() }),
        }
    }
    Some(())
}
