//! What the late rank was running, or why it was not.

use crate::*;

const PROGRAM: &str = "why/late.c";

fn late(mpi: Mpi) -> Program {
    mpi.build()
        .flags(["-D_GNU_SOURCE", "-fopenmp", "-fno-inline"])
        .link(["-lm"])
        .file(PROGRAM)
        .program()
}

#[track_caller]
fn leading_code(report: &Report, rank: u32) -> &Value {
    let culprit = &report["culprits"][0];
    assert_eq!(
        (&culprit["rank"], &culprit["state"]),
        (&json!(rank), &json!("computing")),
        "{culprit:#}"
    );
    &culprit["causes"][0]["code"][0]
}

#[test]
fn the_procedure_with_the_excess_is_named_and_not_the_longest() {
    let _turn = alone();
    for mpi in Mpi::chosen_for_c() {
        let run = late(mpi).job(2).arg("computing").run();
        let report = run.report();
        let code = leading_code(&report, 1);
        let line = line_of(PROGRAM, "the extra work");
        assert_eq!(
            (&code["procedure"], &code["line"]),
            (&json!("extra_work"), &json!(line)),
            "{mpi}"
        );
        assert_near(&code["seconds"], 0.4, 0.3);
        let longest = &report["procedures"][0];
        assert_eq!(longest["procedure"], "common_work", "{mpi}");
        assert_near(&longest["seconds"], 1.2, 0.2);
        let text = run.mpilens("report").run().stdout;
        assert!(text.contains(&format!("Rank 1 is late, in extra_work (late.c:{line})")), "{text}");
        let redacted = run.mpilens("report").args(["--redact", "--by", "procedure"]).run().stdout;
        assert!(redacted.contains("\nprocedure") && !redacted.contains("_work"), "{redacted}");
    }
}

#[test]
fn so_is_one_in_fortran_and_one_in_a_thread_of_openmp() {
    let (_turn, mpi) = (alone(), Mpi::Mpich4);
    let report =
        mpi.build().flags(["-fno-inline"]).file("why/late.f90").program().job(2).run().report();
    assert_eq!(leading_code(&report, 0)["procedure"], "work::extra_work");

    let report = late(mpi).job(2).arg("thread").env("OMP_WAIT_POLICY", "passive").run().report();
    assert_eq!(leading_code(&report, 1)["procedure"], "extra_work");
    let workers =
        Vec::from_iter(list(&report["threads"]).iter().filter(|it| it["thread"].is_null()));
    assert_eq!((workers.len(), &workers[0]["rank"]), (1, &json!(1)), "{workers:?}");
    assert_near(&workers[0]["running_seconds"], 0.4, 0.2);
}

#[test]
fn a_rank_that_waits_for_its_own_new_thread_is_computing() {
    let _turn = alone();
    let report = late(Mpi::Mpich4).job(2).arg("joined").run().report();
    assert_eq!(leading_code(&report, 1)["procedure"], "joined_work");
    let worker = list(&report["threads"]).iter().find(|it| it["thread"].is_null()).unwrap();
    assert_near(&worker["running_seconds"], 0.8, 0.2);
}

#[test]
fn a_rank_that_sleeps_is_said_to() {
    let _turn = alone();
    let run = late(Mpi::Mpich4).job(2).arg("sleeping").run();
    assert_eq!(run.report()["culprits"][0]["state"], "sleeping");
    let text = run.mpilens("report").run().stdout;
    assert!(text.contains("Rank 1 is late because it sleeps") && !text.contains("busy"), "{text}");
}

#[test]
fn two_ranks_on_one_core_get_that_as_the_verdict() {
    let _turn = alone();
    for (mpi, option) in [(Mpi::Mpich4, "-bind-to core"), (Mpi::OpenMpi4, "--bind-to core")] {
        let job = Job::new(mpi, 2, "taskset").args(["-c", "0"]).arg(late(mpi).path).arg("balanced");
        let report = job.run().report();
        let [warning] = warnings(&report, "placement")[..] else {
            panic!("{}", report["warnings"])
        };
        assert!(warning.contains("2 ranks share core 0") && warning.contains(option), "{warning}");
        assert_eq!(report["fix_first"][0]["kind"], "placement");
        assert_eq!(report["ranks"][1]["cores"], "0");
    }
}

#[test]
fn samples_that_the_kernel_refuses_get_one_warning_and_those_turned_off_get_none() {
    let (_turn, mpi) = (alone(), Mpi::Mpich4);
    let refusing = Job::new(mpi, 2, mpi.compile("why/no_samples.c").path);
    let refused = refusing.arg(late(mpi).path).arg("computing").run().report();
    let turned_off = late(mpi).job(2).options(["--no-samples"]).arg("computing").run().report();
    let [warning] = warnings(&refused, "samples")[..] else { panic!("{}", refused["warnings"]) };
    assert!(warning.contains("perf_event_paranoid") && warnings(&turned_off, "samples").is_empty());
    for report in [refused, turned_off] {
        assert_eq!(
            (&report["procedures"], &report["culprits"][0]["rank"]),
            (&json!([]), &json!(1))
        );
    }
}

#[test]
fn a_procedure_that_every_rank_repeats_scales_worst() {
    let (_turn, program) = (alone(), late(Mpi::Mpich4));
    let runs = [1, 2].map(|ranks| program.job(ranks).arg("balanced").run());
    let scaling = mpilens(["scaling", "--format", "json"]).args(runs.each_ref().map(Run::out));
    let worst = &scaling.run().json()["procedures"][0];
    assert_eq!(worst["procedure"], "common_work");
    assert_near(&worst["lost_seconds"], 0.3, 0.3);
}
