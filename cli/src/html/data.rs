//! Gathers everything that the page shows.

use super::{
    computation,
    matrix::matrix,
    sites::{Shown, Tables},
    timeline::timeline,
};
use crate::{
    diagnostics,
    report::{
        advice::{advice, capitalized},
        json,
        text::{Page, short_place},
    },
};
use mpilens_analysis::{
    Analysis, Progress,
    profile::{Figures, Profile},
    views,
};
use mpilens_bindings::library::Release;
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn page(analysis: &Analysis, progress: Progress) -> Value {
    let (profile, text) = (&analysis.profile, &Page::new(analysis, None));
    let shown = Shown::of(profile);
    let mut tables = Tables::of(analysis, &shown);
    let culprits = computation::culprits(analysis, &shown, &mut tables);
    let procedures = computation::procedures(profile, &mut tables);
    let stacks = computation::stacks(profile, &mut tables);
    let Tables { sites, frames, sources, .. } = tables;
    let hosts: BTreeSet<_> = profile.selected_ranks().map(|rank| &*rank.header.host).collect();
    let hosts = Vec::from_iter(hosts);
    let sizes =
        profile.message_sizes().into_iter().map(|(class, it)| (class, it.messages, it.bytes));
    json!({
        "job": job(analysis, &hosts),
        "warnings": warnings(profile, text),
        "advice": advice(analysis),
        "sites": sites,
        "frames": frames,
        "sources": sources,
        "ranks": ranks(analysis, &hosts),
        "culprits": culprits,
        "procedures": procedures,
        "stacks": stacks,
        "threads": computation::threads(profile),
        "files": Vec::from_iter(json::computation::files(profile)),
        "regions": regions(analysis),
        "sizes": sizes.collect::<Vec<_>>(),
        "matrix": matrix(profile),
        "timeline": timeline(analysis, &shown, progress),
        "findings": findings(analysis),
    })
}

fn job(analysis: &Analysis, hosts: &[&str]) -> Value {
    let Profile { job, sites, redacted, .. } = &analysis.profile;
    let (time, all) = (analysis.profile.time(), sites.iter().map(|it| it.figures).sum::<Figures>());
    json!({
        "program": job.program.rsplit('/').next(),
        "library": Release::parse(&job.library).map_or(job.library.clone(), |it| it.to_string()),
        "worldSize": job.world_size,
        "hosts": hosts,
        "launchedMs": job.launched_ns / 1_000_000,
        "redacted": redacted,
        "version": env!("CARGO_PKG_VERSION"),
        "elapsedSeconds": time.elapsed,
        "startAndEndSeconds": time.start_and_end,
        "calls": all.calls,
        "bytesSent": all.bytes_sent,
        "waitsCover": analysis.waits.covered_share,
        "estimatedWaitSeconds": analysis.waits.estimated,
        "areWaitsEstimates": analysis.waits.scaled + analysis.waits.estimated > 0.0,
        "efficiency": Page::new(analysis, None).efficiency(),
    })
}

fn warnings(profile: &Profile, text: &Page) -> Vec<String> {
    let of_region = profile.selection.region.as_ref().map(|_| {
        "Run time and time in MPI are those of the whole run, and waiting is the region's. The \
         timeline shows other regions' calls as time outside MPI."
            .to_owned()
    });
    let notes = [text.selection(), of_region, text.sampling(), profile.job.mention_of_others()];
    let warnings =
        text.unfinished().into_iter().chain(profile.warnings.iter().map(|it| it.to_string()));
    warnings.map(|it| capitalized(&it)).chain(notes.into_iter().flatten()).collect()
}

fn ranks(analysis: &Analysis, hosts: &[&str]) -> Vec<Value> {
    let Analysis { profile, waits, .. } = analysis;
    // Seven digits halve the text, and are more than the page shows.
    let short = |seconds: f64| format!("{seconds:.6e}").parse::<f64>().unwrap_or(seconds);
    let selected = profile.ranks.iter().enumerate().filter(|(_, rank)| rank.selected);
    let rows = selected.map(|(at, rank)| {
        let host = hosts.partition_point(|&host| host < &*rank.header.host);
        let waiting = (waits.ranks[at].waiting() - waits.ending[at]).min(rank.mpi_seconds).max(0.0);
        let unknown = (rank.mpi_seconds - waiting - waits.ranks[at].transfer).max(0.0);
        let [whole, in_mpi, waiting, unknown] =
            [rank.thread_seconds(), rank.mpi_seconds, waiting, unknown].map(short);
        json!([rank.rank(), host, whole, in_mpi, waiting, unknown])
    });
    rows.collect()
}

fn regions(Analysis { profile, waits, efficiencies, .. }: &Analysis) -> Vec<Value> {
    let rows = views::regions(profile).into_iter().map(|(index, _)| {
        let region = &profile.regions[index];
        json!({
            "path": profile.region_path(index),
            "efficiency": efficiencies.regions[index],
            "trips": region.trips,
            "seconds": region.seconds,
            "mpiSeconds": region.mpi.seconds,
            "waitSeconds": waits.regions[index].waiting(),
            "bytesSent": region.mpi.bytes_sent,
        })
    });
    rows.collect()
}

fn findings(Analysis { profile, findings, .. }: &Analysis) -> Vec<Value> {
    let rows = findings.iter().map(|finding| {
        let coloured = diagnostics::diagnostic(finding, profile);
        json!({
            "name": finding.name.as_str(),
            "severity": finding.severity.as_str(),
            "title": finding.message,
            "place": short_place(profile.sites[finding.site].call_frame()),
            "text": anstream::adapter::strip_str(&coloured).to_string(),
        })
    });
    rows.collect()
}
