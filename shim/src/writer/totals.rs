//! Gathers the totals from the threads' counters.

use super::{Ending, chunks, threads};
use crate::{
    mpi::communicators,
    process::{clock, troubles},
    record::{
        findings, live, regions,
        tally::{Key, Sums},
    },
};
use mpilens_format::{CommunicatorId, Flow, PeerTotals, RegionTotals, SiteTotals, Totals};
use std::collections::BTreeMap;

const MAX_LATE_COMMUNICATORS: usize = 1024;

pub fn collect(
    sums: &mut Sums,
    ending: Ending,
    first_unsaved_communicator: Option<CommunicatorId>,
) -> Totals {
    let mut totals =
        Totals { finalized: ending.finalized, exited: ending.exited, ..Totals::default() };
    let mut sites = BTreeMap::new();
    let mut unfinished_trips = BTreeMap::new();
    for (key, count, amount) in sums.read() {
        match key {
            Key::Calls(site) => {
                sites.insert(
                    site,
                    SiteTotals { site, calls: count, ticks: amount, ..SiteTotals::default() },
                );
            }
            Key::EmptyPolls(site) => update(&mut sites, site, |site| {
                (site.empty_polls, site.untimed_polls) = (count + amount, amount);
                site.calls += site.empty_polls;
            }),
            Key::Nested(site) => {
                update(&mut sites, site, |site| site.ticks = site.ticks.saturating_sub(amount))
            }
            Key::Flow { site, direction, buffer, size_class } => update(&mut sites, site, |site| {
                site.flows.push(Flow {
                    direction,
                    buffer,
                    size_class,
                    messages: count,
                    bytes: amount,
                });
            }),
            Key::Peer { .. } if count == 0 => {}
            Key::Peer { region, peer, direction, one_sided } => {
                totals.peers.push(PeerTotals {
                    region,
                    peer,
                    direction,
                    one_sided,
                    messages: count,
                    bytes: amount,
                });
            }
            Key::Trips(region) => {
                totals.regions.push(RegionTotals { region, trips: count, ticks: amount })
            }
            Key::Begins(region) => drop(unfinished_trips.insert(region, count)),
            Key::Finding(finding) => totals.findings.push((finding, count)),
        }
    }
    for finished in &totals.regions {
        update(&mut unfinished_trips, finished.region, |begun| {
            *begun = begun.saturating_sub(finished.trips)
        });
    }
    // A region may span MPI_Finalize, so only at exit is an open one a fault.
    let left_open = unfinished_trips.into_iter().filter(|&(_, count)| ending.exited && count > 0);
    totals.unbalanced_marks = regions::unbalanced_marks(left_open);

    // The others were reached only while recording was paused, or have not returned yet.
    let with_findings = findings::sites();
    totals.sites = sites
        .into_values()
        .filter(|site| site.calls > 0 || with_findings.contains(&site.site))
        .collect();
    if let Some(first) = first_unsaved_communicator {
        totals.communicators = communicators::in_use_from(first, MAX_LATE_COMMUNICATORS);
    }
    totals.threads = live::thread_states();
    totals.thread_level = threads::level();
    totals.other_threads = threads::count_others();
    totals.records_end = chunks::records_end();
    totals.troubles = troubles();
    totals.saved = clock::reading();
    totals
}

fn update<T>(map: &mut BTreeMap<u32, T>, id: u32, change: impl FnOnce(&mut T)) {
    map.get_mut(&id).map(change);
}
