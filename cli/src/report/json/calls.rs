//! The JSON of single calls and transfers, for `dump` and for the report's third level.

use mpilens_analysis::{
    profile::{Profile, Site, SiteIndex},
    transfers::{CommunicatorName, TimedTransfer},
};
use mpilens_bindings::symbol::Binding;
use mpilens_format::calls::{Kind, Peer, Stage, Transfer};
use serde::{Serialize, Serializer};

/// One line of `dump`.
#[derive(Serialize)]
pub struct CallLine<'a> {
    pub rank: u32,
    pub thread: u32,
    #[serde(flatten)]
    pub origin: Origin<'a>,
    pub binding: Binding,
    pub region: Option<&'a str>,
    pub start: f64,
    pub end: f64,
    pub seconds: f64,
    /// More than 1 for a run of polls that found nothing.
    pub count: u64,
    #[serde(flatten)]
    pub movement: Movement,
    pub transfers: &'a [TransferEntry<'a>],
}

/// Where a call stands in the program.
#[derive(Serialize)]
pub struct Origin<'a> {
    pub function: &'a str,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub site: SiteIndex,
}

impl<'a> Origin<'a> {
    pub fn new(profile: &'a Profile, site: SiteIndex) -> Self {
        let called: &Site = &profile.sites[site];
        let frame = called.call_frame();
        Self { function: &called.function, file: frame.file.as_deref(), line: frame.line, site }
    }
}

/// What moved, and to whom. The bytes of a cancelled request are negative: they take back those
/// of its posting, so that all lines add up to the totals.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Movement {
    #[serde(serialize_with = "as_text")]
    pub communicator: Option<CommunicatorName>,
    pub peer: Option<u32>,
    pub tag: Option<i32>,
    pub bytes_sent: i128,
    pub bytes_received: i128,
}

impl Movement {
    /// The sum of the bytes, and the other fields where all transfers agree on them.
    pub fn of(transfers: &[TransferEntry]) -> Self {
        let movements = transfers.iter().map(|transfer| transfer.movement);
        let both = |one: Self, other: Self| Self {
            communicator: one.communicator.filter(|_| one.communicator == other.communicator),
            peer: one.peer.filter(|_| one.peer == other.peer),
            tag: one.tag.filter(|_| one.tag == other.tag),
            bytes_sent: one.bytes_sent + other.bytes_sent,
            bytes_received: one.bytes_received + other.bytes_received,
        };
        movements.reduce(both).unwrap_or_default()
    }
}

fn as_text<S: Serializer>(name: &Option<CommunicatorName>, out: S) -> Result<S::Ok, S::Error> {
    match name {
        Some(name) => out.collect_str(name),
        None => out.serialize_none(),
    }
}

#[derive(Serialize)]
pub struct TransferEntry<'a> {
    pub kind: &'static str,
    pub stage: &'static str,
    /// The call that posted it.
    #[serde(flatten)]
    pub origin: Origin<'a>,
    #[serde(flatten)]
    pub movement: Movement,
    /// Why a transfer that has a peer names no rank.
    pub special_peer: Option<&'static str>,
    pub request: Option<u64>,
}

impl<'a> TransferEntry<'a> {
    pub fn new(
        origin: Origin<'a>,
        communicator: Option<CommunicatorName>,
        transfer: &Transfer,
    ) -> Self {
        let sign = if transfer.stage == Stage::Cancelled { -1 } else { 1 };
        Self {
            kind: match transfer.kind {
                Kind::Send => "send",
                Kind::Receive => "receive",
                Kind::Probe => "probe",
                Kind::Collective => "collective",
                Kind::Neighbourhood => "neighbourhood",
                Kind::OneSided => "one-sided",
                Kind::File => "file",
                Kind::Epoch => "epoch",
            },
            stage: match transfer.stage {
                Stage::Whole => "whole",
                Stage::Posted => "posted",
                Stage::Completed => "completed",
                Stage::Cancelled => "cancelled",
            },
            origin,
            movement: Movement {
                communicator,
                peer: transfer.peer.rank(),
                tag: mpilens_analysis::transfers::tag(transfer),
                bytes_sent: sign * i128::from(transfer.sent),
                bytes_received: sign * i128::from(transfer.received),
            },
            special_peer: match transfer.peer {
                Peer::Null => Some("proc-null"),
                Peer::Any => Some("any-source"),
                Peer::Outside => Some("other-job"),
                Peer::None | Peer::Rank(_) => None,
            },
            request: (transfer.stage != Stage::Whole).then_some(transfer.request),
        }
    }
}

#[derive(Serialize)]
pub struct TimedEntry<'a> {
    time: f64,
    rank: u32,
    thread: u32,
    #[serde(flatten)]
    transfer: TransferEntry<'a>,
}

impl<'a> TimedEntry<'a> {
    pub fn new(profile: &'a Profile, timed: TimedTransfer) -> Self {
        let origin = Origin::new(profile, timed.site);
        let transfer = TransferEntry::new(origin, timed.communicator, &timed.transfer);
        Self {
            time: timed.nanoseconds as f64 / 1e9,
            rank: timed.rank,
            thread: timed.thread,
            transfer,
        }
    }
}
