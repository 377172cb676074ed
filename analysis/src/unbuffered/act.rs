//! What a rank does in the replay: it posts operations, and waits for them.

use crate::{clocks::Time, profile::SiteIndex};
use mpilens_bindings::operation::Operation;

/// Names an operation within its rank.
pub type Key = u64;

#[derive(Clone, Copy, Debug)]
pub enum Act {
    Send(Key, Send),
    Receive(Key, Receive),
    /// A receive that was cancelled, or whose message is unknown. It is open until it is awaited.
    Listen(Key, Pattern),
    /// A send that was cancelled. It is open until it is awaited.
    Offer(Key),
    Join(Key, Part),
    Await(Key, Call),
    /// The rank may have synchronised with any event up to this time, unseen by the records.
    Learn(Time),
}

/// The messages of one channel are received in the order of their sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Channel {
    pub communicator: u64,
    pub from: u32,
    pub to: u32,
    pub tag: i32,
}

/// What a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub communicator: u64,
    pub source: Option<u32>,
    pub tag: Option<i32>,
}

impl Channel {
    /// The patterns with `MPI_ANY_SOURCE` that accept its messages.
    pub fn wildcards(&self) -> [Pattern; 2] {
        [Some(self.tag), None].map(|tag| Pattern {
            communicator: self.communicator,
            source: None,
            tag,
        })
    }

    /// All patterns that accept its messages.
    pub fn patterns(&self) -> impl Iterator<Item = Pattern> {
        let source = Some(self.from);
        self.wildcards().into_iter().flat_map(move |it| [it, Pattern { source, ..it }])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// Also a ready send, which a library may treat as a standard one.
    Standard,
    Synchronous,
    Buffered,
}

#[derive(Clone, Copy, Debug)]
pub struct Send {
    pub channel: Channel,
    pub site: SiteIndex,
    pub mode: SendMode,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Receive {
    /// The channel of the message that it matched in the run.
    pub channel: Channel,
    pub site: SiteIndex,
    pub posted: Time,
    /// Whether it could have taken a message from another rank.
    pub any_source: bool,
    pub any_tag: bool,
    /// A probe sees the next message without consuming it.
    pub is_probe: bool,
    /// Whether the rank cannot finish without it.
    pub is_needed: bool,
}

impl Receive {
    pub fn wildcard(&self) -> Option<Pattern> {
        self.any_source.then(|| self.channel.wildcards()[usize::from(self.any_tag)])
    }
}

/// One member's part in a collective.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub communicator: u64,
    pub ordinal: u64,
    pub site: SiteIndex,
    pub members: u32,
    pub root: Option<u32>,
    pub operation: Operation,
    /// Whether other members may depend on this one, and this one on others.
    pub gives: bool,
    pub needs: bool,
    /// Whether no library can let it leave before all have entered.
    pub needs_all: bool,
}

/// A call that finished an operation.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub site: SiteIndex,
    pub end: Time,
    /// Whether the call had to wait for this operation, unlike a test or a wait for any of several.
    pub blocks: bool,
}
