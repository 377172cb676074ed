//! Remarks: habits that are legal and slow, each with the time that its calls took in this run.

use super::{
    Description, Finding, Name,
    copies::{Copied, Reason},
};
use crate::{
    RankSet,
    profile::{BufferUse, Profile, Site, SiteIndex, Sizes, Traffic},
    units,
};
use mpilens_bindings::operation::{Collective, Operation};

/// Below this, a message costs its latency whatever its size.
const SMALL_BYTES: u64 = 256;
/// How often a rank must do something, on average, before it gets a remark.
const MANY_MESSAGES: u64 = 1000;
const MANY_POLLS: u64 = 1000;
const MANY_DATATYPES: u64 = 100;

struct Habit {
    name: Name,
    ranks: RankSet,
    count: u64,
    seconds: f64,
    argument: Option<String>,
    words: Description,
}

pub fn find(profile: &Profile, copies: &[Copied]) -> Vec<Finding> {
    let all_seconds: f64 = profile.selected_ranks().map(|rank| rank.thread_seconds()).sum();
    let remark = |index: SiteIndex, mut habit: Habit| {
        let share = if all_seconds > 0.0 { habit.seconds / all_seconds } else { 0.0 };
        let (time, share) = (units::seconds(habit.seconds), units::percent(share));
        habit.words.message += &format!(", taking {time} ({share} of the run)");
        let found = Finding::new(habit.name, index, habit.ranks, habit.count, habit.words);
        Finding { argument: habit.argument, seconds: Some(habit.seconds), ..found }
    };
    let of_site = |(index, site)| {
        let habits = [
            strided(index, site, copies),
            small_messages(site),
            polling(site),
            type_churn(site, profile),
        ];
        habits.into_iter().flatten().map(move |habit| remark(index, habit))
    };
    profile.selected_sites().flat_map(of_site).collect()
}

fn is_habitual(count: u64, many: u64, site: &Site) -> bool {
    count >= many * site.ranks.len()
}

/// The time of `count` of a site's calls, at their mean.
fn seconds_of(count: u64, site: &Site) -> f64 {
    site.figures.seconds * (count as f64 / site.figures.calls.max(1) as f64).min(1.0)
}

fn strided(index: SiteIndex, site: &Site, copies: &[Copied]) -> Option<Habit> {
    let from_here = &copies[copies.partition_point(|copy| copy.site < index)..];
    let is_copied = |used: &BufferUse| {
        let mut own = from_here.iter().take_while(|copy| copy.site == index);
        !site.binding.has_descriptors()
            && own.any(|it| it.argument == used.buffer.argument && it.reason != Reason::Computed)
    };
    let moving = site.buffers.iter().filter(|used| used.traffic().bytes > 0);
    let gapped: Vec<_> =
        moving.clone().filter(|used| used.is_strided() || is_copied(used)).collect();
    let first = gapped.first()?;
    let one_way = |way: fn(&BufferUse) -> Traffic| gapped.iter().map(|it| way(it)).sum::<Traffic>();
    let (sent, received) = (one_way(|it| it.sent).messages, one_way(|it| it.received).messages);
    let mut count = sent.max(received);
    // Some calls only send and others only receive: in a broadcast, or at the edges of a grid.
    if site.operation == Operation::Collective(Collective::Broadcast)
        || gapped.len() == moving.count()
    {
        count = count.max(sent.saturating_add(received).min(site.figures.calls));
    }
    let mut ranks = RankSet::default();
    gapped.iter().for_each(|used| ranks.add_all(&used.ranks));
    let bytes = units::bytes(one_way(BufferUse::traffic).bytes);
    let why = if first.is_strided() {
        "the library makes a datatype for the section at each call, and moves it piece by piece"
    } else {
        "the compiler copies the section in and out around each call, which takes further time"
    };
    let words = Description::new(format!("{} moved {bytes} with gaps", site.function))
        .label("not contiguous")
        .note(why)
        .help("order the dimensions so that this section is contiguous, or pack it once yourself");
    let argument = Some(first.buffer.argument.clone());
    let seconds = seconds_of(count, site);
    Some(Habit { name: Name::Strided, ranks, count, seconds, argument, words })
}

fn small_messages(site: &Site) -> Option<Habit> {
    let small = site.messages().filter(|(class, _)| *Sizes::bounds(*class).end() < SMALL_BYTES);
    let Traffic { messages, bytes } = small.map(|(_, traffic)| traffic).sum();
    is_habitual(messages, MANY_MESSAGES, site).then(|| {
        let (function, mean) = (&site.function, units::bytes(bytes / messages));
        let sent = units::plural(messages, "message");
        let words = Description::new(format!("{function} moved {sent} of about {mean}"))
            .label(format!("under {SMALL_BYTES} bytes a message"))
            .note("each message pays the full latency, however little it holds")
            .help("gather the values in an array, and send that once");
        let (ranks, seconds) = (site.ranks.clone(), seconds_of(messages, site));
        Habit { name: Name::SmallMessages, ranks, count: messages, seconds, argument: None, words }
    })
}

fn polling(site: &Site) -> Option<Habit> {
    let (count, calls) = (site.empty_polls, site.figures.calls);
    (is_habitual(count, MANY_POLLS, site) && count >= calls / 2).then(|| {
        let (empty, all) = (units::count(count), units::count(calls));
        let message = format!("{} found nothing in {empty} of {all} calls", site.function);
        let mut words = Description::new(message)
            .label("polled over and over")
            .help("block in MPI_Wait or MPI_Probe when there is no other work, or poll less often");
        if site.untimed_polls > 0 {
            words = words.note("the time is estimated from a sample of the polls");
        }
        Habit {
            name: Name::Polling,
            ranks: site.ranks.clone(),
            count,
            seconds: seconds_of(count, site),
            argument: None,
            words,
        }
    })
}

fn type_churn(site: &Site, profile: &Profile) -> Option<Habit> {
    let count = site.figures.calls;
    if site.function != "MPI_Type_commit" || !is_habitual(count, MANY_DATATYPES, site) {
        return None;
    }
    let sites = || profile.selected_sites().map(|(_, site)| site);
    let frees = sites().filter(|other| other.operation == Operation::FreeDatatype);
    if frees.map(|other| u128::from(other.figures.calls)).sum::<u128>() < u128::from(count / 2) {
        return None;
    }
    // Assume that `MPI_Type_*` calls beside the commit create and free these datatypes.
    let is_beside = |other: &&Site| {
        other.function.starts_with("MPI_Type_")
            && other.function != site.function
            && other.call_frame().procedure == site.call_frame().procedure
            && other.addresses.get(1) == site.addresses.get(1)
            && other.figures.calls == count
    };
    let beside: f64 = sites().filter(is_beside).map(|other| other.figures.seconds).sum();
    let made = units::plural(count, "datatype");
    let words = Description::new(format!("{made} were made here and freed again"))
        .label("committed over and over")
        .note("a commit analyses the layout, and that work is lost when the datatype is freed")
        .help("make the datatype once, before the loop, and keep it");
    let (ranks, seconds) = (site.ranks.clone(), site.figures.seconds + beside);
    Some(Habit { name: Name::TypeChurn, ranks, count, seconds, argument: None, words })
}
