//! Each call's waits. They are found in time order but exported by rank, so they are spilled to
//! disk.

use crate::export::{Trace, trace::Process};
use anyhow::Result;
use mpilens_analysis::waits::{self, CallWait};
use rustc_hash::FxHashMap;
use std::{
    fs::File,
    io::{BufWriter, Write},
    ops::Range,
    os::unix::fs::FileExt,
};

/// A thread, a start and the three kinds of waiting.
const WORDS: usize = 5;
/// How many of a rank's calls are written to disk at a time.
const BATCH: usize = 256;

pub struct Waits {
    file: File,
    /// By position: where its calls lie in the file.
    parts: Vec<Vec<Range<u64>>>,
}

/// The seconds for a late sender, a late receiver and a late arrival, by thread and start.
pub type OfProcess = FxHashMap<(u32, i64), [f64; 3]>;

impl Waits {
    /// `None` unless every rank of the job is there.
    pub fn find(trace: &Trace) -> Result<Option<Self>> {
        let profile = trace.profile;
        if !profile.job.missing.is_empty() {
            return Ok(None);
        }
        let (file, mut length) = (tempfile::tempfile()?, 0);
        let mut out = BufWriter::new(&file);
        let mut parts = vec![Vec::new(); profile.ranks.len()];
        let mut flush = |position: usize, bytes: &mut Vec<u8>| {
            parts[position].push(length..length + bytes.len() as u64);
            length += bytes.len() as u64;
            out.write_all(&std::mem::take(bytes))
        };
        let mut held = vec![Vec::new(); profile.ranks.len()];
        waits::of_calls(profile, trace.clocks(), trace.progress, |position, calls| {
            let bytes = &mut held[position];
            for &CallWait { thread, start, split } in
                calls.iter().filter(|_| profile.ranks[position].selected)
            {
                let seconds =
                    [split.late_sender, split.late_receiver, split.late_arrival].map(f64::to_bits);
                bytes.extend(
                    [thread.into(), start as u64]
                        .into_iter()
                        .chain(seconds)
                        .flat_map(u64::to_le_bytes),
                );
            }
            if bytes.len() >= BATCH * WORDS * 8 { flush(position, bytes) } else { Ok(()) }
        })?;
        held.iter_mut().enumerate().try_for_each(|(position, bytes)| flush(position, bytes))?;
        out.flush()?;
        drop(out);
        Ok(Some(Self { file, parts }))
    }

    pub fn of(&self, process: &Process) -> Result<OfProcess> {
        let mut all = OfProcess::default();
        for part in &self.parts[process.position] {
            let mut bytes = vec![0; (part.end - part.start) as usize];
            self.file.read_exact_at(&mut bytes, part.start)?;
            for words in bytes.as_chunks::<8>().0.as_chunks::<WORDS>().0 {
                let [thread, start, seconds @ ..] = words.map(u64::from_le_bytes);
                let sums = all.entry((thread as u32, start as i64)).or_default();
                sums.iter_mut().zip(seconds).for_each(|(sum, more)| *sum += f64::from_bits(more));
            }
        }
        Ok(all)
    }
}
