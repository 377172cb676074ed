use crate::support::*;
use insta::assert_snapshot;
use mpilens_synthetic::{Run, WORLD};
use serde_json::json;

/// Broadcasts `bytes` ten times, after `barriers` barriers and `polls` polls.
fn program(ranks: u32, barriers: u32, bytes: u64, polls: u64) -> Run {
    let mut run = Run::new(ranks);
    let [barrier, test, broadcast] =
        ["MPI_Barrier", "MPI_Test", "MPI_Bcast"].map(|it| run.site(it));
    (0..barriers).for_each(|_| run.collective(barrier, WORLD, 0));
    run.poll(0, test, 1.0, polls);
    (0..10).for_each(|_| run.collective(broadcast, WORLD, bytes));
    run.finalize();
    run
}

fn runs() -> Scratch {
    Scratch::new()
        .and("old", program(2, 0, 1000, 100))
        .and("again", program(2, 0, 1000, 9000))
        .and("larger", program(2, 0, 1040, 100))
        .and("busier", program(2, 3, 1040, 100))
        .and("wider", program(4, 0, 1000, 100))
}

#[test]
fn the_gate_fails_only_where_the_named_measure_grew() {
    let scratch = runs();
    for (words, code) in [
        ("old again --fail-on calls,bytes,findings", 0),
        ("old busier", 0),
        ("old busier --fail-on calls", 1),
        ("busier old --fail-on calls --fail-on bytes", 0),
        ("old larger --fail-on calls", 0),
        ("old larger --fail-on bytes", 1),
        ("old larger --fail-on bytes --tolerance 3.9", 1),
        ("old larger --fail-on bytes --tolerance 4%", 0),
        ("old larger --fail-on bytes --tolerance much", 2),
        ("old wider --fail-on time --tolerance 50", 1),
    ] {
        let output = scratch.mpilens(&format!("diff {words}"));
        assert_eq!(output.code, Some(code), "{words}: {output:?}");
    }
}

#[test]
fn runs_of_different_sizes_compare_with_a_warning() {
    let scratch = runs();
    assert!(scratch.mpilens("diff old wider").exits(0).stderr.contains("2 ranks against 4 ranks"));
    let totals = &scratch.json("diff old wider")["totals"];
    assert_eq!(json!([totals["old"]["calls"], totals["new"]["calls"]]), json!([24, 48]));
}

#[test]
fn text_names_the_lines_that_changed() {
    let scratch = runs();
    assert_snapshot!("changed", scratch.text("diff old busier"));
    assert!(scratch.text("diff old again").contains("No line changed in calls or bytes."));
}

/// The faster run spends more time in MPI.
#[test]
fn the_gate_on_elapsed_time_is_not_that_on_time_in_mpi() {
    let program = |work: [f64; 2]| {
        let mut run = Run::new(2);
        let barrier = run.site("MPI_Barrier");
        run.ranks().for_each(|rank| run.compute(rank, work[rank as usize]));
        run.collective(barrier, WORLD, 0);
        run.finalize();
        run
    };
    let scratch = Scratch::new().and("fast", program([1.0, 0.5])).and("slow", program([1.2, 1.2]));
    for (words, code) in [
        ("slow fast --fail-on elapsed", 0),
        ("slow fast --fail-on time", 1),
        ("fast slow --fail-on time", 0),
        ("fast slow --fail-on elapsed --tolerance 19", 1),
        ("fast slow --fail-on elapsed --tolerance 21", 0),
    ] {
        assert_eq!(scratch.mpilens(&format!("diff {words}")).code, Some(code), "{words}");
    }
    let text = scratch.text("diff fast slow");
    let lead = "Elapsed time 1.00 s -> 1.20 s (+20.0%), parallel efficiency 75% -> 100%\n";
    assert!(text.starts_with(lead), "{text}");
    let old = &scratch.json("diff fast slow")["totals"]["old"];
    assert!((old["efficiency"]["load_balance"].as_f64().unwrap() - 0.75).abs() < 1e-4, "{old}");
}
