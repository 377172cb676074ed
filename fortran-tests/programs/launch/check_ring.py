#!/usr/bin/env python3
"""Holds the JSON report on standard input against what two ranks of ring.c do."""

import json
import sys

RANKS, LAPS, MESSAGE_BYTES = 2, 5, 80

report = json.load(sys.stdin)
(site,) = (s for s in report["sites"] if s["function"] == "MPI_Sendrecv_replace")
found = {
    "complete": [rank["complete"] for rank in report["ranks"]],
    "calls": site["calls"],
    "bytes": (site["bytes_sent"], site["bytes_received"]),
    "stack": [frame["procedure"] for frame in site["stack"][:3]],
}
expected = {
    "complete": [True] * RANKS,
    "calls": RANKS * LAPS,
    "bytes": (RANKS * LAPS * MESSAGE_BYTES,) * 2,
    "stack": ["shift", "go_round", "main"],
}
if found != expected:
    sys.exit(f"found {found}\nexpected {expected}")
print(f"as expected: {found}")
