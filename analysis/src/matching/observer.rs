//! Lets several stages observe one replay, so that the records are read and matched once.

use super::{Channel, Entry, Group, Link, Listener, Receiving, Sending, Step, events::Pair};
use crate::clocks::Time;
use mpilens_format::calls::Transfer;

/// A stage that follows a whole replay.
pub(crate) trait Observer {
    /// One for each process, by position. They are called in parallel.
    fn listeners(&mut self) -> Vec<&mut dyn Listener>;

    /// For work that needs all processes. No listener runs meanwhile.
    fn after_round(&mut self) {}
}

/// The listeners of all `observers`, those of one process next to each other.
pub fn by_process<'a>(observers: &'a mut [&mut dyn Observer]) -> Vec<&'a mut dyn Listener> {
    let mut each = Vec::from_iter(observers.iter_mut().map(|it| it.listeners().into_iter()));
    let mut all = Vec::new();
    for _ in 0..each.first().map_or(0, ExactSizeIterator::len) {
        all.extend(each.iter_mut().filter_map(Iterator::next));
    }
    all
}

/// All the listeners of one process.
pub struct Audience<'a, 'b, L> {
    first: &'a mut L,
    others: &'a mut [&'b mut dyn Listener],
}

impl<'a, 'b, L> Audience<'a, 'b, L> {
    /// `others` is the result of [`by_process`].
    pub fn each(firsts: &'a mut [L], others: &'a mut [&'b mut dyn Listener]) -> Vec<Self> {
        let mut chunks = others.chunks_mut((others.len() / firsts.len().max(1)).max(1));
        let audience = |first| Self { first, others: chunks.next().unwrap_or_default() };
        firsts.iter_mut().map(audience).collect()
    }
}

macro_rules! tell_all {
    ($($event:ident($($name:ident: $kind:ty),*);)*) => {$(
        #[inline]
        fn $event(&mut self, $($name: $kind),*) {
            self.first.$event($($name),*);
            self.others.iter_mut().for_each(|other| other.$event($($name),*));
        }
    )*};
}

#[deny(clippy::missing_trait_methods)]
impl<L: Listener> Listener for Audience<'_, '_, L> {
    tell_all! {
        transfer(step: &Step, transfer: &Transfer, group: Option<&Group>, outcome: Option<&Transfer>);
        read(step: &Step);
        spent();
        entered(step: &Step);
        finished(step: &Step, links: &[Link]);
        message(message: &Pair);
        collective(entries: &[Entry]);
        paired(send: &Sending, receive: &Receiving);
        contradicted(channel: Channel);
        unpaired_send(send: &Sending);
        unpaired_receive(receive: &Receiving);
        gathered(entries: &[Entry]);
        records_lost(time: Time);
        ended();
    }
}
