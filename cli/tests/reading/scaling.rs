use crate::support::*;
use insta::assert_snapshot;
use mpilens_synthetic::{Run, WORLD};
use serde_json::{Value, json};

/// Rank 0 works alone for 1 s, and then all share 8 s of work: Amdahl's law.
fn program(ranks: u32) -> Run {
    let mut run = Run::new(ranks);
    let [broadcast, sum] = ["MPI_Bcast", "MPI_Allreduce"].map(|name| run.site(name));
    run.compute(0, 1.0);
    run.collective(broadcast, WORLD, 8);
    run.ranks().for_each(|rank| run.compute(rank, 8.0 / f64::from(ranks)));
    run.collective(sum, WORLD, 8);
    run.finalize();
    run
}

fn runs() -> Scratch {
    Scratch::new().and("two", program(2)).and("four", program(4)).and("eight", program(8))
}

fn rounded(list: &Value, field: &str) -> Vec<f64> {
    let values: Vec<f64> = serde_json::from_value(column(list, field)).unwrap();
    values.into_iter().map(|value| (value * 1000.0).round() / 1000.0).collect()
}

#[test]
fn a_serial_part_limits_the_speed_up_and_its_line_is_named() {
    let scratch = runs();
    let scaling = scratch.json("scaling eight two four");
    assert_eq!(column(&scaling["runs"], "ranks"), json!([2, 4, 8]));
    assert_eq!(rounded(&scaling["runs"], "speedup"), [1.0, 1.667, 2.5]);
    assert_eq!(rounded(&scaling["runs"], "scaling_efficiency"), [1.0, 0.833, 0.625]);
    assert_eq!(rounded(&scaling["runs"], "computation_scaling"), [1.0; 3]);
    let efficiencies = column(&scaling["runs"], "efficiency");
    assert_eq!(rounded(&efficiencies, "load_balance"), [0.9, 0.75, 0.563]);
    assert_eq!(column(&scaling["lines"], "function"), json!(["MPI_Bcast"]));
    assert_eq!(rounded(&scaling["lines"], "lost_seconds"), [7.0 / 8.0 - 0.5 / 4.0]);
    assert_snapshot!("tables", scratch.text("scaling two four eight"));
}

#[test]
fn weak_scaling_expects_the_same_time() {
    let scaling = runs().json("scaling two eight --weak");
    assert_eq!(rounded(&scaling["runs"], "scaling_efficiency"), [1.0, 2.5]);
    assert_eq!(rounded(&scaling["lines"], "lost_seconds"), [7.0 / 8.0 - 0.5]);
}

#[test]
fn the_plot_puts_the_ideal_speed_up_on_its_diagonal() {
    let plot = runs().text("scaling two four eight --format svg");
    let ideal = r#"<title>Ideal</title><polyline points="0.0,240.0 150.0,120.0 300.0,0.0 ""#;
    assert!(plot.contains(ideal) && plot.ends_with("</svg>\n") && !plot.contains("NaN"), "{plot}");
}

#[test]
fn redacted_runs_still_share_their_lines() {
    let output = runs().mpilens("scaling two eight --redact --format json").exits(0);
    assert!(!(output.stdout.clone() + &output.stderr).contains("synthetic"), "{output:?}");
    let scaling: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(rounded(&scaling["lines"], "lost_seconds"), [0.75]);
}

#[test]
fn sizes_must_differ() {
    let scratch = runs();
    assert!(scratch.refusal("scaling two four two").contains("one of each size"));
    assert!(scratch.refusal("scaling two").contains("RUN"));
}
