//! Pairs sends with receives, and the members' parts of each collective.
//!
//! The run is replayed in rounds, all processes in parallel. A round reads a little of each file
//! and forgets what it has matched, so memory follows what is in flight and not the run's length.
//! No file stays open. Messages are paired by MPI's ordering rule and collectives by their
//! ordinals: time only paces the rounds. What cannot be paired for certain is called unmatched.

mod align;
mod channels;
mod collectives;
mod epochs;
mod events;
mod lookahead;
mod messages;
mod numbers;
mod observer;
mod process;
mod queue;
pub(crate) mod records;
mod replay;
mod windows;

pub use align::aligned_clocks;
pub(crate) use channels::{Channel, Receiving, Sending};
pub(crate) use collectives::{Entry, Role};
pub use events::{End, Message, Reason};
pub(crate) use events::{Group, Lane, Link, Listener, Moment, Partner, Step};
pub use messages::messages;
pub use numbers::MessageNumbers;
pub(crate) use observer::Observer;
pub(crate) use replay::Replay;
pub(crate) use windows::Windows;
