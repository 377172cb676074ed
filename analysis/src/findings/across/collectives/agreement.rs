//! The standard's rules for what the members of one collective must agree on.

use super::part::{Data, Part};
use crate::findings::across::signatures::{Comparisons, Signatures};
use mpilens_bindings::operation::{Collective, Operation};
use mpilens_format::{
    Direction::{self, Received, Sent},
    MachineType,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Routine,
    Root,
    Operator,
    Types,
    Amount,
    /// The counts of a v or w form, of which only sums and a checksum are known.
    Counts,
    /// A member finalized MPI without making the call.
    Presence,
}

/// Between two parts, by their indices. A part may disagree with itself.
#[derive(Clone, Copy)]
pub struct Disagreement {
    pub subject: Subject,
    pub parts: [usize; 2],
    pub data: Option<[Data; 2]>,
}

pub struct Rules<'a, 'b> {
    pub signatures: &'b Signatures<'a>,
    pub comparisons: &'b mut Comparisons<'a>,
    /// The members' parts of one collective. Some may be missing.
    pub parts: &'b [Part],
}

impl Rules<'_, '_> {
    pub fn disagreement(&mut self) -> Option<Disagreement> {
        let operator =
            |part: &Part| Some(part.arguments.operator).filter(|&it| it != 0 && part.moves_data);
        self.on(Subject::Routine, |part| Some(part.routine.number))
            .or_else(|| self.on(Subject::Root, |part| part.root.rank()))
            .or_else(|| self.on(Subject::Operator, operator))
            .or_else(|| self.on_blocks())
            .or_else(|| self.on_varying_blocks())
    }

    fn on(&self, subject: Subject, value: impl Fn(&Part) -> Option<u32>) -> Option<Disagreement> {
        let mut values =
            self.parts.iter().enumerate().filter_map(|(at, it)| Some((at, value(it)?)));
        let (first, agreed) = values.next()?;
        let (other, _) = values.find(|&(_, value)| value != agreed)?;
        Some(Disagreement { subject, parts: [first, other], data: None })
    }

    fn on_blocks(&mut self) -> Option<Disagreement> {
        let parts = self.parts;
        let first = parts.iter().position(Part::is_root).unwrap_or(0);
        let agreed = (first, parts[first].blocks()[0]?);
        parts.iter().enumerate().find_map(|(at, part)| {
            part.blocks().into_iter().flatten().find_map(|block| {
                let amount = || between(Subject::Amount, agreed, (at, block));
                self.on_types(agreed, (at, block))
                    .or_else(|| (block.bytes != agreed.1.bytes).then(amount))
            })
        })
    }

    fn on_types(&mut self, one: (usize, Data), other: (usize, Data)) -> Option<Disagreement> {
        let (numbers, bytes) =
            ([one.1.signature, other.1.signature], one.1.bytes.min(other.1.bytes));
        self.comparisons.difference(self.signatures, numbers, bytes)?;
        Some(between(Subject::Types, one, other))
    }

    fn on_varying_blocks(&mut self) -> Option<Disagreement> {
        let (parts, first) = (self.parts, &self.parts[0]);
        let is_known = |part: &Part| part.moves_data && !part.is_inter;
        let (collective, is_local) = match first.routine.operation {
            Operation::Collective(it) if first.routine.is_varying => (it, false),
            Operation::Neighbourhood(it) => (it, true),
            _ => return None,
        };
        parts.iter().all(is_known).then_some(())?;
        let is_sparse = is_local || collective == Collective::Alltoall;
        let is_whole = parts.len() == first.members as usize;
        let types = match is_sparse {
            true => is_whole.then(|| self.on_families(!is_local)).flatten(),
            false => self.on_types_of_all_pairs(),
        };
        let sum = |way| parts.iter().map(|it| u128::from(it.total(way).bytes)).sum::<u128>();
        // In an allgather, one block goes to many.
        let is_unbalanced = collective != Collective::Allgather
            && collective != Collective::ReduceScatter
            && sum(Sent) != sum(Received);
        let counts = Disagreement { subject: Subject::Counts, parts: [0, 0], data: None };
        types
            .or((is_whole && (is_unbalanced || (!is_local && checksum(parts) != 0)))
                .then_some(counts))
    }

    /// For the routines in which every member that sends does so to every member that receives.
    fn on_types_of_all_pairs(&mut self) -> Option<Disagreement> {
        let (senders, receivers) = (self.distinct(Sent), self.distinct(Received));
        let mut pairs = senders.iter().flat_map(|&one| receivers.iter().map(move |&it| (one, it)));
        pairs.find_map(|(sent, received)| self.on_types(sent, received))
    }

    /// Who sends to whom is not recorded, so this compares the data by type family.
    fn on_families(&self, has_checksums: bool) -> Option<Disagreement> {
        let (senders, receivers) = (self.distinct(Sent), self.distinct(Received));
        let family = |data: Data| self.signatures.family(data.signature);
        senders.iter().chain(&receivers).all(|it| family(it.1).is_some()).then_some(())?;
        let is_in =
            |wanted: MachineType, data: Data| data.bytes == 0 || family(data) == Some(wanted);
        let is_closed = |wanted| {
            let is_inside =
                |part: &&Part| [Sent, Received].map(|way| is_in(wanted, part.total(way)));
            let is_uniform = |part: &Part| {
                let [sent, received] = [Sent, Received].map(|way| part.total(way));
                sent.bytes == 0 || received.bytes == 0 || family(sent) == family(received)
            };
            let inside = self.parts.iter().filter(|part| is_inside(part) == [true; 2]);
            !(has_checksums && self.parts.iter().all(is_uniform) && checksum(self.parts) == 0)
                || checksum(inside) == 0
        };
        let differs = |one: &(usize, Data), other: &(usize, Data)| family(one.1) != family(other.1);
        let stranded = |these: &[(usize, Data)], those: &[(usize, Data)]| {
            these.iter().find_map(|one| {
                let other = those.iter().find(|other| differs(one, other))?;
                let is_alone = those.iter().all(|other| differs(one, other));
                (is_alone || !is_closed(family(one.1)?))
                    .then(|| between(Subject::Types, *one, *other))
            })
        };
        stranded(&senders, &receivers).or_else(|| stranded(&receivers, &senders))
    }

    /// For each signature in `direction`, the part that moves the most data with it.
    fn distinct(&self, direction: Direction) -> Vec<(usize, Data)> {
        let all = self.parts.iter().map(|part| part.total(direction)).enumerate();
        let mut all = Vec::from_iter(all.filter(|(_, data)| data.bytes > 0));
        all.sort_by_key(|(_, data)| (data.signature, u64::MAX - data.bytes));
        all.dedup_by_key(|(_, data)| data.signature);
        all
    }
}

/// 0 if the sizes that these members expect from each other equal the sizes that they send.
pub fn checksum<'a>(parts: impl IntoIterator<Item = &'a Part>) -> u64 {
    parts.into_iter().fold(0, |sum, part| sum.wrapping_add(part.arguments.shares))
}

fn between(subject: Subject, one: (usize, Data), other: (usize, Data)) -> Disagreement {
    Disagreement { subject, parts: [one.0, other.0], data: Some([one.1, other.1]) }
}
