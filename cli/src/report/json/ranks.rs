//! The JSON entries of the job, its ranks, their peers and the culprits among them.

use super::{Cost, computation::CodeEntry, listed};
use mpilens_analysis::{
    Analysis,
    efficiency::Efficiency,
    profile::{InCall, Pair, Profile, SiteIndex, ThreadRow},
    reasons::{Excess, State},
    waits::{Activity, Cause},
};
use serde::Serialize;

#[derive(Serialize)]
pub struct JobEntry<'a> {
    name: &'a str,
    program: &'a str,
    library: &'a str,
    world_size: u32,
    spawned: bool,
    /// Since 1970.
    launched_seconds: f64,
    missing_ranks: Option<String>,
    other_jobs: &'a [String],
    selected_ranks: Option<String>,
    selected_region: Option<&'a str>,
    redacted: bool,
    elapsed_seconds: f64,
    mpi_seconds: f64,
    mpi_share: f64,
    /// The part of the run that single records cover.
    recorded_share: f64,
    /// Whether waits were scaled up from that part.
    waits_estimated: bool,
    efficiency: Option<Efficiency>,
}

impl<'a> JobEntry<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let Profile { job, selection, redacted, .. } = &analysis.profile;
        let time = analysis.profile.time();
        Self {
            name: &job.name,
            program: &job.program,
            library: &job.library,
            world_size: job.world_size,
            spawned: job.spawned,
            launched_seconds: job.launched_ns as f64 * 1e-9,
            missing_ranks: listed(&job.missing),
            other_jobs: &job.others,
            selected_ranks: selection.ranks.as_ref().and_then(listed),
            selected_region: selection.region.as_deref(),
            redacted: *redacted,
            elapsed_seconds: time.elapsed,
            mpi_seconds: time.in_mpi,
            mpi_share: time.share,
            recorded_share: analysis.waits.covered_share,
            waits_estimated: analysis.waits.covered_share > analysis.waits.unbroken_share,
            efficiency: analysis.efficiencies.job,
        }
    }
}

#[derive(Serialize)]
pub struct RankEntry<'a> {
    rank: u32,
    host: &'a str,
    complete: bool,
    in_call: Option<&'a str>,
    last_seen: bool,
    threads: Vec<ThreadEntry<'a>>,
    /// The cores that the rank may run on.
    cores: Option<String>,
    elapsed_seconds: f64,
    mpi_seconds: f64,
    mpi_share: f64,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Serialize)]
struct ThreadEntry<'a> {
    thread: u32,
    in_call: Option<&'a str>,
    site: Option<SiteIndex>,
    file: Option<&'a str>,
    line: Option<u32>,
    polling: bool,
}

pub fn ranks(analysis: &Analysis) -> impl Iterator<Item = RankEntry<'_>> {
    let profile = &analysis.profile;
    let site = |call: Option<InCall>| call.map(|call| &profile.sites[call.site]);
    let with_waits = profile.ranks.iter().zip(&analysis.waits.ranks);
    with_waits.filter(|(rank, _)| rank.selected).map(move |(rank, &split)| {
        let threads = rank.threads.iter().map(|thread| {
            let site = site(thread.in_call);
            ThreadEntry {
                thread: thread.thread,
                in_call: site.map(|site| &*site.function),
                site: thread.in_call.map(|call| call.site),
                file: site.and_then(|site| site.call_frame().file.as_deref()),
                line: site.and_then(|site| site.call_frame().line),
                polling: thread.in_call.is_some_and(|call| call.polling),
            }
        });
        RankEntry {
            rank: rank.rank(),
            host: &rank.header.host,
            complete: rank.complete,
            in_call: site(rank.in_call()).map(|site| &*site.function),
            last_seen: rank.last_seen && !rank.complete,
            threads: threads.collect(),
            cores: listed(&rank.allowed_cores().collect()),
            elapsed_seconds: rank.elapsed_seconds,
            mpi_seconds: rank.mpi_seconds,
            mpi_share: rank.mpi_share(),
            cost: Cost::new(analysis, rank.figures, split),
        }
    })
}

#[derive(Serialize)]
pub struct ThreadRowEntry {
    rank: u32,
    #[serde(flatten)]
    row: ThreadRow,
}

pub fn threads(profile: &Profile) -> impl Iterator<Item = ThreadRowEntry> {
    profile.thread_rows().map(|(rank, row)| ThreadRowEntry { rank, row })
}

#[derive(Serialize)]
pub struct PeerEntry {
    from: u32,
    to: u32,
    messages: u64,
    bytes: u64,
}

impl From<Pair> for PeerEntry {
    fn from(Pair { from, to, traffic }: Pair) -> Self {
        Self { from, to, messages: traffic.messages, bytes: traffic.bytes }
    }
}

#[derive(Serialize)]
pub struct CulpritEntry<'a> {
    rank: u32,
    seconds: f64,
    late_seconds: f64,
    saving_seconds: Option<f64>,
    /// Whether any of the three was estimated from totals instead of single records.
    estimated: bool,
    state: Option<State>,
    waiting_ranks: Option<String>,
    causes: Vec<CauseEntry<'a>>,
}

#[derive(Serialize)]
struct CauseEntry<'a> {
    seconds: f64,
    between: Option<[Mention<'a>; 2]>,
    inside: Option<Mention<'a>>,
    code: Vec<CodeEntry<'a>>,
    waiting: Vec<WaitingEntry<'a>>,
}

#[derive(Serialize)]
struct WaitingEntry<'a> {
    #[serde(flatten)]
    at: Mention<'a>,
    seconds: f64,
}

/// A site, with the user's line.
#[derive(Serialize)]
struct Mention<'a> {
    site: SiteIndex,
    function: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
}

pub fn culprits(analysis: &Analysis) -> impl Iterator<Item = CulpritEntry<'_>> {
    let with_savings = analysis.waits.culprits.iter().zip(&analysis.predictions.culprits);
    with_savings.zip(&analysis.reasons).map(|((culprit, saving), reasons)| CulpritEntry {
        rank: culprit.rank,
        seconds: culprit.seconds,
        late_seconds: culprit.late_seconds,
        saving_seconds: saving.map(|saving| saving.seconds),
        estimated: saving.is_some_and(|saving| saving.is_estimate),
        state: reasons.state,
        waiting_ranks: listed(&culprit.victims),
        causes: culprit
            .causes
            .iter()
            .zip(&reasons.code)
            .map(|(it, code)| cause(&analysis.profile, it, code))
            .collect(),
    })
}

fn cause<'a>(profile: &'a Profile, cause: &Cause, code: &[Excess]) -> CauseEntry<'a> {
    let mention = |site: SiteIndex| {
        let (function, frame) = (&profile.sites[site].function, profile.sites[site].user_frame());
        Mention { site, function, file: frame.file.as_deref(), line: frame.line }
    };
    let (between, inside) = match cause.activity {
        Activity::Between(after, before) => (Some([after, before].map(mention)), None),
        Activity::Inside(site) => (None, Some(mention(site))),
        Activity::Unrecorded => (None, None),
    };
    let waiting = |&(site, seconds)| WaitingEntry { at: mention(site), seconds };
    let waiting = cause.waiting.iter().map(waiting).collect();
    let code = code
        .iter()
        .map(|it| CodeEntry::new(&profile.computation.frames[it.frame], it.seconds))
        .collect();
    CauseEntry { seconds: cause.seconds, between, inside, code, waiting }
}
