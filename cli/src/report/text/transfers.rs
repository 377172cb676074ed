//! Every transfer in order. The list may be endless, so its columns have fixed widths.

use super::{Page, short_place, table::one_line};
use crate::terminal::HEADING;
use mpilens_analysis::{
    profile::Site,
    transfers::{self, TimedTransfer},
};
use mpilens_format::calls::{Kind, Peer, Stage, Transfer};
use std::io::{self, Write};

impl Page<'_> {
    pub(super) fn write_transfers(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut all = transfers::in_order(self.profile, &self.analysis.clocks).peekable();
        if all.peek().is_none() {
            let why = if self.analysis.knows_waits() { "" } else { ": it kept no single records" };
            return writeln!(out, "\nThe run shows no transfer{why}.");
        }
        let titles = ["Seconds", "Rank", "Function", "Peer", "Tag", "Sent B", "Received B", "Line"];
        writeln!(out, "\n{HEADING}{}{HEADING:#}", row(titles.map(String::from)))?;
        all.try_for_each(|timed| writeln!(out, "{}", row(self.cells(timed))))
    }

    fn cells(&self, timed: TimedTransfer) -> [String; 8] {
        let (site, transfer) = (&self.profile.sites[timed.site], &timed.transfer);
        let bytes = |bytes: u64| match transfer.stage {
            _ if bytes == 0 => String::new(),
            Stage::Cancelled => format!("-{bytes}"),
            _ => bytes.to_string(),
        };
        let thread = if timed.thread > 0 { format!(".{}", timed.thread) } else { String::new() };
        let place = [short_place(site.user_frame()), expressions(site, transfer)].join("  ");
        [
            format!("{:.6}", timed.nanoseconds as f64 / 1e9),
            format!("{}{thread}", timed.rank),
            one_line(&site.function),
            peer(transfer),
            transfers::tag(transfer).map(|tag| tag.to_string()).unwrap_or_default(),
            bytes(transfer.sent),
            bytes(transfer.received),
            one_line(place.trim_end()),
        ]
    }
}

fn row([time, rank, function, peer, tag, sent, received, line]: [String; 8]) -> String {
    format!(
        "{time:>11}  {rank:>6}  {function:<20}  {peer:<10}  {tag:>5}  {sent:>10}  {received:>10}  \
         {line}"
    )
}

fn peer(transfer: &Transfer) -> String {
    let relation = match transfer.kind {
        _ if transfer.stage == Stage::Cancelled => return "cancelled".to_owned(),
        Kind::Send => "to",
        Kind::Receive | Kind::Probe => "from",
        Kind::OneSided | Kind::Epoch => "at",
        Kind::Collective | Kind::Neighbourhood | Kind::File => "root",
    };
    match transfer.peer {
        Peer::Rank(rank) => format!("{relation} {rank}"),
        Peer::Null => "no process".to_owned(),
        Peer::Outside => "other job".to_owned(),
        Peer::None | Peer::Any => String::new(),
    }
}

/// What the site passes for the directions in which the transfer moved data.
fn expressions(site: &Site, transfer: &Transfer) -> String {
    let moved = site.buffers.iter().filter(|used| {
        (transfer.sent > 0 && used.sent.bytes > 0)
            || (transfer.received > 0 && used.received.bytes > 0)
    });
    let mut expressions: Vec<&str> = moved.filter_map(|used| used.expression.as_deref()).collect();
    expressions.dedup();
    expressions.join(", ")
}
