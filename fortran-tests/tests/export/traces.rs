//! OTF2 and Perfetto.

use super::*;
use mpilens_synthetic as synthetic;
use serde_json::json;

/// How many lines start with `event` and a location, and hold all of `parts`.
fn count(lines: &[String], event: &str, parts: &[&str]) -> usize {
    let lines = lines.iter().filter(|line| line.starts_with(&format!("{event} ")));
    lines.filter(|line| parts.iter().all(|part| line.contains(part))).count()
}

#[test]
fn otf2_holds_regions_messages_collectives_and_communicators() {
    for mpi in Mpi::chosen() {
        let run = traffic(mpi);
        export(run.folder(), "otf2", "otf2").run();
        let lines = otf2_print(run.folder());
        let expected: [(_, &[_], _); _] = [
            ("ENTER", &["\"pcontrol-4\""], 3),
            ("REGION", &["\"MPI_Sendrecv\"", "POINT2POINT", "File: \"MPI\""], 1),
            ("MPI_COLLECTIVE_END", &["CREATE_HANDLE"], 0),
            ("LOCATION", &["CPU_THREAD"], 6),
            ("MPI_SEND", &["MPI_COMM_WORLD", "Tag: 1, Length: 16"], 3),
            ("MPI_SEND", &[], 5),
            ("MPI_ISEND", &["Tag: 2, Length: 32"], 3),
            ("MPI_ISEND_COMPLETE", &[], 3),
            ("MPI_IRECV 0", &["Sender: 2 ", "Tag: 2, Length: 32"], 1),
            ("MPI_REQUEST_CANCELLED", &[], 3),
            // In angle brackets is the world rank that OTF2 works out from our groups.
            ("MPI_SEND 2", &["Receiver: 2 (\"Thread 0\" <0>)", "Length: 12"], 1),
            ("MPI_RECV 0", &["Sender: 0 (\"Thread 0\" <2>)", "Length: 12"], 1),
            ("MPI_RECV 0", &["Sender: 1 (\"Thread 0\" <2>)", "Length: 20"], 1),
            ("INTER_COMM", &[], 1),
            ("MPI_COLLECTIVE_END 2", &["BCAST", "Root: 0 ", "Sent: 24"], 1),
            ("MPI_COLLECTIVE_END 2", &["BCAST", "Root: SELF", "Sent: 28"], 1),
            ("MPI_COLLECTIVE_END", &["BARRIER", "MPI_COMM_SELF"], 3),
            ("NON_BLOCKING_COLLECTIVE_COMPLETE", &["ALLREDUCE", "Sent: 20, Received: 20"], 3),
            ("RMA_PUT 1", &["Remote: 2 ", "Bytes: 36"], 1),
        ];
        for (event, parts, times) in expected {
            let found = count(&lines, event, parts);
            assert_eq!(found, times, "{mpi}: {event} {parts:?} in\n{}", lines.join("\n"));
        }
        let of_mpi = count(&lines, "REGION", &["Paradigm: \"MPI\""]);
        assert!(of_mpi > 10 && of_mpi == count(&lines, "REGION", &["File: \"MPI\""]), "{mpi}");
        assert!(count(&lines, "ENTER", &["\"traffic.c:"]) > 10, "{mpi}");
        assert_eq!(count(&lines, "ENTER", &[]), count(&lines, "LEAVE", &[]));
    }
}

#[test]
fn perfetto_has_a_track_for_each_thread_and_an_arrow_for_each_message() {
    let run = traffic(Mpi::Mpich4);
    export(run.folder(), "perfetto", "trace").run();
    let trace = in_python(run.folder(), "read_perfetto.py", &["trace"]);
    assert_eq!(trace["tracks"].as_array().unwrap().len(), 6);
    assert_eq!(trace["slices"]["pcontrol-3/pcontrol-4/MPI_Waitall"], 3);
    assert!(trace["files"].to_string().contains("traffic.c"));
    let arrows = json!([
        "0 MPI_Isend -> 1 MPI_Waitall: 32",
        "0 MPI_Sendrecv -> 1 MPI_Sendrecv: 16",
        "1 MPI_Isend -> 2 MPI_Waitall: 32",
        "1 MPI_Sendrecv -> 2 MPI_Sendrecv: 16",
        "2 MPI_Isend -> 0 MPI_Waitall: 32",
        "2 MPI_Send -> 0 MPI_Recv: 12",
        "2 MPI_Send -> 0 MPI_Recv: 20",
        "2 MPI_Sendrecv -> 0 MPI_Sendrecv: 16",
    ]);
    assert_eq!(trace["arrows"], arrows);
}

#[test]
fn a_job_that_dies_shows_the_call_that_it_was_in() {
    let text = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); MPI_Abort(MPI_COMM_WORLD, 3); }";
    let run = Mpi::Mpich4.build().text("aborts.c", text).program().job(1).output();
    export(run.folder(), "otf2", "otf2").run();
    assert_eq!(count(&otf2_print(run.folder()), "LEAVE", &["MPI_Abort (unfinished)"]), 1);
}

#[test]
fn a_region_encloses_its_calls_however_many_blocks_they_fill() {
    const TRIPS: u64 = 12_000;
    let mut run = synthetic::Run::new(1);
    let outer = run.region("outer", None);
    let inner = run.region("inner", Some(outer));
    let site = run.site_in(Some(inner), "MPI_Wtime");
    let first = run.now(0);
    for _ in 0..TRIPS {
        let start = run.now(0);
        run.call(0, site, 0.0, &[]);
        run.trip(0, inner, start);
    }
    run.trip(0, outer, first);
    run.finalize();
    let folder = written(run);
    let file = std::fs::read_dir(folder.path().join("mpilens-out")).unwrap().next().unwrap();
    assert!(mpilens_format::RunFile::open(&file.unwrap().path()).unwrap().call_blocks.len() > 1);

    export(folder.path(), "perfetto", "trace").run();
    let slices = json!({
        "MPI_Init": 1, "outer": 1, "outer/inner": TRIPS, "outer/inner/MPI_Wtime": TRIPS,
        "MPI_Finalize": 1,
    });
    assert_eq!(in_python(folder.path(), "read_perfetto.py", &["trace"])["slices"], slices);
}

#[test]
fn a_run_with_a_rank_missing_and_another_cut_still_makes_a_sound_trace() {
    let folder = stencil();
    let files = std::fs::read_dir(folder.path().join("mpilens-out")).unwrap();
    let files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    std::fs::remove_file(&files[0]).unwrap();
    let blocks = mpilens_format::RunFile::open(&files[1]).unwrap().call_blocks;
    let cut = std::fs::File::options().write(true).open(&files[1]).unwrap();
    cut.set_len(blocks[0].extent().end - 1).unwrap();

    for format in FORMATS {
        let output = export(folder.path(), format, format).run();
        assert!(output.stderr.contains("cut"), "{output}");
    }
    let lines = otf2_print(folder.path());
    assert_eq!(count(&lines, "LOCATION", &[]), 4);
    assert_eq!(count(&lines, "ENTER", &["MPI_Allreduce"]), 2 * 10);
    let trace = in_python(folder.path(), "read_perfetto.py", &["perfetto"]);
    assert_eq!(trace["slices"]["step/MPI_Allreduce"], 2 * 10);
}
