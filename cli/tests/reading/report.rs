//! A stencil rank makes, in each step, two Irecv and two Isend of 4,096 bytes, one Waitall, and
//! one Allreduce of 8 bytes.

use crate::support::*;
use insta::assert_snapshot;
use mpilens_format::{
    calls::{Kind, Peer, Stage, Transfer},
    live::{LatestCall, Phase, ThreadState},
};
use mpilens_synthetic::{Run, Stencil, WORLD, transfer};
use serde_json::{Value, json};

fn dump(scratch: &Scratch, words: &str) -> Vec<Value> {
    scratch.text(words).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn text_of_each_level_and_view() {
    let scratch = Scratch::with(stencil());
    assert_snapshot!("summary", scratch.text("report"));
    assert_snapshot!("every_site", scratch.text("report --level 2"));
    let views = ["site", "function", "variable", "peer", "rank", "region"].map(|view| {
        let page = scratch.text(&format!("report --by {view}"));
        page.split_once("\n\n").unwrap().1.to_owned()
    });
    assert_snapshot!("views", views.join("\n"));
}

#[test]
fn json_and_single_calls_of_a_small_run() {
    let scratch = Scratch::with(Stencil { ranks: 2, steps: 1, ..Stencil::default() }.play());
    assert_snapshot!("transfers", scratch.text("report --level 3"));
    assert_snapshot!("dump", scratch.text("dump --ranks 1"));
    let transfers = &scratch.json("report --level 3")["transfers"];
    let times: Vec<f64> = serde_json::from_value(column(transfers, "time")).unwrap();
    assert!(times.len() == 12 && times.is_sorted(), "{transfers}");
}

#[test]
fn a_large_job_still_fits_one_screen() {
    let mut run =
        Stencil { ranks: 40, steps: 2, slow: Some((7, 0.05)), ..Stencil::default() }.play();
    for number in 0..30 {
        let region = run.region(&format!("{}{number}", "long name ".repeat(20)), None);
        let site = run.site_in(Some(region), ["MPI_Bcast", "MPI_Reduce", "MPI_Gather"][number % 3]);
        run.collective(site, WORLD, 1 << number);
        run.totals(number as u32).warnings.push(format!("trouble {number}"));
    }
    let page = Scratch::with(run).text("report");
    assert!(page.lines().count() <= 40 && page.lines().all(|line| line.len() <= 100), "{page}");
    assert!(page.contains("Left out:") && page.contains("(--by site)"), "{page}");
}

#[test]
fn filters_narrow_every_figure() {
    let scratch = Scratch::with(stencil());
    let report = scratch.json("report --ranks 0,3 --region halo --level 2");
    assert_eq!(column(&report["ranks"], "calls"), json!([50, 50]));
    assert_eq!(function(&report, "MPI_Isend")["bytes_sent"], 2 * 20 * 4096);
    assert_eq!(*function(&report, "MPI_Allreduce"), Value::Null);
    assert_eq!(column(&report["sites"][0]["by_rank"], "rank"), json!([0, 3]));
    assert_eq!(column(&report["regions"], "path"), json!(["step/halo"]));
    assert_eq!(column(&report["peers"], "bytes"), Value::from([40960; 6].to_vec()));
    assert_eq!(report["culprits"][0]["rank"], 2);

    let outer = scratch.json("report --region st*");
    assert_eq!(column(&outer["regions"], "calls"), json!([240, 200]));
    assert_eq!(dump(&scratch, "dump --ranks 1 --region step/halo").len(), 50);
    assert!(scratch.refusal("report --ranks 9").contains("this run has ranks 0-3"));
    assert!(scratch.refusal("report --region none").contains("--by region"));
    assert!(scratch.refusal("report --ranks 3-1").contains("such as 0-3,7"));
}

#[test]
fn the_share_of_time_leaves_out_the_start_and_the_end() {
    let mut run = Run::new(2);
    let barrier = run.site("MPI_Barrier");
    run.compute(1, 1.0);
    run.collective(barrier, WORLD, 0);
    run.compute(0, 3.0);
    run.finalize();
    let report = Scratch::with(run).json("report");
    let near = |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 1e-4;
    assert!(near(&report["ranks"][0]["mpi_share"], 0.25), "{report}");
    assert!(near(&report["ranks"][1]["elapsed_seconds"], 1.0), "{report}");
    assert!(near(&report["job"]["mpi_share"], 0.2), "{report}");
}

#[test]
fn a_hung_rank_names_its_call_and_counts_its_time() {
    let mut run = Run::new(1);
    let site = run.site("MPI_Recv");
    run.compute(0, 1.0);
    let call = LatestCall {
        site,
        phase: Phase::Inside,
        start: run.ticks(0, 1.0),
        communicator: Some(WORLD),
        peer: Peer::Any,
        tag: 0,
        ordinal: 0,
        awaited: Vec::new(),
        awaited_count: 0,
        last_poll: None,
        arguments: None,
    };
    run.totals(0).threads.push(ThreadState { thread: 0, call: Some(call) });
    run.compute(0, 3.0);
    let scratch = Scratch::with(run);
    let rank = &scratch.json("report")["ranks"][0];
    assert_eq!((&rank["complete"], &rank["in_call"]), (&json!(false), &json!("MPI_Recv")));
    let page = scratch.text("report");
    assert!(
        page.contains("rank 0: incomplete, last seen in MPI_Recv") && page.contains("75%"),
        "{page}"
    );
}

#[test]
fn a_dump_adds_up_with_folded_polls_and_a_cancelled_send() {
    let mut run = Run::new(1);
    let [send, test, wait] = ["MPI_Isend", "MPI_Test", "MPI_Wait"].map(|name| run.site(name));
    let posted = Transfer {
        stage: Stage::Posted,
        request: 1,
        ..transfer(send, Kind::Send, Peer::Rank(0), 24)
    };
    run.call(0, send, 0.0, &[posted]);
    run.poll(0, test, 1.0, 5000);
    run.call(0, wait, 0.0, &[Transfer { stage: Stage::Cancelled, ..posted }]);
    let lines = Value::from(dump(&Scratch::with(run), "dump"));
    assert_eq!(column(&lines, "count"), json!([1, 1, 5000, 1]));
    assert_eq!(column(&lines, "bytes_sent"), json!([0, 24, 0, -24]));
}

#[test]
fn waits_are_unknown_where_no_records_were_kept() {
    let mut run = Run::new(2);
    run.ranks().for_each(|rank| run.exhaust_budget(rank));
    let barrier = run.site("MPI_Barrier");
    run.compute(1, 1.0);
    run.collective(barrier, WORLD, 0);
    let report = Scratch::with(run).json("report");
    assert_eq!(warned(&report, "records-ended"), Some("0-1"));
    assert_eq!(function(&report, "MPI_Barrier")["calls"], 2);
    assert_eq!(function(&report, "MPI_Barrier")["wait_seconds"], Value::Null);
}

#[test]
fn names_cannot_act_on_a_terminal() {
    let scratch = Scratch::with(
        Stencil { mark: "\x1b[2J\r\u{202e}\x07".into(), ..Stencil::default() }.play(),
    );
    for words in ["report", "report --level 2", "report --by rank", "diff mpilens-out mpilens-out"]
    {
        let Output { stdout, stderr, .. } = scratch.mpilens(words).exits(0);
        let all = stdout + &stderr;
        assert!(all.contains("[2J") && !all.contains(['\x1b', '\r', '\u{202e}', '\x07']), "{all}");
    }
}

#[test]
fn output_goes_to_the_named_file() {
    let scratch = Scratch::with(stencil());
    assert_eq!(scratch.text("report -o page.txt"), "");
    assert_eq!(std::fs::read_to_string(scratch.path("page.txt")).unwrap(), scratch.text("report"));
    assert!(scratch.refusal("report -o no/page.txt").contains("cannot write no/page.txt"));
    assert!(scratch.refusal("report -o /dev/full").contains("cannot write /dev/full"));
}
