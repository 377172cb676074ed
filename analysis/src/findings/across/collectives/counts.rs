//! Describes a count mismatch in a v or w form, as far as the sums and the checksum allow.

use super::{agreement::checksum, gatherer::Fault, part::Part};
use crate::{findings::across::Conclusion, units};
use mpilens_bindings::operation::{Collective, Operation};
use mpilens_format::{
    Direction::{Received, Sent},
    calls::pair_weight,
};

/// In a larger communicator, the two ranks that disagree in an all-to-all are not searched for.
const SEARCHED_MEMBERS: usize = 4096;

impl Conclusion<'_, '_> {
    /// A clause, and the indices of a part that sends and of one that receives.
    pub(super) fn counts(&mut self, fault: &Fault) -> (String, [usize; 2]) {
        let parts = &fault.parts;
        let sum = |way| parts.iter().map(|it| it.total(way).bytes).fold(0, u64::saturating_add);
        let (sent, received) = (sum(Sent), sum(Received));
        let root = parts.iter().position(Part::is_root).unwrap_or(0);
        let usual = [(root + 1) % parts.len(), root];
        let bytes = |bytes| units::plural(bytes, "byte");
        let clause = match parts[0].routine.operation {
            Operation::Collective(Collective::Allgather) => {
                // With `MPI_IN_PLACE`, a member does not receive its own block.
                let is_wrong =
                    |it: &Part| ![sent, sent - it.arguments.sent].contains(&it.arguments.received);
                if let Some(at) = parts.iter().position(is_wrong) {
                    let (rank, own) = (parts[at].rank, bytes(parts[at].arguments.received));
                    let clause =
                        format!("rank {rank} expects {own}, but the members send {}", bytes(sent));
                    return (clause, [(at + 1) % parts.len(), at]);
                }
                None
            }
            Operation::Collective(Collective::ReduceScatter) => None,
            _ if sent == received => None,
            _ => {
                if let Some(pair) = self.only_pair(fault, sent.wrapping_sub(received)) {
                    return (
                        self.between(parts, pair, i128::from(sent) - i128::from(received)),
                        pair,
                    );
                }
                Some(format!(
                    "the members send {} in all, but expect {}",
                    bytes(sent),
                    bytes(received)
                ))
            }
        };
        let exchanged = || "the counts agree in their sum, but not rank by rank".to_owned();
        (clause.unwrap_or_else(exchanged), usual)
    }

    /// The sender and the receiver, if the checksum shows that a single count is `excess` too large.
    fn only_pair(
        &mut self,
        Fault { parts, instance, .. }: &Fault,
        excess: u64,
    ) -> Option<[usize; 2]> {
        let (members, sum) =
            (&self.communicators.get(parts[0].position, instance.0)?.members, checksum(parts));
        let size = Some(parts.len()).filter(|&size| size <= SEARCHED_MEMBERS)? as u32;
        let mut pairs = (0..size).flat_map(|from| (0..size).map(move |to| [from, to]));
        let pair = pairs.find(|&[from, to]| excess.wrapping_mul(pair_weight(from, to)) == sum)?;
        let [from, to] =
            pair.map(|member| parts.binary_search_by_key(&members.get(member)?, |it| it.rank).ok());
        Some([from?, to?])
    }

    fn between(&self, parts: &[Part], pair: [usize; 2], excess: i128) -> String {
        let [from, to] = pair.map(|at| &parts[at]);
        let (sent, received) = (from.total(Sent), to.total(Received));
        // In a gather or scatter, a non-root moves one block. Its total gives that block's size,
        // and the excess then gives the root's count.
        let sent_bytes = match from.routine.operation {
            Operation::Collective(Collective::Gather) => i128::from(sent.bytes),
            Operation::Collective(Collective::Scatter) => i128::from(received.bytes) + excess,
            _ => {
                let bytes = units::plural(excess.unsigned_abs() as u64, "byte");
                let way = if excess > 0 { "more" } else { "less" };
                return format!(
                    "rank {} sends {bytes} {way} than rank {} expects",
                    from.rank, to.rank
                );
            }
        };
        let describe =
            |signature, bytes: i128| self.job.signatures.describe(signature, bytes as u64);
        format!(
            "rank {} sends {} to rank {}, which expects {}",
            from.rank,
            describe(sent.signature, sent_bytes),
            to.rank,
            describe(received.signature, sent_bytes - excess)
        )
    }
}
