"""Reads a trace with Perfetto's own schema, checks its structure, and prints it as JSON."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema  # type: ignore


def read(path: Path) -> Any:
    trace = schema.Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field is not in the schema"
    return trace


def summarize(trace: Any) -> dict[str, Any]:
    names: dict[int, str] = {}
    labels: dict[int, str] = {}
    processes: dict[int, str] = {}
    tracks: dict[int, str] = {}
    files: set[str] = set()
    events = []
    for packet in trace.packet:
        names |= {entry.iid: entry.name for entry in packet.interned_data.event_names}
        labels |= {entry.iid: entry.name for entry in packet.interned_data.debug_annotation_names}
        files |= {entry.file_name for entry in packet.interned_data.source_locations}
        track = packet.track_descriptor
        if track.HasField("process"):
            processes[track.process.pid] = track.process.process_name
        if track.HasField("thread"):
            tracks[track.uuid] = f"{processes[track.thread.pid]}, {track.thread.thread_name}"
        if packet.HasField("track_event"):
            events.append((packet.timestamp, packet.track_event))

    stacks: dict[int, list[str]] = defaultdict(list)
    slices: Counter[str] = Counter()
    flying: dict[int, str] = {}
    arrows = []
    for _, event in sorted(events, key=lambda timed: timed[0]):
        stack, where = stacks[event.track_uuid], tracks[event.track_uuid].split()[1]
        if event.type == event.TYPE_SLICE_BEGIN:
            stack.append(names[event.name_iid])
            slices["/".join(stack)] += 1
        elif event.type == event.TYPE_SLICE_END:
            stack.pop()
        for flow in event.flow_ids:
            flying[flow] = f"{where} {stack[-1]}"
        for flow in event.terminating_flow_ids:
            notes = {labels[note.name_iid]: note.int_value for note in event.debug_annotations}
            arrows.append(f"{flying.pop(flow)} -> {where} {stack[-1]}: {notes['bytes']}")
    assert not flying, "an arrow has no head"
    assert not any(stacks.values()), "a slice has no end"
    return {
        "tracks": sorted(tracks.values()),
        "files": sorted(files),
        "slices": slices,
        "arrows": sorted(arrows),
    }


print(json.dumps(summarize(read(Path(sys.argv[1])))))
