//! Splits the time of a call by what it was waiting for.

use crate::{
    clocks::{Time, seconds},
    matching::{Link, Partner, Reason},
};
use std::ops::{AddAssign, Range};

/// Seconds inside the calls that have single records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split {
    /// Until the message was sent.
    pub late_sender: f64,
    /// Until the receive was posted or, for a large message, waited for.
    pub late_receiver: f64,
    /// Until the last member entered a collective.
    pub late_arrival: f64,
    /// With every partner present: the library's own work.
    pub transfer: f64,
    /// Waiting or transfer, but a partner's records are missing.
    pub unmatched: f64,
}

impl Split {
    pub fn waiting(&self) -> f64 {
        self.late_sender + self.late_receiver + self.late_arrival
    }

    pub fn seconds(&self) -> f64 {
        self.waiting() + self.transfer + self.unmatched
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        Self {
            late_sender: self.late_sender * factor,
            late_receiver: self.late_receiver * factor,
            late_arrival: self.late_arrival * factor,
            transfer: self.transfer * factor,
            unmatched: self.unmatched * factor,
        }
    }
}

impl AddAssign for Split {
    fn add_assign(&mut self, other: Self) {
        self.late_sender += other.late_sender;
        self.late_receiver += other.late_receiver;
        self.late_arrival += other.late_arrival;
        self.transfer += other.transfer;
        self.unmatched += other.unmatched;
    }
}

impl Link {
    /// The partner, with the time at which it joined a call that ended at `end`. One that came
    /// later did not hold the call up.
    #[inline]
    pub fn partner_by(&self, end: Time) -> Option<Partner> {
        let partner = self.partner.filter(|partner| partner.time <= end)?;
        let time = if partner.attended <= end { partner.attended } else { partner.time };
        Some(Partner { time, ..partner })
    }
}

/// When the partners of a call joined it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Arrivals {
    /// The last time for each [`Reason`].
    until: [Time; 3],
    pub last: Option<Partner>,
    pub is_uncertain: bool,
}

impl Arrivals {
    #[inline]
    pub fn of(links: &[Link], end: Time) -> Self {
        let mut arrivals = Self::default();
        for link in links {
            arrivals.is_uncertain |= !link.is_certain;
            let Some(partner) = link.partner_by(end) else { continue };
            let until = &mut arrivals.until[partner.reason as usize];
            *until = partner.time.max(*until);
            let rank = |it: Partner| (it.time, std::cmp::Reverse(it.reason));
            if arrivals.last.is_none_or(|last| rank(partner) > rank(last)) {
                arrivals.last = Some(partner);
            }
        }
        arrivals
    }

    /// Each moment of `span` counts once, however many partners were still to come.
    #[inline]
    pub fn split(&self, span: Range<Time>) -> Split {
        let mut counted = span.start;
        let mut count_until = |until: Time| {
            let length = until.clamp(counted, span.end) - counted;
            counted += length;
            seconds(length)
        };
        let late_sender = count_until(self.until[Reason::LateSender as usize]);
        let late_arrival = count_until(self.until[Reason::LateArrival as usize]);
        let late_receiver = count_until(self.until[Reason::LateReceiver as usize]);
        let rest = count_until(span.end);
        let (transfer, unmatched) = if self.is_uncertain { (0.0, rest) } else { (rest, 0.0) };
        Split { late_sender, late_receiver, late_arrival, transfer, unmatched }
    }
}
