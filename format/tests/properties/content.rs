//! Random contents of a run file, and the file that holds them.

use mpilens_bindings::symbol::Binding;
use mpilens_format::{
    Definition, Frame, Header, OpenError, RunFile, RunWriter, Site, SiteTotals, Totals,
    calls::{BlockEncoder, Call, Kind, Peer, Record, Stage, Terms, Transfer, Trip, Wildcards},
    limits,
};
use proptest::{collection::vec, option, prelude::*, sample::select};
use std::{fs, ops::Range};
use tempfile::NamedTempFile;

/// A [`Record`] that owns its transfers.
#[derive(Clone, Debug, PartialEq)]
pub enum Owned {
    Call { site: u32, time: Range<u64>, polls: Option<(u64, u64)>, transfers: Vec<Transfer> },
    Trip(Trip),
}

impl From<Record<'_>> for Owned {
    fn from(record: Record) -> Self {
        match record {
            Record::Trip(trip) => Self::Trip(trip),
            Record::Call(Call { site, start, end, polls, transfers }) => {
                Self::Call { site, time: start..end, polls, transfers: transfers.to_vec() }
            }
        }
    }
}

pub fn encode(thread: u32, records: &[Owned]) -> Vec<u8> {
    let mut block = BlockEncoder::new(thread);
    for record in records {
        block.push(match *record {
            Owned::Trip(trip) => Record::Trip(trip),
            Owned::Call { site, ref time, polls, ref transfers } => {
                Record::Call(Call { site, start: time.start, end: time.end, polls, transfers })
            }
        });
    }
    block.bytes().to_vec()
}

/// Small numbers take the short encodings and repeat templates. Large ones reach the limits.
fn number() -> impl Strategy<Value = u64> {
    prop_oneof![0..3u64, 0..300u64, 0..70_000u64, any::<u64>(), Just(u64::MAX)]
}

fn below(limit: u32) -> impl Strategy<Value = u32> {
    prop_oneof![4 => 0..3u32, 1 => 0..limit, 1 => Just(limit - 1)]
}

fn time() -> impl Strategy<Value = Range<u64>> {
    (number(), number()).prop_map(|(start, length)| start..start.saturating_add(length))
}

prop_compose! {
    fn transfer()(
        site in below(limits::DEFINITIONS),
        kind in select(vec![
            Kind::Send, Kind::Receive, Kind::Probe, Kind::Collective, Kind::Neighbourhood,
            Kind::OneSided, Kind::File,
        ]),
        stage in select(vec![Stage::Whole, Stage::Posted, Stage::Completed, Stage::Cancelled]),
        communicator in option::of(any::<u32>()),
        peer in prop_oneof![
            select(vec![Peer::None, Peer::Null, Peer::Any, Peer::Outside]),
            below(limits::RANKS).prop_map(Peer::Rank),
        ],
        tag in any::<i32>(),
        (sent, received, request, ordinal) in (number(), number(), number(), number()),
        (capacity, shares, target_start, target_bytes) in (number(), number(), number(), number()),
        (sent_type, received_type, operator) in (below(1 << 12), below(1 << 12), 0..16u32),
    ) -> Transfer {
        let request = if stage == Stage::Whole { 0 } else { request };
        let ordinal = if kind.is_collective() { ordinal } else { 0 };
        let is_one_sided = kind == Kind::OneSided;
        let terms = Terms {
            capacity: if kind == Kind::Receive { capacity } else { 0 },
            sent_type: if matches!(kind, Kind::Receive | Kind::Probe) { 0 } else { sent_type },
            received_type: if kind == Kind::Send { 0 } else { received_type },
            operator: if kind.is_collective() || is_one_sided { operator } else { 0 },
            wildcards: match (kind, stage) {
                (Kind::Receive | Kind::Probe, Stage::Whole) => Wildcards::of(operator > 7, tag),
                _ => Wildcards::default(),
            },
            shares: if kind == Kind::Collective { shares } else { 0 },
            target_start: if is_one_sided { target_start } else { 0 },
            target_bytes: if is_one_sided { target_bytes } else { 0 },
 target_layout: if is_one_sided { sent_type } else { 0 },
        };
        Transfer { site, kind, stage, communicator, peer, tag, sent, received, request, ordinal, terms }
    }
}

pub fn record() -> impl Strategy<Value = Owned> {
    let id = || below(limits::DEFINITIONS);
    prop_oneof![
        4 => (id(), time(), vec(transfer(), 0..4))
            .prop_map(|(site, time, transfers)| Owned::Call { site, time, polls: None, transfers }),
        1 => (id(), time(), number(), number()).prop_map(|(site, time, count, ticks)| {
            Owned::Call { site, time, polls: Some((count, ticks)), transfers: Vec::new() }
        }),
        1 => (id(), time())
            .prop_map(|(region, time)| Owned::Trip(Trip { region, start: time.start, end: time.end })),
    ]
}

/// What a writer does between two saves of its totals.
#[derive(Clone, Debug)]
pub struct Batch {
    pub thread: u32,
    pub stack: Vec<u64>,
    pub records: Vec<Owned>,
    /// Enough of these make the totals outgrow their slot.
    pub counted_sites: u32,
}

pub fn batches() -> impl Strategy<Value = Vec<Batch>> {
    let parts = (below(limits::THREADS), vec(number(), 1..5), vec(record(), 1..8), 0..900u32);
    let batch = parts.prop_map(|(thread, stack, records, counted_sites)| Batch {
        thread,
        stack,
        records,
        counted_sites,
    });
    vec(batch, 1..5)
}

impl Batch {
    pub fn site(&self) -> Site {
        Site {
            script: Vec::new(),
            routine: "MPI_Send".into(),
            binding: Binding::F08ts,
            large_count: false,
            region: None,
            stack: self.stack.iter().map(|&address| Frame { module: None, address }).collect(),
        }
    }

    pub fn totals(&self) -> Totals {
        let counted = |site| SiteTotals { site, calls: 1, ..SiteTotals::default() };
        Totals { sites: (0..self.counted_sites).map(counted).collect(), ..Totals::default() }
    }
}

pub fn header() -> Header {
    Header { rank: 2, world_size: 3, host: "node".into(), ..Header::default() }
}

/// The file's bytes after each batch.
pub fn written(batches: &[Batch]) -> Vec<Vec<u8>> {
    let file = NamedTempFile::new().unwrap();
    let mut writer = RunWriter::create(file.reopen().unwrap(), &header()).unwrap();
    let write = |(id, batch): (u32, &Batch)| {
        writer.add_definitions(&[Definition::Site(id, batch.site())]).unwrap();
        writer.add_calls(&[], &encode(batch.thread, &batch.records)).unwrap();
        writer.save_totals(&mut batch.totals()).unwrap();
        fs::read(file.path()).unwrap()
    };
    (0..).zip(batches).map(write).collect()
}

#[derive(Debug)]
pub struct Read {
    pub run: RunFile,
    pub records: Vec<(u32, Owned)>,
    /// Whether the reader noticed any corruption.
    pub is_flagged: bool,
}

pub fn read(bytes: &[u8]) -> Result<Read, OpenError> {
    let file = NamedTempFile::new()?;
    fs::write(file.path(), bytes)?;
    let run = RunFile::open(file.path())?;
    let mut records = Vec::new();
    let lost = run.read_records(|thread, record| records.push((thread, record.into())))?;
    let is_flagged =
        !lost.is_empty() || run.is_damaged() || run.ends_early || run.missing_bytes > 0;
    Ok(Read { run, records, is_flagged })
}

pub fn records_of<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Vec<(u32, Owned)> {
    let of = |batch: &'a Batch| batch.records.iter().map(|record| (batch.thread, record.clone()));
    batches.into_iter().flat_map(of).collect()
}
