//! Has the checks and the section rules judge a set B call, and remembers what they said.

use super::Call;
use crate::{
    checks::{self, Inspection},
    decode::{Arguments, Decoder, Description, form::Form},
    mpi::{HandleKind, Unseen},
    repair::{self, Diagnosis},
    sys::cold_path,
    trace::tally::Counter,
};
use mpilens_bindings::{operation::Operation, signature::Role};
use mpilens_format::calls::Peer;
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    hash::{Hash, Hasher},
    sync::Arc,
};

/// At this many, the thread starts afresh.
const MAX_VERDICTS: usize = 1 << 13;

/// For each buffer its array, count and datatype, and then the partner and the operator.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([u64; 8]);

impl Hash for Key {
    /// Three words are quicker to mix than eight.
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [array, count, datatype, other_array, other_count, other_datatype, partner, _] = self.0;
        state.write_u64(array ^ count << 20 ^ datatype << 40);
        state.write_u64(other_array ^ other_count << 20 ^ other_datatype << 40);
        state.write_u64(partner);
    }
}

#[derive(Default)]
pub struct Verdicts(RefCell<FxHashMap<Key, Verdict>>);

struct Verdict {
    /// The counters of the findings that such a call has.
    findings: Box<[&'static Counter]>,
    diagnosis: Option<Arc<Diagnosis>>,
}

/// Counts the call's findings. It comes before the call, unless a handle was `unseen`.
#[inline(always)]
pub fn judge<F: Form>(
    call: Call<F>,
    decoder: &Decoder<F>,
    description: &Description,
    unseen: Unseen,
) -> Option<Arc<Diagnosis>> {
    let is_whole = |index: usize| decoder.arrays[index].is_none_or(|array| array.is_whole);
    if decoder.arguments.operation() != Operation::Plain
        && is_whole(0)
        && is_whole(1)
        && description.send.is_none_or(checks::is_plainly_right)
        && description.receive.is_none_or(checks::is_plainly_right)
    {
        return None;
    }
    cold_path();
    if decoder.arguments.operation() == Operation::Plain {
        return judge_local(call.general(), unseen);
    }
    let key = key(decoder, description).filter(|_| unseen == Unseen::Leave);
    recall_or_inspect(call.general(), key, unseen)
}

/// A call that moves nothing between processes. Most are of Pack, Unpack and Reduce_local.
fn judge_local(call: Call, unseen: Unseen) -> Option<Arc<Diagnosis>> {
    let decoder = call.decoder(Unseen::Leave)?;
    let Some(inputs) = repair::Inputs::of(&decoder.arguments) else {
        return recall_or_inspect(call, None, unseen);
    };
    if inputs.buffers.iter().all(|&position| decoder.array_at(position).is_whole) {
        return None;
    }
    recall_or_inspect(call, local_key(&decoder, inputs).filter(|_| unseen == Unseen::Leave), unseen)
}

/// As [`key`], for a call with those inputs.
fn local_key(decoder: &Decoder, inputs: repair::Inputs) -> Option<Key> {
    let (arguments, repair::Inputs { buffers, count, start, .. }) = (&decoder.arguments, inputs);
    let [input, output] = buffers.map(|position| {
        let is_in_place = arguments.dialect.in_place.is(arguments.base_at(position));
        decoder.array_at(position).serial << 1 | u64::from(is_in_place)
    });
    let datatype = decoder.datatype(Role::SendType, None, false)?.serial;
    Some(Key([input, count, datatype, output, start as u64, 0, 0, operator_key(arguments)]))
}

#[inline(always)]
fn operator_key<F: Form>(arguments: &Arguments<F>) -> u64 {
    arguments.handle(Role::Op, HandleKind::Op).map_or(0, |it| it.bits())
}

/// All that a verdict depends on. `None` where that is more than a few scalars.
#[inline(always)]
fn key<F: Form>(decoder: &Decoder<F>, description: &Description) -> Option<Key> {
    use Operation::*;
    let arguments = &decoder.arguments;
    let has_lists =
        [Role::SendCounts, Role::ReceiveCounts, Role::Partitions].map(|it| arguments.has(it));
    let partner = description.transfer?.movement.partner;
    let is_null =
        |it: Option<crate::trace::Movement>| it.is_some_and(|it| it.partner.is(Peer::Null));
    let partner = match arguments.operation() {
        _ if has_lists != [false; 3] => return None,
        Send | Receive | SendReceive | OneSided(_) => {
            u64::from(partner.is(Peer::Null)) << 1 | u64::from(is_null(description.sending_half))
        }
        Collective(_) | Neighbourhood(_) => partner.word(),
        _ => return None,
    };
    let [a, b, c] = buffer_key(decoder, 0, Role::SendCount, Role::SendType);
    let [d, e, f] = buffer_key(decoder, 1, Role::ReceiveCount, Role::ReceiveType);
    Some(Key([a, b, c, d, e, f, partner, operator_key(arguments)]))
}

#[inline(always)]
fn buffer_key<F: Form>(
    decoder: &Decoder<F>,
    index: usize,
    count: Role,
    datatype: Role,
) -> [u64; 3] {
    let arguments = &decoder.arguments;
    // The handle tells the null datatype from one that is unseen.
    let known = decoder.datatype(datatype, None, false).map(|it| it.serial);
    let datatype = known.or(arguments.datatype(datatype, None).map(|it| it.bits()));
    let is_in_place = arguments.is_in_place([Role::SendBuffer, Role::ReceiveBuffer][index]);
    let array = decoder.arrays[index].map_or(0, |it| it.serial) << 1 | u64::from(is_in_place);
    [array, arguments.count(count).unwrap_or(u64::MAX), datatype.unwrap_or(0)]
}

#[inline(never)]
fn recall_or_inspect(call: Call, key: Option<Key>, unseen: Unseen) -> Option<Arc<Diagnosis>> {
    let verdicts = &mut *call.context.verdicts.0.borrow_mut();
    if let Some(verdict) = key.as_ref().and_then(|key| verdicts.get(key)) {
        verdict.findings.iter().for_each(|occurrences| occurrences.add(1, 0));
        return verdict.diagnosis.clone();
    }
    let verdict = inspect(call, unseen)?;
    let diagnosis = verdict.diagnosis.clone();
    if verdicts.len() == MAX_VERDICTS {
        verdicts.clear();
    }
    verdicts.extend(key.zip(Some(verdict)));
    diagnosis
}

#[cold]
fn inspect(call: Call, unseen: Unseen) -> Option<Verdict> {
    let inspection = Inspection::of(call.decoder(Unseen::Leave)?, &call.context.checks)?;
    checks::inspect(&inspection);
    let diagnosis = repair::inspect(&inspection, unseen);
    Some(Verdict { findings: inspection.into_raised().into(), diagnosis })
}
