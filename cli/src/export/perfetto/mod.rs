//! A Perfetto trace: a process for each rank, a track for each thread, and an arrow for each
//! message. Perfetto sorts packets itself, so the ranks follow each other, and the arrows come last.

mod schema;

use super::{
    Trace, destination,
    nesting::{self, Activity, Edge, Span},
    trace::Process,
};
use anyhow::Result;
use mpilens_analysis::matching::{self, Message};
use mpilens_format::calls::{Stage, Transfer};
use prost::Message as _;
use rustc_hash::FxHashMap;
use schema::*;
use std::{io::Write, path::Path};

/// The names that every trace has. Each one's number is its position, counted from 1.
const FIXED_NAMES: [&str; 8] =
    ["send", "receive", "calls", "bytes_sent", "bytes_received", "bytes", "peer", "tag"];

fn fixed(name: &str) -> u64 {
    FIXED_NAMES.iter().position(|&known| known == name).expect("a fixed name") as u64 + 1
}

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let opening = opening();
    destination::write_file(path, &opening, |out| {
        out.write_all(&opening)?;
        let clocks = trace.clocks();
        let mut writer = Writer { trace, out, names: FxHashMap::default(), threads: 0, arrows: 0 };
        trace.each_process(|process| writer.process(process))?;
        let mut written = Ok(());
        matching::messages(trace.profile, clocks, trace.progress, |message| {
            if written.is_ok() {
                written = writer.arrow(message);
            }
        });
        written
    })
}

fn opening() -> Vec<u8> {
    let names = || FIXED_NAMES.map(|name| InternedName { iid: fixed(name), name: name.into() });
    let interned = InternedData {
        event_names: names().into(),
        debug_annotation_names: names().into(),
        source_locations: Vec::new(),
    };
    let packet = Packet { interned_data: Some(interned), ..Packet::default() };
    encode(packet, INCREMENTAL_STATE_CLEARED)
}

fn encode(packet: Packet, sequence_flags: u32) -> Vec<u8> {
    let packet = Packet { trusted_packet_sequence_id: 1, sequence_flags, ..packet };
    schema::Trace { packet }.encode_to_vec()
}

/// A rank's own track has no thread.
fn track(rank: u32, thread: Option<u32>) -> u64 {
    (u64::from(rank) + 1) << 32 | thread.map_or(0, |thread| u64::from(thread) + 1)
}

fn annotation((name, value): (&str, i128)) -> DebugAnnotation {
    DebugAnnotation { name_iid: fixed(name), int_value: value as i64 }
}

struct Writer<'a> {
    trace: &'a Trace<'a>,
    out: &'a mut dyn Write,
    /// The number of each activity's name, and of its source location.
    names: FxHashMap<Activity, u64>,
    threads: u32,
    arrows: u64,
}

impl Writer<'_> {
    fn process(&mut self, process: &Process) -> Result<()> {
        let rank = process.rank.rank();
        // Perfetto treats process 0 as the kernel.
        let pid = rank + 1;
        let process_name = format!("rank {rank} on {}", process.rank.header.host);
        let described = Some(ProcessDescriptor { pid, process_name });
        self.describe(TrackDescriptor {
            uuid: track(rank, None),
            process: described,
            thread: None,
        })?;

        let clock = self.trace.clocks().of(process.position);
        for (number, thread) in nesting::threads(process)? {
            // Thread IDs differ across processes too.
            self.threads += 1;
            let tid =
                if number == 0 { pid } else { self.trace.profile.job.world_size + self.threads };
            let uuid = track(rank, Some(number));
            let described = ThreadDescriptor { pid, tid, thread_name: format!("thread {number}") };
            self.describe(TrackDescriptor { uuid, process: None, thread: Some(described) })?;
            thread.walk(process, |edge, ticks, span| {
                let event = match edge {
                    Edge::Enter => self.beginning(span)?,
                    Edge::Leave => TrackEvent { r#type: SLICE_END, ..TrackEvent::default() },
                };
                self.event(clock.nanoseconds(ticks), TrackEvent { track_uuid: uuid, ..event })
            })?;
        }
        Ok(())
    }

    fn beginning(&mut self, span: &Span) -> Result<TrackEvent> {
        let name_iid = self.name(span.activity)?;
        let sum = |of: fn(&Transfer) -> u64| {
            let sign =
                |transfer: &Transfer| if transfer.stage == Stage::Cancelled { -1 } else { 1 };
            span.transfers.iter().map(|transfer| sign(transfer) * i128::from(of(transfer))).sum()
        };
        let is_polling = matches!(span.activity, Activity::Polling(_));
        let figures = [
            ("calls", if is_polling { span.calls.into() } else { 0 }),
            ("bytes_sent", sum(|transfer| transfer.sent)),
            ("bytes_received", sum(|transfer| transfer.received)),
        ];
        Ok(TrackEvent {
            r#type: SLICE_BEGIN,
            name_iid,
            source_location_iid: span.activity.site().map_or(0, |_| name_iid),
            debug_annotations: figures.into_iter().filter(|it| it.1 != 0).map(annotation).collect(),
            ..TrackEvent::default()
        })
    }

    /// Defines the name when it is first used.
    fn name(&mut self, activity: Activity) -> Result<u64> {
        if let Some(&iid) = self.names.get(&activity) {
            return Ok(iid);
        }
        let iid = (FIXED_NAMES.len() + self.names.len() + 1) as u64;
        self.names.insert(activity, iid);
        let frame = activity.site().map(|site| self.trace.profile.sites[site].user_frame());
        let location = frame.map(|frame| SourceLocation {
            iid,
            file_name: frame.file.clone().unwrap_or_else(|| frame.place()),
            function_name: frame.procedure.clone(),
            line_number: frame.line,
        });
        let interned = InternedData {
            event_names: vec![InternedName { iid, name: activity.name(self.trace.profile) }],
            debug_annotation_names: Vec::new(),
            source_locations: location.into_iter().collect(),
        };
        self.send(Packet { interned_data: Some(interned), ..Packet::default() })?;
        Ok(iid)
    }

    /// From just inside the call that posted the send to just inside that which ended the receive.
    fn arrow(&mut self, Message { send, receive, tag, bytes, .. }: &Message) -> Result<()> {
        let is_shown = |rank| self.trace.profile.rank(rank).is_some_and(|rank| rank.selected);
        if !is_shown(send.rank) || !is_shown(receive.rank) {
            return Ok(());
        }
        self.arrows += 1;
        let id = Some(self.arrows);
        let instant = |name, end: &matching::End, peer: u32| TrackEvent {
            r#type: INSTANT,
            name_iid: fixed(name),
            track_uuid: track(end.rank, Some(end.thread)),
            debug_annotations: [
                ("peer", peer.into()),
                ("tag", (*tag).into()),
                ("bytes", (*bytes).into()),
            ]
            .map(annotation)
            .into(),
            ..TrackEvent::default()
        };
        self.event(send.start, TrackEvent { flow_id: id, ..instant("send", send, receive.rank) })?;
        let arrival =
            TrackEvent { terminating_flow_id: id, ..instant("receive", receive, send.rank) };
        self.event((receive.end - 1).max(receive.start).max(send.start), arrival)
    }

    fn describe(&mut self, track: TrackDescriptor) -> Result<()> {
        self.send(Packet { track_descriptor: Some(track), ..Packet::default() })
    }

    fn event(&mut self, nanoseconds: i64, event: TrackEvent) -> Result<()> {
        let timestamp = Some(nanoseconds as u64);
        self.send(Packet { timestamp, track_event: Some(event), ..Packet::default() })
    }

    fn send(&mut self, packet: Packet) -> Result<()> {
        Ok(self.out.write_all(&encode(packet, NEEDS_INCREMENTAL_STATE))?)
    }
}
