//! Measures the analysis on large synthetic runs, and prints a Markdown table.
//!
//! Build it and `mpilens` with `--release`. It exits 1 if a target is missed.
//! `scale FOLDER RANKS HOSTS RECORDS` only writes such a run, with RECORDS for each rank.

use mpilens_analysis::{
    Analysis,
    clocks::Clocks,
    job::{Catalog, Chosen},
    profile::{Options, Profile},
    progress::SILENT,
    status::Status,
    waits::Waits,
};
use mpilens_format::RunFile;
use mpilens_fortran_tests::{binary, scratch};
use mpilens_synthetic::Stencil;
use std::{
    env,
    fs::{self, File},
    path::Path,
    process::{Command, ExitCode},
    time::Instant,
};
use tempfile::TempDir;

const SLOW_RANK: u32 = 3;
const MIB: f64 = (1 << 20) as f64;

struct Row {
    measure: &'static str,
    result: String,
    target: &'static str,
    holds: bool,
}

/// What one `mpilens report` took.
struct Usage {
    seconds: f64,
    peak_mib: f64,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let [folder, sizes @ ..] = &arguments[..] {
        let sizes: Option<Vec<u32>> = sizes.iter().map(|size| size.parse().ok()).collect();
        let Some(&[ranks, hosts @ 1..=u32::MAX, records]) = sizes.as_deref() else {
            eprintln!("usage: scale [FOLDER RANKS HOSTS RECORDS]");
            return ExitCode::from(2);
        };
        let (steps, slow) = (records / Stencil::RECORDS_A_STEP, Some((SLOW_RANK, 0.002)));
        let (offset, drift) = (0.005, 2e-5);
        let stencil = Stencil { ranks, hosts, steps, slow, offset, drift, ..Stencil::default() };
        stencil.play().write(folder.as_ref()).expect("the run can be written");
        return ExitCode::SUCCESS;
    }
    // A child inherits its parent's peak memory, so run the reports while this process is small.
    let reports = [many_ranks(), ten_times_the_records()];
    let rows: Vec<Row> =
        reports.into_iter().chain(reading_speeds()).chain([cost_of_checks()]).collect();
    println!("| Measure | Result | Target | Holds |\n|---|---|---|---|");
    for Row { measure, result, target, holds } in &rows {
        println!("| {measure} | {result} | {target} | {} |", if *holds { "yes" } else { "no" });
    }
    if rows.iter().all(|row| row.holds) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn many_ranks() -> Row {
    let Usage { seconds, peak_mib } = report(written(16_384, 128, 1000).path());
    Row {
        measure: "`report` on 16,384 ranks of 1,000 records, 128 hosts, 1,024 open files",
        result: format!("{seconds:.1} s, {peak_mib:.0} MiB"),
        target: "30 s, 2,048 MiB",
        holds: seconds <= 30.0 && peak_mib <= 2048.0,
    }
}

fn ten_times_the_records() -> Row {
    let [few, many] = [40_000, 400_000].map(|records| report(written(64, 1, records).path()));
    let times = many.seconds / few.seconds;
    Row {
        measure: "`report` on 64 ranks, with 40,000 and then 400,000 records each",
        result: format!(
            "{:.2} s and {:.2} s ({times:.1} times); {:.0} MiB and {:.0} MiB",
            few.seconds, many.seconds, few.peak_mib, many.peak_mib
        ),
        target: "about 10 times the time, the same memory",
        holds: times <= 12.5 && many.peak_mib <= 1.25 * few.peak_mib,
    }
}

fn reading_speeds() -> [Row; 2] {
    let (ranks, records) = (64, 200_000);
    let folder = written(ranks, 1, records);
    let row = |measure, target, least: f64, work: &dyn Fn()| {
        let start = Instant::now();
        work();
        let (seconds, cores) = (start.elapsed().as_secs_f64(), rayon::current_num_threads());
        let millions = f64::from(ranks * records) / 1e6 / seconds / cores as f64;
        let result = format!("{millions:.1} million a second a core, on {cores} cores");
        Row { measure, result, target, holds: millions >= least }
    };
    let whole = profile(folder.path());
    let waits = row("Reading records for waits", "2 million", 2.0, &|| {
        let waits = Waits::find(&whole, &Status::settled(&whole), &Clocks::read(&whole), SILENT);
        assert_eq!(waits.culprits[0].rank, SLOW_RANK);
    });

    // Truncate the saved totals, to force the analysis to rebuild them from the records.
    for rank in &whole.ranks {
        let last_block = *RunFile::open(&rank.path).unwrap().call_blocks.last().unwrap();
        let file = File::options().write(true).open(&rank.path).unwrap();
        file.set_len(last_block.extent().end).unwrap();
    }
    let totals = row("Reading records for totals", "10 million", 10.0, &|| {
        assert_eq!(profile(folder.path()).ranks[0].figures.calls, whole.ranks[0].figures.calls);
    });
    [totals, waits]
}

fn cost_of_checks() -> Row {
    let folder = written(64, 1, 100_000);
    let seconds = |skips_checks| {
        let (options, start) = (Options { skips_checks, ..Options::default() }, Instant::now());
        let analysis = Analysis::of(job(folder.path()), &options, SILENT);
        assert_eq!(analysis.waits.culprits[0].rank, SLOW_RANK);
        start.elapsed().as_secs_f64()
    };
    let runs = [(); 3].map(|()| [true, false].map(seconds));
    let [without, with] = [0, 1].map(|at| runs.iter().map(|it| it[at]).fold(f64::MAX, f64::min));
    Row {
        measure: "The analysis of 64 ranks of 100,000 records, without and with the checks",
        result: format!("{without:.2} s and {with:.2} s ({:+.0}%)", (with / without - 1.0) * 100.0),
        target: "at most half more",
        holds: with <= 1.5 * without,
    }
}

fn job(folder: &Path) -> Chosen {
    Catalog::scan(&[folder.into()], SILENT).unwrap().choose(None).unwrap()
}

fn profile(folder: &Path) -> Profile {
    Profile::build(job(folder), &Options::default(), SILENT)
}

fn written(ranks: u32, hosts: u32, records: u32) -> TempDir {
    let folder = scratch();
    let mut writer = Command::new(env::current_exe().unwrap());
    writer.arg(folder.path()).args([ranks, hosts, records].map(|size| size.to_string()));
    assert!(writer.status().unwrap().success());
    folder
}

fn report(folder: &Path) -> Usage {
    let (output, start) = (folder.join("report.txt"), Instant::now());
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 1024 && exec "$0" report "$1" -o "$2""#]);
    let pid = command.arg(binary()).arg(folder).arg(&output).spawn().map(|child| child.id());
    let mut status = -1;
    // SAFETY: all zeros are a valid rusage, and both pointers are to locals that outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(pid.unwrap() as i32, &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(status, 0, "the report failed");
    let text = fs::read_to_string(output).unwrap();
    assert!(text.contains(&format!("rank {SLOW_RANK} caused")), "{text}");
    Usage { seconds, peak_mib: usage.ru_maxrss as f64 * 1024.0 / MIB }
}
