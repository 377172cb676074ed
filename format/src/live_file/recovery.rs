//! Makes the save that a dead process could not make.
//!
//! The result depends only on the live file and on the part of the run file that it marks as
//! committed. So two commands that recover a run at once write the same bytes, and need no lock.

use super::{Contents, LiveFile, contents::Chunk, uncounted};
use crate::{
    ClockReading, Definition, RecordsEnd, RecordsEndCause, RunFile, Totals,
    batch::{Batch, Budget, Progress},
    block::{self, Kind},
    calls::{Context, Malformed},
    slot,
};
use mpilens_bindings::table::routine;
use std::{collections::BTreeSet, fs::File, io, os::unix::fs::FileExt, path::Path};

pub struct Recovered {
    /// With the new definitions and totals, and without the new records.
    run: RunFile,
    /// Where `batch` goes.
    offset: u64,
    batch: Batch,
    /// Those of the batch.
    definitions: Vec<Definition>,
}

impl Recovered {
    /// `None` unless `path` is the live file's run, with all that the process saved.
    pub fn of(live: &LiveFile, path: &Path) -> Option<Self> {
        let control = live.control()?;
        let offset = control.file_bytes;
        path.metadata().ok().filter(|found| offset > 0 && found.len() >= offset)?;
        let mut run = RunFile::read(path, offset).ok()?;
        run.header.live_file.as_ref().filter(|&name| *name == live.name)?;
        let Contents { mut threads, definitions } = live.contents()?;

        let first = Totals { saved: run.header.initialized, ..Totals::default() };
        let next = |saved: Totals| Totals { sequence: saved.sequence.saturating_add(1), ..saved };
        let mut totals = run.totals.take().map_or(first, next);
        totals.records_end = control.records_end;
        let mut batch = Batch::default();
        let chunks = live.chunks(&control);
        let last_end = add_chunks(&mut batch, &chunks, &run, &mut totals);
        // A stray store by the program may have corrupted a chunk. The counters are still usable.
        let last_end = last_end.unwrap_or_else(|Malformed| {
            batch.clear();
            let end = RecordsEnd { ticks: totals.saved.ticks, cause: RecordsEndCause::WriteFailed };
            end.add_to(&mut totals.records_end).ticks
        });
        batch.add_definitions(&definitions);
        definitions.iter().cloned().for_each(|one| run.definitions.add(one));

        let with_findings: BTreeSet<_> =
            run.definitions.findings.values().map(|it| it.site).collect();
        let mut sums = live.sums();
        let ends_mpi = |site| {
            let routine = run.definitions.sites.get(&site).and_then(|it| routine(&it.routine));
            routine.is_none_or(|it| it.operation().ends_mpi())
        };
        for Chunk { records, .. } in &chunks {
            uncounted::settle(records, &mut threads, &mut sums, ends_mpi);
        }
        totals.count(sums.into_iter(), |site| with_findings.contains(&site));
        let calls = threads.iter().filter_map(|thread| thread.call.as_ref());
        let last_sign =
            calls.map(|call| call.last_poll.unwrap_or(call.start)).fold(last_end, u64::max);
        totals.saved = advanced(run.header.started, totals.saved, last_sign);
        totals.file_bytes = offset + batch.blocks().len() as u64;
        (totals.threads, totals.is_recovered) = (threads, true);
        run.totals = Some(Some(totals).filter(Totals::is_within_limits)?);
        Some(Self { run, offset, batch, definitions })
    }

    pub fn write(&self) -> io::Result<()> {
        let totals = self.run.totals.iter().flat_map(|totals| block::encode(Kind::Totals, totals));
        let blocks: Vec<u8> = self.batch.blocks().iter().copied().chain(totals).collect();
        let file = File::options().write(true).open(&self.run.path)?;
        let written = file.write_all_at(&blocks, self.offset);
        file.set_len(self.offset + if written.is_ok() { blocks.len() as u64 } else { 0 })?;
        written
    }

    /// For a full disk: saves the totals in the space that the process had set aside for them.
    pub fn write_totals_in_place(mut self) -> io::Result<()> {
        let definitions = std::mem::take(&mut self.definitions);
        let RunFile { path, totals, totals_slots, .. } = self.without_records();
        let (Some(mut totals), [.., one, other]) = (totals, &totals_slots[..]) else {
            return Err(io::ErrorKind::StorageFull.into());
        };
        let capacity = (one.end - one.start).min(other.end - other.start) as usize;
        slot::fill(capacity, &mut totals, &definitions);
        let block = block::encode(Kind::Totals, &totals);
        if block.len() > capacity {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let file = File::options().write(true).open(path)?;
        [one, other].iter().try_for_each(|slot| file.write_all_at(&block, slot.start))
    }

    /// The run, where its file cannot take the new records.
    pub fn without_records(mut self) -> RunFile {
        if let Some(totals) = &mut self.run.totals {
            totals.file_bytes = self.offset;
            if let Some(end) = self.batch.first_end() {
                let cause = RecordsEndCause::WriteFailed;
                RecordsEnd { ticks: end.saturating_sub(1), cause }.add_to(&mut totals.records_end);
            }
        }
        self.run
    }
}

/// Returns the end of the latest record, whether it is saved or not.
fn add_chunks(
    batch: &mut Batch,
    chunks: &[Chunk],
    run: &RunFile,
    totals: &mut Totals,
) -> Result<u64, Malformed> {
    let used: u64 = run.call_blocks.iter().map(|it| it.extent().end - it.extent().start).sum();
    // A stall stops only the chunks that were begun after it.
    let spent = totals.records_end.map(|end| end.cause).filter(|&it| it != RecordsEndCause::Stall);
    let mut budget =
        Budget { bytes_left: run.header.settings.unbroken_bytes().saturating_sub(used), spent };
    let mut last_end = 0;
    for Chunk { records, saved_bytes } in chunks {
        if !records.is_empty() {
            last_end = last_end.max(Context::after(records)?.last_end());
        }
        let Some(saved_bytes) = *saved_bytes else { continue };
        let mut progress = Progress::after(saved_bytes);
        if let Some(end) =
            batch.add_records(crate::block::Kind::Calls, records, &mut progress, &mut budget)?
        {
            end.add_to(&mut totals.records_end);
        }
    }
    Ok(last_end)
}

/// `saved`, moved on to `ticks` if that is later.
fn advanced(started: ClockReading, saved: ClockReading, ticks: u64) -> ClockReading {
    let seconds_per_tick = started.seconds_per_tick(&saved).unwrap_or(1e-9);
    let ns = (ticks.saturating_sub(saved.ticks) as f64 * seconds_per_tick * 1e9) as u64;
    ClockReading {
        ticks: ticks.max(saved.ticks),
        monotonic_ns: saved.monotonic_ns.saturating_add(ns),
        wall_ns: saved.wall_ns.saturating_add(ns),
    }
}
