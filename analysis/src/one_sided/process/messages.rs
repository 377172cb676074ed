//! The signals that messages and collectives carry.

use super::{Process, Shared};
use crate::profile::Site;
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    Communicator,
    calls::{Kind, Peer, Stage, Transfer},
};

impl<'a> Process<'a> {
    /// At the start of a call.
    pub(super) fn give(&mut self, transfer: &Transfer, scope: &Communicator, shared: &mut Shared) {
        let signals = &mut shared.signals;
        let channel = |to| (scope.identity, self.rank.rank(), to, transfer.tag);
        match (transfer.kind, transfer.stage, transfer.peer) {
            (Kind::Send, Stage::Whole | Stage::Posted, Peer::Rank(to)) => {
                signals.send(channel(to), self.signal());
            }
            (Kind::Send, Stage::Cancelled, Peer::Rank(to)) => signals.drop_oldest(channel(to)),
            (Kind::Receive, Stage::Whole | Stage::Posted, peer) if peer != Peer::Null => {
                self.open_receives += 1;
            }
            (kind, Stage::Whole | Stage::Posted, _) if kind.is_collective() => {
                signals.enter((scope.identity, transfer.ordinal), &self.signal());
            }
            _ => {}
        }
    }

    /// At the end of the call at `site`.
    pub(super) fn take(
        &mut self,
        transfer: &Transfer,
        site: &Site,
        scope: &Communicator,
        shared: &mut Shared,
    ) {
        let Transfer { kind, stage, peer, tag, .. } = *transfer;
        let (signals, has_ended) =
            (&mut shared.signals, matches!(stage, Stage::Whole | Stage::Completed));
        let has_probed = matches!(site.operation, Operation::Probe { .. });
        let poster = self.site(transfer.site).map_or("", |site| &site.function);
        if kind.is_collective() && has_ended {
            let members = scope.members.len() + scope.remote.as_ref().map_or(0, |it| it.len());
            signals.leave((scope.identity, transfer.ordinal), members, &mut self.known, self.now);
        } else if kind == Kind::Send && has_ended && is_synchronous(poster) {
            signals.learn_all(&mut self.known, self.now);
        } else if matches!(kind, Kind::Receive | Kind::Probe)
            && (has_ended || has_probed)
            && peer != Peer::Null
        {
            let channel = peer.rank().map(|from| (scope.identity, from, self.rank.rank(), tag));
            let rivals = self.open_receives.saturating_sub(usize::from(kind == Kind::Receive));
            let channel = channel.filter(|&it| signals.peek(it, rivals, &mut self.known));
            // A partition is sent later than its request is started.
            if channel.is_none() || poster == "MPI_Precv_init" {
                signals.learn_all(&mut self.known, self.now);
            }
            // A receive whose message is unknown stays open: it may compete with any later one.
            if let Some(channel) = channel.filter(|_| kind == Kind::Receive && has_ended) {
                signals.drop_oldest(channel);
                self.open_receives = rivals;
            }
        }
    }
}

/// Whether the end of such a send shows that its receive has begun.
fn is_synchronous(function: &str) -> bool {
    matches!(function, "MPI_Ssend" | "MPI_Issend" | "MPI_Ssend_init")
}
