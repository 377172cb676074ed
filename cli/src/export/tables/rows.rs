//! The rows of the tables of calls, transfers and sites.

use super::{Cell, Row, waits::Waits};
use crate::{
    export::trace::Process,
    report::json::{Movement, Origin, TransferEntry},
};
use anyhow::Result;
use mpilens_analysis::{
    matching::MessageNumbers,
    profile::{Figures, Profile, Site, SiteIndex},
};
use mpilens_format::calls::{Call, Record};
use std::{collections::BTreeMap, sync::LazyLock};

/// What the rows say of one site.
#[derive(Default)]
pub struct Place<'a> {
    id: String,
    function: &'a str,
    binding: &'static str,
    file: Option<&'a str>,
    line: Option<u32>,
    procedure: Option<&'a str>,
    binary: Option<&'a str>,
    offset: Option<u64>,
    stack: String,
}

static NOWHERE: LazyLock<Place> = LazyLock::new(Place::default);

impl Default for &Place<'_> {
    fn default() -> Self {
        &NOWHERE
    }
}

/// By [`SiteIndex`].
pub fn places(profile: &Profile) -> Vec<Place<'_>> {
    let places = profile.sites.iter().map(|site| Place {
        id: format!("site-{:016x}", identity(profile, site)),
        function: &site.function,
        binding: site.binding.name(),
        file: site.call_frame().file.as_deref(),
        line: site.call_frame().line,
        procedure: site.call_frame().procedure.as_deref(),
        binary: site.call_frame().binary.as_deref(),
        offset: site.call_frame().binary.as_ref().map(|_| site.call_frame().offset),
        stack: site.stack.iter().map(|frame| frame.place()).collect::<Vec<_>>().join(" < "),
    });
    places.collect()
}

/// A site ID that is the same on every host, whichever ranks it has. Names are not hashed, since
/// they could then be guessed from a redacted export.
fn identity(profile: &Profile, site: &Site) -> u64 {
    let mut bytes = format!("{} {}", site.function, site.binding.name()).into_bytes();
    for &(module, address) in &site.addresses {
        match module.map(|module| &profile.modules[module]) {
            Some(module) if module.build_id.is_empty() => {
                bytes.extend(module.file_bytes.to_le_bytes())
            }
            Some(module) => bytes.extend(&module.build_id),
            None => {}
        }
        bytes.extend(address.to_le_bytes());
    }
    bytes.extend(site.script_lines().flat_map(u32::to_le_bytes));
    hash(bytes)
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
pub fn hash(bytes: Vec<u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

#[derive(Default)]
pub struct CallRow<'a> {
    rank: u32,
    thread: u32,
    /// Counts the rank's rows from 0.
    call: u64,
    host: &'a str,
    place: &'a Place<'a>,
    region: Option<&'a str>,
    start_ns: i64,
    end_ns: i64,
    seconds: f64,
    count: u64,
    moved: Moved,
    waits: Option<[f64; 3]>,
}

#[derive(Default)]
pub struct TransferRow<'a> {
    rank: u32,
    call: u64,
    /// The site that posted it.
    place: &'a Place<'a>,
    kind: &'static str,
    stage: &'static str,
    request: Option<u64>,
    moved: Moved,
    /// A message's number in its channel, and a collective's on its communicator.
    message: Option<u32>,
    ordinal: Option<u64>,
}

/// The exact totals of one rank at one site.
#[derive(Default)]
pub struct SiteRow<'a> {
    rank: u32,
    place: &'a Place<'a>,
    figures: Figures,
}

#[derive(Default)]
struct Moved {
    communicator: Option<String>,
    movement: Movement,
}

impl From<Movement> for Moved {
    fn from(movement: Movement) -> Self {
        Self { communicator: movement.communicator.map(|name| name.to_string()), movement }
    }
}

/// Gives each call's row with those of its transfers. `nanoseconds` tells the time of a tick.
pub fn each_call(
    process: &Process,
    (places, waits): (&[Place], Option<&Waits>),
    nanoseconds: impl Fn(u64) -> i64,
    mut visit: impl FnMut(&CallRow, &mut dyn Iterator<Item = TransferRow>) -> Result<()>,
) -> Result<()> {
    let (rank, mut number) = (process.rank, 0);
    let mut numbers = MessageNumbers::of(rank, &rank.open()?);
    let mut waits = waits.map(|it| it.of(process)).transpose()?;
    let mut add = |thread, call: Call| {
        let messages = Vec::from_iter(call.transfers.iter().map(|it| numbers.next(thread, it)));
        let is_unbroken = rank.records_end.is_none_or(|it| call.end <= it.ticks);
        let waited = waits.as_mut().filter(|_| is_unbroken).map(|all| {
            let start = process.trace.clocks().of(process.position).nanoseconds(call.start);
            all.remove(&(thread, start)).unwrap_or_default()
        });
        let Some(share) = rank.sites.get(call.site) else { return Ok(()) };
        let (origins, entries) = transfers(process, &call);
        let row = CallRow {
            rank: rank.rank(),
            thread,
            call: number,
            host: &rank.header.host,
            place: &places[share.site],
            region: share.region.map(|region| &*process.trace.regions[region]),
            start_ns: nanoseconds(call.start),
            end_ns: nanoseconds(call.end),
            waits: waited,
            seconds: (rank.seconds(call.ticks()) * 1e9).round() / 1e9,
            count: call.count(),
            moved: Movement::of(&entries).into(),
        };
        number += 1;
        let mut transfers = origins.iter().zip(&entries).map(|(&(site, at), entry)| TransferRow {
            message: messages[at],
            ordinal: call.transfers[at].kind.is_collective().then_some(call.transfers[at].ordinal),
            rank: row.rank,
            call: row.call,
            place: &places[site],
            kind: entry.kind,
            stage: entry.stage,
            request: entry.request,
            moved: entry.movement.into(),
        });
        visit(&row, &mut transfers)
    };
    process.read(
        |thread, record| if let Record::Call(call) = record { add(thread, call) } else { Ok(()) },
    )?;
    rank.unreturned_records().try_for_each(|(thread, call)| add(thread, call))
}

/// A call's transfers, each with the site that posted it and its index in the call.
fn transfers<'a>(
    process: &Process<'a>,
    call: &Call,
) -> (Vec<(SiteIndex, usize)>, Vec<TransferEntry<'a>>) {
    let communicators = &process.run.definitions.communicators;
    let known = call.transfers.iter().enumerate().filter_map(|(at, transfer)| {
        let site = process.rank.sites.get(transfer.site)?.site;
        let communicator = transfer.communicator.and_then(|id| communicators.get(&id));
        let origin = Origin::new(process.trace.profile, site);
        Some(((site, at), TransferEntry::new(origin, communicator.map(Into::into), transfer)))
    });
    known.unzip()
}

pub fn sites<'a>(process: &Process, places: &'a [Place]) -> impl Iterator<Item = SiteRow<'a>> {
    let mut totals = BTreeMap::<SiteIndex, Figures>::new();
    for share in process.rank.sites.values() {
        *totals.entry(share.site).or_default() += share.figures;
    }
    let rank = process.rank.rank();
    totals.into_iter().map(move |(site, figures)| SiteRow { rank, place: &places[site], figures })
}

impl Place<'_> {
    /// What is known of code without lines.
    fn address_cells(&self) -> [(&'static str, Cell<'_>); 2] {
        [("binary", Cell::Text(self.binary)), ("offset", Cell::integer_if(self.offset))]
    }

    fn cells(&self) -> [(&'static str, Cell<'_>); 6] {
        [
            ("site", Cell::text(&self.id)),
            ("function", Cell::text(self.function)),
            ("binding", Cell::text(self.binding)),
            ("file", Cell::Text(self.file)),
            ("line", Cell::integer_if(self.line)),
            ("procedure", Cell::Text(self.procedure)),
        ]
    }
}

impl Moved {
    fn cells(&self) -> [(&'static str, Cell<'_>); 5] {
        [
            ("communicator", Cell::Text(self.communicator.as_deref())),
            ("peer", Cell::integer_if(self.movement.peer)),
            ("tag", Cell::integer_if(self.movement.tag)),
            ("bytes_sent", Cell::integer(self.movement.bytes_sent)),
            ("bytes_received", Cell::integer(self.movement.bytes_received)),
        ]
    }
}

impl Row for CallRow<'_> {
    fn cells(&self) -> impl IntoIterator<Item = (&'static str, Cell<'_>)> {
        let who = [
            ("rank", Cell::integer(self.rank)),
            ("thread", Cell::integer(self.thread)),
            ("call", Cell::integer(self.call)),
            ("host", Cell::text(self.host)),
        ];
        let when = [
            ("region", Cell::Text(self.region)),
            ("start_ns", Cell::integer(self.start_ns)),
            ("seconds", Cell::Real(Some(self.seconds))),
            ("count", Cell::integer(self.count)),
        ];
        let names = ["late_sender_seconds", "late_receiver_seconds", "late_arrival_seconds"];
        let waits =
            (0..).zip(names).map(|(at, name)| (name, Cell::Real(self.waits.map(|it| it[at]))));
        let rest =
            self.place.address_cells().into_iter().chain([("end_ns", Cell::integer(self.end_ns))]);
        who.into_iter()
            .chain(self.place.cells())
            .chain(when)
            .chain(self.moved.cells())
            .chain(rest)
            .chain(waits)
    }
}

impl Row for TransferRow<'_> {
    fn cells(&self) -> impl IntoIterator<Item = (&'static str, Cell<'_>)> {
        let own = [
            ("rank", Cell::integer(self.rank)),
            ("call", Cell::integer(self.call)),
            ("site", Cell::text(&self.place.id)),
            ("kind", Cell::text(self.kind)),
            ("stage", Cell::text(self.stage)),
            ("request", Cell::integer_if(self.request)),
        ];
        let keys = [
            ("message", Cell::integer_if(self.message)),
            ("ordinal", Cell::integer_if(self.ordinal)),
        ];
        own.into_iter().chain(self.moved.cells()).chain(keys)
    }
}

impl Row for SiteRow<'_> {
    fn cells(&self) -> impl IntoIterator<Item = (&'static str, Cell<'_>)> {
        let totals = [
            ("stack", Cell::text(&self.place.stack)),
            ("calls", Cell::integer(self.figures.calls)),
            ("seconds", Cell::Real(Some(self.figures.seconds))),
            ("bytes_sent", Cell::integer(self.figures.bytes_sent)),
            ("bytes_received", Cell::integer(self.figures.bytes_received)),
        ];
        [("rank", Cell::integer(self.rank))]
            .into_iter()
            .chain(self.place.cells())
            .chain(totals)
            .chain(self.place.address_cells())
    }
}
