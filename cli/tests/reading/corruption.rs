//! Corruption of one rank's file loses only the corrupt part, and is reported.

use crate::support::*;
use mpilens_format::RunFile;
use serde_json::{Value, json};
use std::{fs, ops::Range};

/// The report after `harm` has corrupted rank 1's file. It gets the bytes and the call block's
/// range.
fn report_after(harm: impl FnOnce(&mut Vec<u8>, Range<usize>)) -> Value {
    let scratch = Scratch::with(stencil());
    let path = scratch.path("mpilens-out/1.mpilens");
    let calls = RunFile::open(&path).unwrap().call_blocks[0].extent();
    let mut bytes = fs::read(&path).unwrap();
    harm(&mut bytes, calls.start as usize..calls.end as usize);
    fs::write(&path, bytes).unwrap();
    for words in ["report", "dump"] {
        let Output { stdout, stderr, .. } = scratch.mpilens(words).exits(0);
        assert!((stdout + &stderr).contains("warning: rank 1: "), "{words}");
    }
    scratch.json("report")
}

#[test]
fn a_damaged_header_costs_that_rank() {
    let report = report_after(|bytes, _| bytes[40] ^= 1);
    assert_eq!(column(&report["ranks"], "rank"), json!([0, 2, 3]));
    assert_eq!(warned(&report, "missing-ranks"), Some("1"));
    assert_eq!(warned(&report, "unreadable-file"), Some(""));
}

#[test]
fn damaged_calls_leave_the_totals_exact() {
    let report = report_after(|bytes, calls| bytes[calls.end - 1] ^= 1);
    assert_eq!(warned(&report, "damaged-file"), Some("1"));
    assert_eq!(function(&report, "MPI_Isend")["calls"], 80);
}

#[test]
fn lost_totals_are_counted_again_from_the_records() {
    let whole = Scratch::with(stencil()).json("report");
    let report = report_after(|bytes, calls| bytes.truncate(calls.end + 7));
    assert_eq!([warned(&report, "totals-lost"), warned(&report, "cut-file")], [Some("1"); 2]);
    for field in ["calls", "bytes_sent", "bytes_received", "complete"] {
        assert_eq!(column(&report["ranks"], field), column(&whole["ranks"], field));
    }
    assert_eq!(column(&report["regions"], "trips"), json!([40, 40]));
    assert_eq!((&report["peers"], &report["sizes"]), (&whole["peers"], &whole["sizes"]));
}

#[test]
fn lost_definitions_leave_the_other_ranks() {
    let report = report_after(|bytes, calls| bytes[calls.start - 1] ^= 1);
    assert_eq!(warned(&report, "damaged-file"), Some("1"));
    assert_eq!(function(&report, "MPI_Isend")["calls"], 60);
}
