use crate::{MODEL, RUN};
use mpilens_fortran_tests::*;
use serde_json::{Value, json};

fn text(options: &[&str]) -> String {
    RUN.mpilens("report").args(options).run().stdout.clone()
}

fn place(code: &str) -> String {
    format!("hush_model.f90:{}", line_of(MODEL, code))
}

#[test]
fn the_summary_says_which_line_waited_for_whom() {
    let sum = place("call hush_mp_sum(hush_energy)");
    let exchange = place("MPI_COMM_WORLD, MPI_STATUS_IGNORE)");
    let words = RUN.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        format!("{sum} (MPI_Allreduce) waited"),
        format!("for rank 1, which was held up between {exchange} (MPI_Sendrecv) and {sum}"),
        format!("hush_grid(2, :) {exchange} 6 x 8 B, stride 32 B 480 B"),
        "warning[call-failed]".to_owned(),
    ] {
        assert!(words.contains(&expected), "no {expected} in {}", RUN.stderr);
    }
    assert!(RUN.stderr.ends_with(&text(&[])), "{}", RUN.stderr);
}

#[test]
fn views_lead_with_the_callers_of_a_wrapper_unless_told_otherwise() {
    let (wrapper, caller) = (place("call MPI_Allreduce"), place("call hush_mp_sum(hush_mass)"));
    let found = text(&["--by", "site"]);
    assert!(found.contains(&caller) && !found.contains(&wrapper), "{found}");
    let told = text(&["--by", "site", "--skip", "no_such_procedure"]);
    assert!(!told.contains(&caller) && told.contains(&wrapper), "{told}");

    let in_wrapper = line_of(MODEL, "call MPI_Allreduce");
    assert_eq!(RUN.report().function("MPI_Allreduce").line(in_wrapper).calls(), 20);
}

#[test]
fn the_variable_view_names_each_array_with_its_shape_and_lines() {
    let report = RUN.report();
    let row = |it: &Value| {
        json!([
            it["name"],
            it["direction"],
            it["extents"],
            it["bytes"],
            it["lines"].as_array().map(Vec::len)
        ])
    };
    let rows: Vec<_> = report["variables"].as_array().unwrap().iter().map(row).collect();
    let expected = [
        json!(["hush_grid", "sent", [6], 2 * 5 * 48, 1]),
        json!(["hush_grid", "received", [6], 2 * 5 * 48, 1]),
        json!(["hush_value", "sent", [], 2 * 5 * 8, 1]),
        json!(["hush_value", "received", [], 2 * 5 * 8, 1]),
        json!(["hush_value", "sent", [], 2 * 5 * 8, 1]),
        json!(["hush_value", "received", [], 2 * 5 * 8, 1]),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn the_third_level_lists_each_message_before_it_arrives() {
    let report = RUN.mpilens("report").args(["--level", "3", "--format", "json"]).run().json();
    let mut under_way = [0, 0];
    for transfer in report["transfers"].as_array().unwrap().iter().filter(|it| it["tag"] == 7) {
        let (sender, change) = if transfer["kind"] == "send" { ("rank", 1) } else { ("peer", -1) };
        under_way[transfer[sender].as_u64().unwrap() as usize] += change;
        assert!(under_way.iter().all(|&messages| messages >= 0), "{transfer}");
    }
    let listed = text(&["--level", "3"]);
    assert_eq!((under_way, listed.matches("MPI_Sendrecv").count()), ([0, 0], 20), "{listed}");
}

#[test]
fn the_dump_adds_up_to_the_report() {
    let (dump, report) = (RUN.dump(), RUN.report());
    let sum = |entries: &[Value], field: &str| -> i64 {
        entries.iter().map(|entry| entry[field].as_i64().unwrap()).sum()
    };
    let sites = report["sites"].as_array().unwrap();
    assert_eq!(sum(&dump, "count"), sum(sites, "calls"));
    for field in ["bytes_sent", "bytes_received"] {
        assert_eq!([sum(&dump, field), sum(sites, field)], [480 + 160; 2]);
    }
}

#[test]
fn message_sizes_include_what_no_call_sent() {
    let run = Mpi::Mpich4.compile("reports/fetches.c").job(2).run();
    let summary = run.stderr.replace("\n  ", " ");
    // Each rank has four messages: 4,096 + 512 + 8 + 8 bytes.
    assert!(summary.contains("(of 8 messages, 9.03 KiB)"), "{summary}");
}
