//! What the ranks ran outside MPI, as their samples show it.

use super::{Address, LocalMap, ModuleIndex, Profile, Rank};
use crate::symbols::{self, Frame, Symbols};
use mpilens_format::{Definitions, Sampling};
use rustc_hash::{FxHashMap, FxHashSet};

pub type ProcedureIndex = usize;

#[derive(Clone, Debug, Default)]
pub struct Computation {
    /// Every stack that any rank was found at.
    pub stacks: Vec<SampledStack>,
    pub frames: Vec<Frame>,
    /// Each as a frame without a line.
    pub procedures: Vec<Frame>,
    known: FxHashMap<(Vec<Address>, bool), u32>,
}

#[derive(Clone, Debug, Default)]
pub struct SampledStack {
    /// Indices in [`Computation::frames`], innermost first. The first is where the time counts.
    pub frames: Vec<u32>,
    /// `None` if the time was spent in MPI, or nothing of the program's is on the stack.
    pub procedure: Option<ProcedureIndex>,
}

/// A procedure's time, summed over threads.
#[derive(Clone, Debug)]
pub struct ProcedureTime<'a> {
    /// The procedure, at the line that has most of the time.
    pub frame: &'a Frame,
    pub procedure: ProcedureIndex,
    /// Summed over the selected ranks.
    pub seconds: f64,
    pub least: f64,
    /// With its rank.
    pub most: (u32, f64),
}

impl Computation {
    /// Returns the index and the seconds of each of a process's stacks.
    pub(super) fn add(
        &mut self,
        definitions: &Definitions,
        sampling: &Sampling,
        modules: &LocalMap<ModuleIndex>,
    ) -> LocalMap<(u32, f32)> {
        let mut local = LocalMap::with_capacity(definitions.stacks.len());
        for (&id, stack) in &definitions.stacks {
            let frames = stack.frames.iter();
            let addresses =
                frames.map(|it| (it.module.and_then(|it| modules.get(it).copied()), it.address));
            let next = self.known.len() as u32;
            let index = *self.known.entry((addresses.collect(), stack.is_in_mpi)).or_insert(next);
            let count = sampling.counts.get(id as usize).copied().unwrap_or(0);
            local.push(id, (index, count as f32 * sampling.period_ns as f32 * 1e-9));
        }
        local
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.known.keys().flat_map(|(addresses, _)| addresses)
    }

    /// `local_calls` are the places that call a routine such as `MPI_Wtime`, which counts as work.
    pub(super) fn locate(
        &mut self,
        symbols: &Symbols,
        modules: &[mpilens_format::Module],
        local_calls: &FxHashSet<Address>,
    ) {
        let mut all = Vec::from_iter(std::mem::take(&mut self.known));
        all.sort_unstable_by_key(|&(_, index)| index);
        let (mut frames, mut procedures) = (FxHashMap::default(), FxHashMap::default());
        for ((addresses, is_in_mpi), _) in all {
            let is_work =
                !is_in_mpi || addresses.first().is_some_and(|it| local_calls.contains(it));
            let addresses = addresses.iter().filter(|_| is_work);
            let stack =
                symbols.stack(addresses.map(|&(module, at)| (module.map(|it| &modules[it]), at)));
            let mut own = stack.into_iter().skip_while(is_runtime).peekable();
            let procedure = own.peek().map(|first| {
                let Frame { procedure, file, binary, .. } = first.clone();
                let file = file.filter(|_| procedure.is_some());
                let whole = Frame { procedure, file, binary, ..Frame::default() };
                number(&mut procedures, &mut self.procedures, whole)
            });
            // Where the procedure is known, drop the address so that equal lines merge.
            let plain = |it: Frame| Frame {
                offset: if it.procedure.is_some() { 0 } else { it.offset },
                column: None,
                ..it
            };
            let frames =
                own.map(|it| number(&mut frames, &mut self.frames, plain(it)) as u32).collect();
            self.stacks.push(SampledStack { frames, procedure });
        }
    }

    /// For each of the rank's stacks outside MPI: its procedure, its first frame and its seconds.
    pub fn of_rank<'a>(
        &'a self,
        rank: &'a Rank,
    ) -> impl Iterator<Item = (ProcedureIndex, u32, f64)> {
        rank.samples.values().filter_map(|&(index, seconds)| {
            let stack = self.stacks.get(index as usize)?;
            Some((stack.procedure?, stack.frames[0], f64::from(seconds)))
        })
    }

    /// By index in [`Self::procedures`].
    pub fn by_procedure(&self, rank: &Rank) -> FxHashMap<ProcedureIndex, f64> {
        let mut sums = FxHashMap::default();
        self.of_rank(rank).for_each(|(it, _, seconds)| *sums.entry(it).or_default() += seconds);
        sums
    }
}

impl Profile {
    /// Over the selected ranks and the whole run, longest first.
    pub fn procedures(&self) -> Vec<ProcedureTime<'_>> {
        let computation = &self.computation;
        let mut all =
            Vec::from_iter(computation.procedures.iter().enumerate().map(|(procedure, frame)| {
                (
                    ProcedureTime {
                        frame,
                        procedure,
                        seconds: 0.0,
                        least: f64::MAX,
                        most: (0, 0.0),
                    },
                    0,
                    0.0,
                )
            }));
        let mut lines = vec![(0, 0.0); computation.frames.len()];
        for rank in self.selected_ranks() {
            for (procedure, frame, seconds) in computation.of_rank(rank) {
                lines[frame as usize] = (procedure, lines[frame as usize].1 + seconds);
            }
            for (procedure, seconds) in computation.by_procedure(rank) {
                let (time, ranks, _) = &mut all[procedure];
                *ranks += 1;
                time.seconds += seconds;
                time.least = time.least.min(seconds);
                time.most = if seconds > time.most.1 { (rank.rank(), seconds) } else { time.most };
            }
        }
        for (frame, (procedure, seconds)) in computation.frames.iter().zip(lines) {
            if let Some((time, _, longest)) = all.get_mut(procedure).filter(|it| seconds > it.2) {
                (time.frame, *longest) = (frame, seconds);
            }
        }
        let selected = self.selected_ranks().count();
        let all = all.into_iter().filter(|(time, ..)| time.seconds > 0.0);
        let mut all = Vec::from_iter(all.map(|(time, ranks, _)| ProcedureTime {
            least: if ranks < selected { 0.0 } else { time.least },
            ..time
        }));
        all.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        all
    }
}

fn is_runtime(frame: &Frame) -> bool {
    let is_standard = |name: &str| name.starts_with("std::") || name.starts_with("__gnu_cxx::");
    frame.binary.as_deref().is_some_and(symbols::is_runtime_library)
        || frame.procedure.as_deref().is_some_and(is_standard)
}

fn number(known: &mut FxHashMap<Frame, usize>, all: &mut Vec<Frame>, frame: Frame) -> usize {
    *known.entry(frame).or_insert_with_key(|frame| {
        all.push(frame.clone());
        all.len() - 1
    })
}
