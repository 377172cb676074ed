//! Compares the origin's side of a one-sided call with the target's. The two must agree as a send
//! and its receive do, so the findings are `message-truncated` and `signature-mismatch`.

use crate::{
    decode::Decoder,
    mpi::datatypes::Datatype,
    trace::{
        findings::{self, Facts, Finding},
        signatures,
    },
};
use mpilens_bindings::signature::Role;
use mpilens_format::{Fact, Name, Signature, SignatureRun};

/// How many runs of the two signatures are compared.
const MAX_RUNS: usize = 256;

/// For a call whose target is a process. `sends` and `fetches` say which sides it has. `None` if a
/// datatype is not known yet.
pub fn check_target_types(decoder: &Decoder, sends: bool, fetches: bool) -> Option<()> {
    let items = |count, datatype| {
        let count = decoder.arguments.count(count)?;
        let datatype = decoder.datatype(datatype, None, count > 0)?;
        Some((datatype, count.checked_mul(datatype.size)?))
    };
    let target = items(Role::TargetCount, Role::TargetType)?;
    let sent = if sends { Some(items(Role::SendCount, Role::SendType)?) } else { None };
    let fetched = if fetches { Some(items(Role::ReceiveCount, Role::ReceiveType)?) } else { None };
    let fault = |origin: Option<_>, fetches| compare(decoder, origin?, target, fetches);
    if let Some((name, facts)) = fault(sent, false).or_else(|| fault(fetched, true)) {
        let finding = Finding { is_urgent: true, ..Finding::named(name) };
        findings::raise(decoder.recorder, decoder.site.id, finding, || facts);
    }
    Some(())
}

fn compare(
    decoder: &Decoder,
    (origin, origin_bytes): (&Datatype, u64),
    (target, target_bytes): (&Datatype, u64),
    fetches: bool,
) -> Option<(Name, Facts)> {
    let [own, its] = [origin, target].map(|it| it.signature(decoder.arguments.dialect.library));
    let difference = (own != its).then(|| {
        first_difference(
            signatures::get(own)?,
            signatures::get(its)?,
            origin_bytes.min(target_bytes),
        )
    });
    if let Some([own, its]) = difference.flatten() {
        let [own, its] = [own, its].map(|run| Fact::Text(run.datatype.clone()));
        return Some((Name::SignatureMismatch, vec![("origin_type", own), ("target_type", its)]));
    }
    let is_too_long =
        if fetches { target_bytes > origin_bytes } else { origin_bytes > target_bytes };
    is_too_long.then(|| {
        let [own, its] = [origin_bytes, target_bytes].map(|bytes| Fact::Number(bytes as i64));
        (Name::MessageTruncated, vec![("origin_bytes", own), ("target_bytes", its)])
    })
}

/// The first runs within `bytes` that are certainly made of different numbers.
fn first_difference<'a>(
    one: &'a Signature,
    other: &'a Signature,
    bytes: u64,
) -> Option<[&'a SignatureRun; 2]> {
    let with_ends = |signature: &'a Signature| {
        let runs = signature.0.iter().cycle().scan(0u64, |end, run| {
            *end = end.saturating_add(run.count.saturating_mul(run.bytes));
            Some((run, if signature.0.len() == 1 { u64::MAX } else { *end }))
        });
        runs.peekable()
    };
    let (mut own, mut its, mut done) = (with_ends(one), with_ends(other), 0);
    for _ in 0..MAX_RUNS {
        let (&(run, end), &(its_run, its_end)) =
            (own.peek()?, its.peek().filter(|_| done < bytes)?);
        if !run.is_same_type_as(its_run) {
            return Some([run, its_run]);
        }
        done = end.min(its_end);
        own.next_if(|_| end == done);
        its.next_if(|_| its_end == done);
    }
    None
}
