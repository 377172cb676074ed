//! The HTML page in Chromium. This makes the pages, and `cli/web/test` looks at them.
//!
//! `MPILENS_TEST_PAGES` names a folder in which to keep the pages, with screenshots.

use mpilens_fortran_tests::*;
use mpilens_synthetic::{self as synthetic, Stencil};
use std::{env, fs, path::PathBuf, time::Duration};

const MARKUP: &str = "<!--<script><img src=x onerror=alert(1)>\"'&amp;{data}";

/// Compiles the reference program with markup in its file's name, its source and its own name.
fn marked_halo() -> Run {
    let text = fs::read_to_string(source("reference/halo.f90")).unwrap();
    let text =
        text.replace("MPI_STATUS_IGNORE)", &format!("MPI_STATUS_IGNORE) ! </script>{MARKUP}"));
    Mpi::Mpich4.build().text("<img src=x>halo.f90", text).program().job(2).run()
}

/// More sites than a screen holds, and more calls than the timeline does: one every 10 us.
fn crowded() -> synthetic::Run {
    let mut run = synthetic::Run::new(1);
    for _ in 0..2_000 {
        let site = run.site("MPI_Wtime");
        for _ in 0..230 {
            run.compute(0, 4.0 * synthetic::LATENCY);
            run.call(0, site, 0.0, &[]);
        }
    }
    run.finalize();
    run
}

#[test]
fn the_page_works_in_a_browser() {
    let scratch = scratch();
    let pages = env::var_os("MPILENS_TEST_PAGES").map_or(scratch.path().into(), PathBuf::from);
    fs::create_dir_all(&pages).unwrap();
    let report = |name: &str, run: PathBuf| {
        let page = pages.join(format!("{name}.html"));
        mpilens(["report", "--format", "html", "-o"]).arg(page).arg(run)
    };

    let runs =
        [(1, 1, 10, None), (73, 5, 40, Some((41, 0.005))), (16_384, 1, 1, Some((9_000, 0.1)))];
    for (ranks, hosts, steps, slow) in runs {
        let mark = format!("</script>{MARKUP}");
        let run = scratch.path().join(ranks.to_string());
        Stencil { ranks, hosts, steps, slow, mark, ..Stencil::default() }
            .play()
            .write(&run)
            .unwrap();
        report(&ranks.to_string(), run).timeout(Duration::from_secs(900)).run();
    }
    assert!(fs::metadata(pages.join("16384.html")).unwrap().len() < 10_000_000);

    crowded().write(&scratch.path().join("crowded")).unwrap();
    report("crowded", scratch.path().join("crowded")).run();

    let halo = marked_halo();
    report("halo", halo.out()).run();
    report("redacted", halo.out()).arg("--redact").run();
    let redacted = fs::read_to_string(pages.join("redacted.html")).unwrap();
    let host = halo.report()["ranks"][0]["host"].to_string();
    for name in ["halo", "u(nx", "onerror", &host, halo.folder().to_str().unwrap()] {
        assert!(!redacted.contains(name), "{name}");
    }
    let sections = Mpi::Mpich4.build().file("export/tiled.f90").program();
    let totals = sections.job(1).options(["--max-size", "0"]).run();
    report("totals", totals.out()).run();

    let browser =
        Cmd::new("node").arg("test/page.test.js").current_dir(repository().join("cli/web"));
    let browser = browser.env("PAGES", &pages).env("MARKUP", MARKUP);
    browser.timeout(Duration::from_secs(900)).run();
}
