//! Numbers the type signatures of the process, from 1.

use super::definitions;
use crate::sys::save_warning;
use mpilens_format::{Definition, Family, Signature, SignatureId};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

const MAX_SIGNATURES: usize = 1 << 12;

type Known = (FxHashMap<&'static Signature, SignatureId>, Vec<(&'static Signature, Family)>);

static KNOWN: Mutex<Known> = Mutex::new((FxHashMap::with_hasher(FxBuildHasher), Vec::new()));

/// `None` for an empty one, and for a new one once there are too many.
pub fn number(signature: Signature) -> Option<SignatureId> {
    let (numbers, all) = &mut *KNOWN.lock();
    if signature.0.is_empty() || numbers.contains_key(&signature) {
        return numbers.get(&signature).copied();
    }
    if all.len() == MAX_SIGNATURES {
        save_warning(
            "the process has too many distinct type signatures, so later ones are unknown",
        );
        return None;
    }
    let id = all.len() as SignatureId + 1;
    definitions::add(Definition::Signature(id, signature.clone()));
    let signature = &*Box::leak(Box::new(signature));
    all.push((signature, Family::of(signature)));
    numbers.insert(signature, id);
    Some(id)
}

pub fn get(id: SignatureId) -> Option<&'static Signature> {
    entry(id).map(|(signature, _)| signature)
}

pub fn family(id: SignatureId) -> Family {
    entry(id).map_or(Family::ANY, |(_, family)| family)
}

fn entry(id: SignatureId) -> Option<(&'static Signature, Family)> {
    KNOWN.lock().1.get((id as usize).checked_sub(1)?).copied()
}
