//! The status as JSON. Its fields are promised: add to them, and change none.

use super::life_name;
use crate::report::json::{SCHEMA, WarningEntry};
use mpilens_analysis::{
    profile::{Profile, Rank, SiteIndex},
    status::{Group, Life, Problem, State, Status, Suspicion, Version, Waiting},
};
use serde_json::{Value, json};

pub fn json(profile: &Profile, status: &Status) -> Value {
    let rank = |(rank, &life): (&Rank, &Life)| {
        let (host, pid) = (&rank.header.host, rank.header.pid);
        json!({"rank": rank.rank(), "host": host, "pid": pid, "life": life_name(life)})
    };
    json!({
        "schema": SCHEMA,
        "job": profile.job.name,
        "world_size": profile.job.world_size,
        "ranks": Vec::from_iter(profile.ranks.iter().zip(&status.lives).map(rank)),
        "groups": Vec::from_iter(status.groups.iter().map(|it| group(profile, it))),
        "problems": Vec::from_iter(status.problems.iter().map(|it| problem(profile, it))),
        "suspicions": Vec::from_iter(status.suspicions.iter().map(suspicion)),
        "warnings": Vec::from_iter(profile.warnings.iter().map(WarningEntry::from)),
    })
}

fn group(profile: &Profile, group: &Group) -> Value {
    let state = match group.state {
        State::InCall => "in-call",
        State::Polling => "polling",
        State::Computing => "computing",
        State::Finished => "finished",
    };
    json!({
        "ranks": group.ranks.to_string(),
        "thread": group.thread,
        "life": life_name(group.life),
        "state": state,
        "last_seen": group.last_seen,
        "call": group.site.map(|site| call(profile, site)),
        "least_seconds": group.site.map(|_| group.seconds.0),
        "most_seconds": group.site.map(|_| group.seconds.1),
        "waits": Vec::from_iter(group.waiting.iter().map(waiting)),
    })
}

fn waiting(waiting: &Waiting) -> Value {
    json!({
        "ranks": waiting.ranks.to_string(),
        "on": waiting.on.ranks.to_string(),
        "on_each": waiting.on.needs_each,
        "on_others_too": waiting.on.is_partial,
        "communicator": waiting.communicator.map(|it| it.name.to_string()),
        "tag": waiting.tag,
        "may_be_moving": waiting.is_moving,
    })
}

fn problem(profile: &Profile, problem: &Problem) -> Value {
    let version = |Version { site, root, ranks }: &Version| json!({"ranks": ranks.to_string(), "call": call(profile, *site), "root": root});
    match problem {
        Problem::Cycle { ranks } => json!({"kind": "cycle", "cycle": ranks}),
        Problem::DifferentCollectives { communicator, ordinal, calls } => json!({
            "kind": "different-collectives",
            "communicator": communicator.name.to_string(),
            "ordinal": ordinal,
            "calls": Vec::from_iter(calls.iter().map(version)),
        }),
        Problem::Abandoned { waiting, gone } => {
            json!({"kind": "abandoned", "ranks": waiting.to_string(), "on": gone.to_string()})
        }
    }
}

fn suspicion(Suspicion { cycle, polling, threaded, in_callback }: &Suspicion) -> Value {
    json!({
        "cycle": cycle,
        "polling": polling.to_string(),
        "threaded": threaded.to_string(),
        "in_callback": in_callback.to_string(),
    })
}

fn call(profile: &Profile, site: SiteIndex) -> Value {
    let (function, frame) = (&profile.sites[site].function, profile.sites[site].user_frame());
    json!({
        "function": function,
        "procedure": frame.procedure,
        "file": frame.file,
        "line": frame.line,
        "place": frame.place(),
    })
}
