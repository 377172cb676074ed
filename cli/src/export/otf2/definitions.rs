//! The archive's global definitions. Each comes after those that it refers to.

use super::{MPI, UNDEFINED, communicators::Communicators, library::Definitions, regions::Regions};
use crate::{export::Trace, terminal::printable};
use anyhow::Result;
use mpilens_analysis::profile::Profile;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What the events used.
#[derive(Default)]
pub struct Contents {
    pub regions: Regions,
    pub communicators: Communicators,
    /// How many events each rank and thread has.
    pub events: BTreeMap<(u32, u32), u64>,
    pub last_ns: u64,
}

/// A first thread has the number of its rank, as in Score-P's archives.
pub fn location(rank: u32, thread: u32) -> u64 {
    u64::from(thread) << 32 | u64::from(rank)
}

/// Defines each string when it is first asked for.
pub struct Strings<'a> {
    writer: &'a Definitions<'a>,
    known: FxHashMap<String, u32>,
}

impl Strings<'_> {
    pub fn id(&mut self, text: &str) -> Result<u32> {
        if let Some(&id) = self.known.get(text) {
            return Ok(id);
        }
        let id = self.known.len() as u32;
        self.writer.string(id, &printable(text))?;
        self.known.insert(text.to_owned(), id);
        Ok(id)
    }
}

impl Contents {
    pub fn define(&self, trace: &Trace, writer: &Definitions) -> Result<()> {
        const OF_PROCESSES: u8 = 0;
        let (profile, strings) =
            (trace.profile, &mut Strings { writer, known: Default::default() });
        writer.clock(1_000_000_000, 0, self.last_ns + 1, profile.job.launched_ns)?;
        writer.paradigm(MPI, strings.id("MPI")?, OF_PROCESSES)?;
        self.define_system(profile, writer, strings)?;
        self.regions.define(writer, strings)?;
        self.communicators.define(profile.job.world_size, writer, strings)
    }

    fn define_system(
        &self,
        profile: &Profile,
        writer: &Definitions,
        strings: &mut Strings,
    ) -> Result<()> {
        const MACHINE: u32 = 0;
        const PROCESS: u8 = 1;
        const CPU_THREAD: u8 = 1;
        writer.node(MACHINE, strings.id("job")?, strings.id("machine")?, UNDEFINED)?;
        let mut nodes = FxHashMap::default();
        for rank in 0..profile.job.world_size {
            let host = profile.rank(rank).map_or("unknown", |rank| &rank.header.host);
            let next = nodes.len() as u32 + 1;
            let node = *nodes.entry(host).or_insert(next);
            if node == next {
                writer.node(node, strings.id(host)?, strings.id("node")?, MACHINE)?;
            }
            writer.process(
                rank,
                strings.id(&format!("MPI Rank {rank}"))?,
                PROCESS,
                node,
                UNDEFINED,
            )?;
        }
        for (&(rank, thread), &events) in &self.events {
            let name = strings.id(&format!("Thread {thread}"))?;
            writer.location(location(rank, thread), name, CPU_THREAD, events, rank)?;
        }
        Ok(())
    }
}
