//! Puts a cycle of the unbuffered replay into words.

use super::{Description, Finding, Name, Related};
use crate::findings::Severity;
use crate::{
    RankSet,
    profile::{Profile, SiteIndex},
    unbuffered::{Found, Station, Wait},
    units,
};

/// How many ranks of a cycle are named in order, and how many other calls are shown.
const STATIONS: usize = 8;
const RELATED_CALLS: usize = 6;

pub fn finding(profile: &Profile, cycle: &Found<Vec<Station>>) -> Finding {
    let (stations, first) = (&cycle.first, &cycle.first[0]);
    let function = &profile.sites[first.posted].function;
    let members: RankSet = stations.iter().map(|it| it.rank).collect();
    let outcome = match stations.len() {
        1 => format!("rank {} waits for itself", first.rank),
        _ => format!("{} wait for each other", members.describe()),
    };
    let words = match first.wait {
        Wait::StandardSend(_, bytes) => {
            Description::new(format!("{outcome} unless the library buffers {function}"))
                .note(format!(
                    "this message of {} was buffered, but a larger one or another library may \
                     make the send wait for its receive",
                    units::bytes(bytes)
                ))
                .help(
                    "post the receive first with MPI_Irecv, use MPI_Sendrecv, or send with \
                     MPI_Isend and wait after the receive",
                )
        }
        _ => Description::new(format!("{outcome} if {function} synchronises"))
            .note(format!(
                "rank {} left before rank {} had entered, but any collective may wait for all \
                 its members",
                first.rank, first.next
            ))
            .help("make collectives, and the messages around them, in the same order on all ranks"),
    };
    let mut path = Vec::from_iter(stations.iter().take(STATIONS).map(|it| it.rank.to_string()));
    path.extend((stations.len() > STATIONS).then(|| "...".to_owned()));
    let words = words.label(format!("rank {} would {}", first.rank, waiting(first))).note(format!(
        "the waits form a cycle, rank {} -> {}",
        path.join(" -> "),
        first.rank
    ));

    let ranks = cycle.ranks.clone();
    let mut finding =
        Finding::new(Name::PotentialDeadlock, first.call.site, ranks, cycle.count, words);
    // An empty message does not grow with the problem, and no known library makes its send wait.
    let is_empty = |it: &Station| matches!(it.wait, Wait::StandardSend(_, 0));
    let has_data = |it: &Station| matches!(it.wait, Wait::StandardSend(_, 1..));
    if is_empty(first) && !stations.iter().any(has_data) {
        finding.severity = Severity::Remark;
    }
    finding.related = related(profile, stations);
    finding
}

fn waiting(station: &Station) -> String {
    let next = station.next;
    match station.wait {
        Wait::StandardSend(channel, _) | Wait::SynchronousSend(channel) => {
            format!("wait for rank {next} to receive tag {}", channel.tag)
        }
        Wait::Receive(channel) => format!("wait for rank {next} to send tag {}", channel.tag),
        Wait::Collective(_) => format!("wait for rank {next} to enter"),
    }
}

/// The calls of the other ranks, and those that posted what a rank waits for.
fn related(profile: &Profile, stations: &[Station]) -> Vec<Related> {
    let mut calls: Vec<(SiteIndex, Vec<u32>, &Station)> = Vec::new();
    for (at, station) in stations.iter().enumerate() {
        let blocked = (at > 0).then_some(station.call.site);
        let posted = Some(station.posted).filter(|&site| site != station.call.site);
        for site in blocked.into_iter().chain(posted) {
            match calls.iter().position(|known| known.0 == site) {
                Some(known) => calls[known].1.push(station.rank),
                None if calls.len() < RELATED_CALLS => {
                    calls.push((site, vec![station.rank], station))
                }
                None => {}
            }
        }
    }
    let describe = |(site, ranks, first): (SiteIndex, Vec<u32>, &Station)| {
        let (ranks, function) = (RankSet::from_iter(ranks), &profile.sites[site].function);
        let what = match ranks.len() {
            _ if site != first.call.site => format!("the request comes from this {function}"),
            1 => format!("in {function}, would {}", waiting(first)),
            _ => format!("would wait in {function}"),
        };
        Related { site, message: format!("{}: {what}", ranks.describe()), ranks, excerpt: None }
    };
    calls.into_iter().map(describe).collect()
}
