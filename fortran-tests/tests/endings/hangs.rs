//! Jobs that hang, while they do and after they were killed.

use crate::*;
use std::fs;

fn has_deadlock(checked: &Value) -> bool {
    checked["findings"].as_array().unwrap().iter().any(|it| it["name"] == "deadlock")
}

fn kill(mut job: RunningJob, program: &Program, signal: i32) -> Run {
    job.signal_program(&program.path, signal);
    once("status", &job.out(), |it| [0, 1].iter().all(|&at| it["ranks"][at]["life"] == "dead"));
    // Open MPI's launcher now and then never ends once a rank has been killed in MPI_Finalize.
    if program.mpi.is_open_mpi() {
        job.signal_program(&program.mpi.launcher().canonicalize().unwrap(), libc::SIGKILL);
    }
    job.wait()
}

#[test]
fn each_kind_of_deadlock_is_an_error_before_and_after_the_kill() {
    on_each_library(|mpi| {
        let program = mpi.compile(ENDINGS);
        for (case, marker, signal, budget) in [
            ("receives", "receives first", libc::SIGTERM, "64M"),
            ("sends", "sends first", libc::SIGKILL, "64M"),
            ("sends", "sends first", libc::SIGKILL, "0"),
            ("tags", "another tag", libc::SIGTERM, "64M"),
            ("collective", "alone", libc::SIGKILL, "0"),
        ] {
            let at_marker = |name| json!([name, line_of(ENDINGS, marker), [0, 1]]);
            let expected = match case {
                "tags" => json!([at_marker("deadlock"), at_marker("unreceived-message")]),
                _ => json!([at_marker("deadlock")]),
            };
            let job = program.job(2).options(["--max-size", budget]).arg(case).spawn();
            assert_eq!(verdict(&once("check", &job.out(), has_deadlock)), expected, "{mpi} {case}");
            let run = kill(job, &program, signal);
            assert_eq!(verdict(&check(&run, 1)), expected, "{mpi} {case}");
            assert!(run.stderr.contains("error[deadlock]"), "{}", *run);
        }
    });
}

#[test]
fn every_output_shows_the_deadlock_and_the_time_of_its_calls() {
    let program = Mpi::Mpich4.compile(ENDINGS);
    let job = program.job(2).arg("collective").spawn();
    once("check", &job.out(), has_deadlock);
    let run = kill(job, &program, libc::SIGKILL);

    let checked = check(&run, 1);
    assert_eq!(
        checked["findings"][0]["message"],
        "rank 1 went on to the end of MPI without this MPI_Allreduce"
    );
    let related = &checked["findings"][1]["related_calls"][0];
    assert_eq!((&related["function"], &related["ranks"]), (&json!("MPI_Finalize"), &json!([1])));
    let sarif = run.mpilens("check").arg("--format=sarif").output().exits(1).json();
    assert_eq!(sarif["runs"][0]["results"][1]["ruleId"], "deadlock");
    let page = run.mpilens("report").arg("--format=html").run().stdout;
    assert!(page.contains("error[deadlock]") && page.contains(r#""function":"MPI_Allreduce""#));
    let good = program.job(2).arg("finishes").run();
    let gate = mpilens(["diff", "--fail-on", "findings"]).arg(good.out()).arg(run.out());
    assert!(gate.output().exits(1).stdout.contains("deadlock"));

    let report = run.report();
    let hung = report.function("MPI_Allreduce").only();
    let seconds = hung["seconds"].as_f64().unwrap();
    assert!(seconds > 0.5 && hung["calls"] == 1, "{hung}");
    assert_eq!(hung["waits"]["late_arrival"], seconds);
    let dumped = run.dump().into_iter().find(|call| call["function"] == "MPI_Allreduce").unwrap();
    assert!((dumped["seconds"].as_f64().unwrap() - seconds).abs() < 1e-6, "{dumped}");
    let table = run.folder().join("calls.csv");
    run.mpilens("export").args(["--format", "csv", "-o"]).arg(&table).run();
    assert!(fs::read_to_string(table).unwrap().contains("MPI_Allreduce"));
}

#[test]
fn a_job_that_may_go_on_is_no_error_until_it_is_killed() {
    let program = Mpi::Mpich4.compile(ENDINGS);
    for (case, killed) in [("computes", json!([1])), ("spins", json!([0, 1]))] {
        let job = program.job(2).arg(case).spawn();
        settled_status(&job.out());
        if case == "spins" {
            once("status", &job.out(), |it| it["suspicions"][0]["polling"] == "0-1");
        }
        let checked = mpilens(["check", "-Werror", "--format=json"]).arg(job.out()).run().json();
        assert_eq!(reasons(&checked, "unfinished"), ["the job is still running"]);

        let found = verdict(&check(&kill(job, &program, libc::SIGKILL), 1));
        assert_eq!((&found[0][0], &found[0][2]), (&json!("unfinished"), &killed), "{case}");
    }
}
