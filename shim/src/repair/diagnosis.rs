//! Applies the section rules to a call with new arguments, and reports what they predict.

use super::{
    copies::{Recipe, tells_arrival},
    files, operands,
};
use crate::{
    checks::Inspection,
    mpi::Unseen,
    sys::settings,
    trace::{
        Recorder,
        findings::{self, Facts, Finding},
    },
};
use mpilens_bindings::{
    abi::Abi,
    operation::Operation,
    sections::{self, Call, Effect, Library},
};
use mpilens_format::{Fact, Name, RecordedName, SiteId};
use std::sync::Arc;

/// The result of the section rules for a call. It does not depend on the sections' addresses.
pub struct Diagnosis {
    prediction: Option<Prediction>,
    /// Empty unless the call is to be repaired.
    pub(super) recipes: Vec<Recipe>,
    /// Whether the request of a one-sided call may complete while its copy is still in use.
    pub(super) completes_early: bool,
}

struct Prediction {
    finding: Finding,
    facts: Facts,
    /// For a receive, the length up to which a message is placed rightly.
    safe_bytes: Option<u64>,
}

/// Runs before the call, except with `Unseen::Ask`: then the call has already run, unrepaired.
pub fn inspect(call: &Inspection, unseen: Unseen) -> Option<Arc<Diagnosis>> {
    let diagnosis = diagnose(call, unseen)?;
    if let Some(predicted) = &diagnosis.prediction {
        if unseen == Unseen::Ask && predicted.finding.repaired {
            diagnosis.report_unrepaired(call.decoder.recorder, call.site());
        }
        call.raise(predicted.finding, || predicted.facts.clone());
    }
    Some(Arc::new(diagnosis))
}

impl Diagnosis {
    /// Whether the end of a receive can matter to its finding.
    pub(super) fn follows_receives(&self, is_persistent: bool) -> bool {
        self.prediction.as_ref().is_some_and(|it| is_persistent || it.safe_bytes.is_some())
    }

    /// Retracts a receive's finding if the message was short enough to be placed correctly. The
    /// finding is raised when the receive is posted, since it may never complete.
    pub(super) fn count_end(
        &self,
        (recorder, site): (&Recorder, SiteId),
        arrived: Option<u64>,
        is_restart: bool,
    ) {
        let Some(Prediction { finding, facts, safe_bytes }) = &self.prediction else { return };
        if is_restart {
            findings::raise(recorder, site, *finding, || facts.clone());
        }
        if arrived.zip(*safe_bytes).is_some_and(|(arrived, safe)| arrived <= safe) {
            let spared =
                Finding { name: RecordedName::SectionSpared, is_urgent: false, ..*finding };
            findings::raise(recorder, site, spared, Vec::new);
        }
    }

    pub(super) fn report_unrepaired(&self, recorder: &Recorder, site: SiteId) {
        if let Some(Prediction { finding, facts, .. }) = &self.prediction {
            findings::raise(
                recorder,
                site,
                Finding { repaired: false, is_urgent: true, ..*finding },
                || facts.clone(),
            );
        }
    }
}

fn diagnose(inspection: &Inspection, unseen: Unseen) -> Option<Diagnosis> {
    let (mut call, positions) = operands::read(inspection)?;
    if unseen != Unseen::Ask {
        call.short_read = files::short_read(inspection);
    }
    let mpi = inspection.arguments.dialect.library;
    let own = Library::identify(mpi.release, mpi.abi, call.operands.first()?.descriptor.layout);
    let mut libraries = [own].into_iter().chain(own.others());
    let predicted = libraries.find_map(|library| Some((library, library.rules.predict(&call)?)));
    // Assume that an unmeasured version may have the bugs of any other version.
    let is_endangered = predicted.is_some_and(|(library, _)| library == own || !own.is_measured);
    let repaired = settings::get().repair && (is_endangered || own.rules.needs_agreement(&call));
    let prediction = predicted.map(|(library, fault)| {
        let is_own = library == own;
        let name = match fault.effect {
            _ if !is_own => Name::SectionPortability,
            Effect::Refused => Name::SectionUnsupported,
            _ => Name::SectionMistransfer,
        };
        let buffer = inspection.decoder.buffer_at(positions[fault.operand]);
        Prediction {
            finding: Finding {
                case: 0,
                name: name.into(),
                buffer: Some(buffer),
                repaired,
                is_urgent: is_own && !repaired,
            },
            facts: facts(&call, library, fault),
            safe_bytes: safe_bytes(&call, fault, mpi.abi).filter(|_| is_own),
        }
    });
    let copied = call
        .operands
        .iter()
        .zip(positions)
        .filter(|(it, _)| repaired && !it.descriptor.passes_as_contiguous());
    let recipes = copied
        .map(|(operand, position)| Recipe::new(&call, operand, position))
        .collect::<Option<_>>()?;
    let completes_early = own.rules.completes_early || !own.is_measured;
    (repaired || prediction.is_some()).then_some(Diagnosis { prediction, recipes, completes_early })
}

fn facts(call: &Call, library: Library, fault: sections::Fault) -> Facts {
    let mut numbers = vec![
        ("cause", fault.cause as i64),
        ("measured", library.is_measured.into()),
        ("written", call.operands[fault.operand].is_written.into()),
    ];
    numbers.extend(fault.effect.position().map(|position| ("position", position as i64)));
    if let Effect::Misplaced { offset, .. } = fault.effect {
        numbers.push(("offset", offset));
    }
    let numbers = numbers.into_iter().map(|(key, number)| (key, Fact::Number(number)));
    numbers.chain([("library", Fact::Text(library.rules.release.to_string()))]).collect()
}

fn safe_bytes(call: &Call, fault: sections::Fault, abi: Abi) -> Option<u64> {
    let (Effect::Misplaced { position, .. }, operand) =
        (fault.effect, &call.operands[fault.operand])
    else {
        return None;
    };
    // A faulty send section would have been found first, unless it is this very buffer.
    let is_also_sent =
        call.routine.operation() == Operation::SendReceive && call.operands.len() == 1;
    let datatype = operand.blocks.first()?.datatype;
    let bytes = match datatype.is_dense() {
        true => position,
        false => position.checked_div(datatype.extent.try_into().ok()?)? * datatype.size,
    };
    let is_told = tells_arrival(call)
        || abi == Abi::OpenMpi && call.routine.operation() == Operation::SendReceive;
    (operand.is_written && !is_also_sent && is_told).then_some(bytes)
}
