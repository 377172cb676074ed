//! An OTF2 archive, for Vampir and Scalasca.
//!
//! Events are written thread by thread, and what they refer to is numbered as it is met and
//! defined at the end. What OTF2 cannot express, such as a message to another job, shows as a
//! call without a transfer.

mod communicators;
mod definitions;
mod events;
mod library;
mod regions;

use super::{Trace, destination, nesting};
use anyhow::Result;
use definitions::{Contents, location};
use events::Translator;
use library::{Archive, Otf2};
use std::{collections::btree_map::Entry, fs, io, path::Path};

/// The name that Score-P gives its archives, and that Scalasca looks for.
const NAME: &str = "traces";
const CREATOR: &str = "mpilens";

/// OTF2's reference to nothing, and its number for the paradigm MPI.
const UNDEFINED: u32 = u32::MAX;
const MPI: u8 = 4;

pub fn write(trace: &Trace, folder: &Path) -> Result<()> {
    let otf2 = Otf2::load()?;
    refuse_strangers(folder)?;
    let staged = destination::staged_folder(folder)?;
    let archive = Archive::create(&otf2, staged.path(), NAME, trace.profile.job.world_size)?;
    let contents = write_events(trace, &archive)?;
    archive.finish(|writer| contents.define(trace, writer))?;

    let [events, ..] = parts();
    match fs::remove_dir_all(folder.join(events)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
        _ => {}
    }
    for part in parts() {
        fs::rename(staged.path().join(&part), folder.join(&part))?;
    }
    Ok(())
}

/// The folder of events, the definitions, and the anchor file that readers open.
fn parts() -> [String; 3] {
    ["", ".def", ".otf2"].map(|ending| format!("{NAME}{ending}"))
}

fn write_events(trace: &Trace, archive: &Archive) -> Result<Contents> {
    let (clocks, mut contents) = (trace.clocks(), Contents::default());
    trace.each_process(|process| {
        let clock = clocks.of(process.position);
        let Contents { regions, communicators, events, last_ns } = &mut contents;
        let mut translator = Translator::new(process, communicators);
        for (number, thread) in nesting::threads(process)? {
            let rank = process.rank.rank();
            let count = archive.location(location(rank, number), |writer| {
                thread.walk(process, |edge, ticks, span| {
                    let time = clock.nanoseconds(ticks) as u64;
                    *last_ns = time.max(*last_ns);
                    let regions = regions.ids(trace.profile, span.activity);
                    // A recording window may hold only one end of a message or request, which
                    // readers cannot pair.
                    let is_unbroken =
                        process.rank.records_end.is_none_or(|it| span.end <= it.ticks);
                    let transfers = if is_unbroken { &span.transfers[..] } else { &[] };
                    translator.write(writer, edge, time, regions, transfers)
                })
            })?;
            events.insert((rank, number), count);
        }
        Ok(())
    })?;
    // Communicators are made of the first threads of ranks, missing ones included.
    for rank in 0..trace.profile.job.world_size {
        if let Entry::Vacant(absent) = contents.events.entry((rank, 0)) {
            absent.insert(archive.location(location(rank, 0), |_| Ok(()))?);
        }
    }
    Ok(contents)
}

/// An archive that mpilens did not make may be someone's only copy of a measurement.
fn refuse_strangers(folder: &Path) -> Result<()> {
    let parts = parts().map(|part| folder.join(part));
    let [events, _, anchor] = &parts;
    let Some(present) = parts.iter().rfind(|part| part.symlink_metadata().is_ok()) else {
        return Ok(());
    };
    let head = destination::first_bytes(anchor, 4096).unwrap_or_default();
    if !head.split(|&byte| byte == 0).any(|text| text.starts_with(CREATOR.as_bytes())) {
        return Err(destination::in_the_way(present));
    }
    for entry in fs::read_dir(events).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_none_or(|ending| ending != "evt" && ending != "def") {
            return Err(destination::in_the_way(&path));
        }
    }
    Ok(())
}
