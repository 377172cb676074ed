//! The type signatures of a whole job, and where two of them differ.

use crate::{profile::Profile, units};
use mpilens_format::{MachineType, Signature, SignatureId};
use rustc_hash::FxHashMap;

/// Only this many runs of two signatures are compared. The rest is assumed to match.
const COMPARED_RUNS: usize = 1 << 12;
/// How many runs of a derived datatype are written out.
const SHOWN_RUNS: usize = 6;

/// A signature's number in the job. [`UNKNOWN`] matches every other.
pub type Number = u32;
pub const UNKNOWN: Number = 0;

pub struct Signatures<'a> {
    /// By number.
    all: Vec<Sequence<'a>>,
    /// By position, and then by the process's own number.
    numbers: Vec<Vec<Number>>,
}

/// A type signature, repeated to cover the length of the data.
#[derive(Default)]
struct Sequence<'a> {
    recorded: Option<&'a Signature>,
    runs: Vec<Run<'a>>,
}

#[derive(Clone, Copy)]
struct Run<'a> {
    machine_type: MachineType,
    bytes: u64,
    datatype: &'a str,
}

/// The first place at which two signatures have different machine types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference<'a> {
    pub offset: u64,
    pub datatypes: [&'a str; 2],
}

/// Remembers comparisons, since a program makes the same few again and again.
#[derive(Default)]
pub struct Comparisons<'a>(FxHashMap<[Number; 2], Option<Difference<'a>>>);

impl<'a> Signatures<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let mut this = Self { all: vec![Sequence::default()], numbers: Vec::new() };
        let mut known = FxHashMap::default();
        for rank in &profile.ranks {
            let mut numbers = Vec::new();
            for (&id, signature) in &rank.signatures {
                numbers.resize(id as usize + 1, UNKNOWN);
                numbers[id as usize] = *known.entry(signature).or_insert_with(|| {
                    this.all.push(Sequence::of(signature));
                    this.all.len() as Number - 1
                });
            }
            this.numbers.push(numbers);
        }
        this
    }

    #[inline]
    pub fn number(&self, position: u32, id: SignatureId) -> Number {
        self.numbers[position as usize].get(id as usize).copied().unwrap_or(UNKNOWN)
    }

    /// The type family of its first element. Signatures of different families never match.
    pub fn family(&self, number: Number) -> Option<MachineType> {
        self.all[number as usize].runs.first()?.machine_type.family()
    }

    /// Such as `4 MPI_INT`, `2 of {MPI_INT, 3 MPI_DOUBLE}` or `16 bytes`.
    pub fn describe(&self, number: Number, bytes: u64) -> String {
        let runs = self.all[number as usize].recorded.map_or(&[][..], |it| &it.0);
        let run_bytes = runs.iter().map(|run| run.bytes.saturating_mul(run.count));
        let period = run_bytes.fold(0, u64::saturating_add);
        if bytes.checked_rem(period) != Some(0) {
            return units::plural(bytes, "byte");
        }
        if let [only] = runs {
            return format!("{} {}", units::count(bytes / only.bytes), only.datatype);
        }
        let shown = runs.iter().take(SHOWN_RUNS).map(|run| match run.count {
            1 => run.datatype.clone(),
            count => format!("{} {}", units::count(count), run.datatype),
        });
        let rest = if runs.len() > SHOWN_RUNS { ", ..." } else { "" };
        format!(
            "{} of {{{}{rest}}}",
            units::count(bytes / period),
            Vec::from_iter(shown).join(", ")
        )
    }
}

impl<'a> Comparisons<'a> {
    /// Where the first `bytes` of the two differ, if they do.
    #[inline]
    pub fn difference(
        &mut self,
        signatures: &Signatures<'a>,
        numbers: [Number; 2],
        bytes: u64,
    ) -> Option<Difference<'a>> {
        if numbers[0] == numbers[1] {
            return None;
        }
        let [one, other] = numbers.map(|number| &signatures.all[number as usize]);
        let difference = self.0.entry(numbers).or_insert_with(|| one.difference(other));
        difference.filter(|difference| difference.offset < bytes)
    }
}

impl<'a> Sequence<'a> {
    fn of(signature: &'a Signature) -> Self {
        let mut runs = Vec::new();
        for run in &signature.0 {
            let parts = MachineType::parts_of(&run.datatype, run.bytes);
            let (repeats, length) =
                if parts.clone().count() == 1 { (1, run.count) } else { (run.count, 1) };
            if runs.len() as u64 + repeats.min(1 << 32) > COMPARED_RUNS as u64 {
                return Self { recorded: Some(signature), runs: Vec::new() };
            }
            runs.extend((0..repeats).flat_map(|_| parts.clone()).map(|(machine_type, count)| {
                Run {
                    machine_type,
                    bytes: (machine_type.bytes * count).saturating_mul(length),
                    datatype: &run.datatype,
                }
            }));
        }
        if let [only] = &mut runs[..] {
            only.bytes = u64::MAX;
        }
        Self { recorded: Some(signature), runs }
    }

    fn difference(&self, other: &Self) -> Option<Difference<'a>> {
        let mut sequences = [self, other].map(|it| it.runs.iter().copied().cycle());
        let mut runs = [sequences[0].next()?, sequences[1].next()?];
        let mut offset = 0u64;
        for _ in 0..COMPARED_RUNS {
            if !runs[0].machine_type.matches(runs[1].machine_type) {
                return Some(Difference { offset, datatypes: runs.map(|run| run.datatype) });
            }
            let common = runs[0].bytes.min(runs[1].bytes);
            offset = offset.checked_add(common)?;
            for (run, rest) in runs.iter_mut().zip(&mut sequences) {
                run.bytes -= common;
                if run.bytes == 0 {
                    *run = rest.next()?;
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_format::SignatureRun;

    type Runs = &'static [(&'static str, u64, u64)];

    fn offset(one: Runs, other: Runs) -> Option<u64> {
        let run = |&(name, bytes, count): &(&str, _, _)| SignatureRun {
            datatype: format!("MPI_{name}"),
            bytes,
            count,
        };
        let [one, other] = [one, other].map(|runs| Signature(runs.iter().map(run).collect()));
        let [one, other] = [&one, &other].map(Sequence::of);
        let offsets = [one.difference(&other), other.difference(&one)].map(|it| Some(it?.offset));
        assert_eq!(offsets[0], offsets[1]);
        offsets[0]
    }

    #[test]
    fn two_names_for_one_machine_type_match_and_so_do_bytes() {
        let pairs: [(Runs, Runs); 9] = [
            (&[("DOUBLE", 8, 1)], &[("REAL8", 8, 1)]),
            (&[("INTEGER", 4, 1)], &[("INT32_T", 4, 1)]),
            (&[("LONG_LONG_INT", 8, 1)], &[("AINT", 8, 1)]),
            (&[("CHARACTER", 1, 1)], &[("UINT8_T", 1, 1)]),
            (&[("DOUBLE_COMPLEX", 16, 1)], &[("DOUBLE_PRECISION", 8, 1)]),
            (&[("2INT", 8, 1)], &[("INT", 4, 1)]),
            (&[("DOUBLE_INT", 12, 1)], &[("DOUBLE", 8, 1), ("INT", 4, 1)]),
            (&[("PACKED", 1, 1)], &[("INT", 4, 3), ("FLOAT", 4, 1)]),
            (&[("INT", 4, 1), ("BYTE", 1, 8)], &[("INT", 4, 1), ("DOUBLE", 8, 1)]),
        ];
        pairs.iter().for_each(|(one, other)| assert_eq!(offset(one, other), None, "{one:?}"));
    }

    #[test]
    fn the_first_difference_is_found_even_in_a_later_item() {
        assert_eq!(offset(&[("INT", 4, 1)], &[("UNSIGNED", 4, 1)]), Some(0));
        assert_eq!(offset(&[("REAL", 4, 1)], &[("DOUBLE_PRECISION", 8, 1)]), Some(0));
        assert_eq!(offset(&[("INT", 4, 1)], &[("INT", 4, 1000), ("FLOAT", 4, 1)]), Some(4000));
        let (short, long): (Runs, Runs) =
            (&[("INT", 4, 1), ("FLOAT", 4, 1)], &[("INT", 4, 1), ("FLOAT", 4, 1), ("INT", 4, 1)]);
        assert_eq!(offset(short, long), Some(12));
    }
}
