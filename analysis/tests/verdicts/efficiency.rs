use super::{analyse, assert_near, in_steps};
use mpilens_analysis::efficiency::Efficiency;
use mpilens_format::calls::{Kind, Peer};
use mpilens_synthetic::{Run, Stencil, transfer};

#[track_caller]
fn assert_factors(efficiency: Option<Efficiency>, expected: [f64; 3]) {
    let it = efficiency.unwrap();
    let factors = [it.load_balance, it.serialisation.unwrap(), it.transfer.unwrap()];
    factors.into_iter().zip(expected).for_each(|(factor, expected)| assert_near(factor, expected));
    assert_near(it.communication, expected[1] * expected[2]);
    assert_near(it.parallel, expected.iter().product());
}

#[test]
fn uneven_work_costs_load_balance_alone() {
    let run = in_steps(4, 50, 50, |_, rank| 0.01 * f64::from(rank + 1));
    assert_factors(analyse(run).efficiencies.job, [2.5 / 4.0, 1.0, 1.0]);
}

#[test]
fn taking_turns_costs_serialisation_alone() {
    let run = in_steps(4, 20_000, 20_000, |step, rank| if step % 4 == rank { 0.05 } else { 0.01 });
    assert_factors(analyse(run).efficiencies.job, [1.0, 0.4, 1.0]);
}

/// In each round rank 0 works for 30 ms and then rank 1 for 10 ms. Each hands over with a message
/// that takes 5 ms and does not block its sender. The run spans several rounds of the matching.
#[test]
fn the_three_factors_are_told_apart_in_one_run_and_in_its_region() {
    let mut run = Run::new(2);
    let region = run.region("round", None);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site_in(Some(region), name));
    for _ in 0..10_000 {
        let starts = [run.now(0), run.now(1)];
        for (from, to, work) in [(0, 1, 0.03), (1, 0, 0.01)] {
            run.compute(from, work);
            let arrives = run.now(from) + 0.005;
            run.call(from, send, 0.0, &[transfer(send, Kind::Send, Peer::Rank(to), 8)]);
            run.call(
                to,
                receive,
                arrives,
                &[transfer(receive, Kind::Receive, Peer::Rank(from), 8)],
            );
        }
        (0..2).for_each(|rank| run.trip(rank, region, starts[rank as usize]));
    }
    let efficiencies = analyse(run).efficiencies;
    for efficiency in [efficiencies.job, efficiencies.regions[0]] {
        assert_factors(efficiency, [2.0 / 3.0, 0.75, 0.8]);
    }
}

#[test]
fn a_region_includes_the_calls_of_those_inside_it() {
    let stencil = Stencil { slow: Some((2, 0.01)), ..Stencil::default() };
    assert_factors(analyse(stencil.play()).efficiencies.regions[0], [1.25 / 2.0, 1.0, 1.0]);
}

#[test]
fn without_all_records_only_the_totals_speak() {
    for recorded in [0, 25] {
        let run =
            in_steps(2, 50, recorded, |step, rank| if step % 2 == rank { 0.03 } else { 0.01 });
        let analysis = analyse(run);
        let efficiency = analysis.efficiencies.job.unwrap();
        assert_near(efficiency.load_balance, 1.0);
        assert_near(efficiency.communication, 2.0 / 3.0);
        assert_eq!((efficiency.serialisation, efficiency.transfer), (None, None));
        assert_eq!(analysis.predictions.critical_path, []);
    }
}

#[test]
fn a_paused_recording_has_no_efficiency() {
    let mut run = in_steps(2, 5, 5, |_, _| 0.01);
    run.totals(1).warnings.push("MPI_Pcontrol(0) paused the recording".into());
    assert_eq!(analyse(run).efficiencies.job, None);
}
