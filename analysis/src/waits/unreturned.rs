//! Splits the time of the calls that had not returned, which have no single records.

use super::Split;
use crate::{
    profile::{InCall, Profile},
    status::{Part, Snapshot, Status},
};
use mpilens_format::Direction;

/// The open calls of the process at `position`. `recorded` gives the seconds that records account
/// for at a call's site.
pub fn splits(
    profile: &Profile,
    status: &Status,
    position: usize,
    recorded: impl Fn(&InCall) -> f64,
) -> impl Iterator<Item = (InCall, Split)> {
    let rank = &profile.ranks[position];
    status.threads_of(position).iter().filter_map(move |seen| {
        let call = rank.threads.iter().find(|it| it.thread == seen.thread)?.in_call?;
        let seconds = match call.polling {
            false if call.is_counted => return None,
            false => call.seconds,
            // This run of polls is in the totals but not the records, so it is their difference.
            true if rank.records_end.is_none() => {
                let all = rank.sites.get(call.local_site)?.figures.seconds;
                (all - recorded(&call)).clamp(0.0, call.seconds)
            }
            true => return None,
        };
        Some((call, split(seen, seconds)))
    })
}

fn split(seen: &Snapshot, seconds: f64) -> Split {
    let mut split = Split::default();
    let part = match &seen.part {
        Part::None => &mut split.transfer,
        _ if seen.is_moving => &mut split.unmatched,
        Part::Messages(messages)
            if messages.ends.iter().all(|it| it.direction == Direction::Sent) =>
        {
            &mut split.late_receiver
        }
        Part::Messages(_) => &mut split.late_sender,
        _ if seen.awaiting.is_some() => &mut split.late_arrival,
        _ => &mut split.unmatched,
    };
    *part = seconds;
    split
}
