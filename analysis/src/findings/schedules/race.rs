//! Puts a wildcard receive that could have taken another message into words.

use super::{Description, Finding, Name, related};
use crate::{
    pack::Shelf,
    profile::{Profile, Site},
    symbols::Frame,
    unbuffered::{Found, Race},
};
use std::collections::BTreeSet;

/// `starving` are the races that may hang, though that is not proved.
pub fn remark(profile: &Profile, race: &Found<Race>, starving: &[Found<Race>]) -> Finding {
    let Race { wildcard, taken, rival, .. } = race.first;
    let mut words = Description::new(format!(
        "{} from MPI_ANY_SOURCE matched rank {}, and could have matched rank {}",
        profile.sites[wildcard.site].function, taken.channel.from, rival.channel.from
    ))
    .note("nothing orders the two sends, so the match may differ from run to run");
    if starving.iter().any(|it| it.first.wildcard.site == wildcard.site) {
        words = words.note(
            "a later receive names a rank whose message this one could have taken: it hangs \
             then, unless the program chooses its source by what came first",
        );
    }
    let help = "name the source, or tell the messages apart by their tags, if their order matters";
    finding(Name::MessageRace, race, words.help(help))
}

pub fn deadlock(profile: &Profile, race: &Found<Race>) -> Finding {
    let Race { wildcard, rival, starved, .. } = race.first;
    let (receiver, sender) = (wildcard.channel.to, rival.channel.from);
    let words = Description::new(format!(
        "rank {receiver} hangs if {} from MPI_ANY_SOURCE takes the message of rank {sender}",
        profile.sites[wildcard.site].function
    ))
    .note("nothing orders the two sends, so the match may differ from run to run")
    .note(format!("a later receive names rank {sender}, which would have no message left for it"))
    .help("name the source here too, or tell the messages apart by their tags");
    let mut finding = finding(Name::PotentialDeadlock, race, words);
    let needs = format!("this receive needs the message of rank {sender}");
    finding.related.splice(..0, starved.map(|site| related(site, receiver, needs)));
    finding
}

fn finding(name: Name, race: &Found<Race>, words: Description) -> Finding {
    let Race { wildcard, taken, rival, .. } = race.first;
    let label = format!("on rank {} this matched rank {}", taken.channel.to, taken.channel.from);
    let mut finding =
        Finding::new(name, wildcard.site, race.ranks.clone(), race.count, words.label(label));
    finding.argument = Some("source".to_owned());
    let sends = [(taken, "the message that matched"), (rival, "a message that could have matched")];
    finding.related = Vec::from(sends.map(|(send, what)| {
        related(send.site, send.channel.from, format!("{what}, with tag {}", send.channel.tag))
    }));
    finding
}

/// Whether the source shows that the program does not ask who sent the wildcard's message. One
/// that asks may choose its later receives by the answer, and then does not hang.
pub fn is_blind_to_sender(profile: &Profile, race: &Race) -> bool {
    let starved = race.starved.map_or("", |site| &profile.sites[site].key);
    let question = format_args!("blind {} {starved}", race.wildcard.any_tag);
    profile.ask(&profile.sites[race.wildcard.site], Shelf::Facts, question, || {
        reads_as_blind(profile, race)
    })
}

fn reads_as_blind(profile: &Profile, race: &Race) -> bool {
    let (sources, wildcard) = (&profile.sources, &profile.sites[race.wildcard.site]);
    let (frame, function) = (wildcard.call_frame(), &wildcard.function);
    let Some(starved) = race.starved.map(|site| &profile.sites[site]) else { return false };
    if may_read_message(profile, wildcard, starved) != Some(false) {
        return false;
    }
    let status = sources.expression(frame, function, wildcard.binding, "status");
    if status.is_some_and(|status| status.eq_ignore_ascii_case("MPI_STATUS_IGNORE")) {
        return sources.is_unchanged(frame);
    }
    let never_asks = |site: &Site| {
        site.stack[..=site.user_depth].iter().all(|frame| {
            sources.unchanged(frame).is_some_and(|file| {
                let text = file.whole_text().to_ascii_uppercase();
                let asks_tag = race.wildcard.any_tag && text.contains("MPI_TAG");
                !(text.contains("MPI_SOURCE") || text.contains("GET_SOURCE") || asks_tag)
            })
        })
    };
    never_asks(wildcard) && never_asks(starved)
}

/// The message itself may say who sent it, and so choose the later receive or its source.
/// `None` unless that receive follows in the text of the same procedure.
fn may_read_message(profile: &Profile, wildcard: &Site, later: &Site) -> Option<bool> {
    let (sources, frame) = (&profile.sources, wildcard.call_frame());
    let argument =
        |site: &Site, name| sources.argument(site.call_frame(), &site.function, site.binding, name);
    let Frame { procedure, path, .. } = later.call_frame();
    (frame.procedure == *procedure && frame.path == *path).then_some(())?;
    let (buffer, source) = (argument(wildcard, "buf")?, argument(later, "source")?);
    let start = sources.routine(later.call_frame(), &later.function, later.binding)?.start;
    let between = (buffer.span.end <= start).then_some(buffer.span.end..start)?;
    let names = |text: &str| {
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        let names = words.filter(|it| it.starts_with(char::is_alphabetic));
        BTreeSet::from_iter(names.map(str::to_ascii_uppercase))
    };
    let read = names(&format!("{} {}", sources.file(frame)?.text(between), source.text));
    Some(!names(&buffer.text).is_disjoint(&read))
}
