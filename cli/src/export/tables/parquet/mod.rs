//! Three tables as Parquet, with a file for each rank.
//!
//! Hosts may export their own ranks, at once and into one folder. So nothing in a rank's files
//! but the waits depends on which other ranks are there, and no file belongs to the job as a whole.

mod table;

use super::{
    rows::{self, Place},
    waits::Waits,
};
use crate::export::{Trace, destination, trace::Process};
use anyhow::{Result, ensure};
use mpilens_analysis::profile::Rank;
use mpilens_format::ClockReading;
use std::{fs, path::Path};
use table::Table;

const TABLES: [&str; 3] = ["calls", "transfers", "sites"];

pub fn write(trace: &Trace, folder: &Path) -> Result<()> {
    let job = job_mark(trace)?;
    TABLES.iter().try_for_each(|table| refuse_strangers(&folder.join(table), &job))?;
    drop(destination::staged_folder(folder)?);
    let places = rows::places(trace.profile);
    let waits = Waits::find(trace)?;
    trace.each_process_at_once(|process| {
        write_rank(process, (&places, waits.as_ref()), folder, &job)
    })
}

fn write_rank(
    process: &Process,
    (places, waits): (&[Place], Option<&Waits>),
    folder: &Path,
    job: &str,
) -> Result<()> {
    let name = format!("rank-{}.parquet", process.rank.rank());
    let [calls, transfers, sites] = TABLES.map(|table| folder.join(table).join(&name));
    let mut calls = Table::create::<rows::CallRow>(calls, job)?;
    let mut transfers = Table::create::<rows::TransferRow>(transfers, job)?;
    let mut sites = Table::create::<rows::SiteRow>(sites, job)?;
    let nanoseconds = |ticks| wall_clock(process.rank, ticks);
    rows::each_call(process, (places, waits), nanoseconds, |call, moved| {
        for transfer in moved {
            transfers.push(&transfer)?;
        }
        calls.push(call)
    })?;
    rows::sites(process, places).try_for_each(|site| sites.push(&site))?;
    [calls, transfers, sites].into_iter().try_for_each(Table::finish)
}

/// Nanoseconds since 1970 by the rank's own host, since aligned clocks depend on all ranks.
fn wall_clock(rank: &Rank, ticks: u64) -> i64 {
    let ClockReading { ticks: first, wall_ns, .. } = rank.header.started;
    let since = ticks.wrapping_sub(first) as i64 as f64 * rank.seconds_per_tick * 1e9;
    (wall_ns as i64).saturating_add(since as i64)
}

/// Tells one job's files from another's, and redacted ones from the rest.
fn job_mark(trace: &Trace) -> Result<String> {
    let header = mpilens_format::read_header(&trace.profile.ranks[0].path)?;
    let facts = (header.job, header.world_size, trace.profile.redacted);
    // Too short to confirm a guess at the name of a redacted job.
    Ok(format!("{:04x}", rows::hash(serde_json::to_vec(&facts)?) as u16))
}

/// A query reads every file in a table's folder, so one from elsewhere would spoil its answer.
fn refuse_strangers(folder: &Path, job: &str) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "parquet") {
            let found = table::job_of(&path).ok_or_else(|| destination::in_the_way(&path))?;
            ensure!(
                found == job,
                "{} is from another job, or differs in --redact: choose another folder",
                path.display()
            );
        }
    }
    Ok(())
}
