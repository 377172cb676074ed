//! The requests that have one handle, oldest first.

use super::requests::{Claim, Fate, Request};
use crate::process::note_trouble;
use mpilens_format::SiteId;
use std::collections::VecDeque;

/// Older ones are only counted. Having finished at once, they have nothing more to tell.
const MAX_KEPT: usize = 1 << 13;
/// Room for more than this is given back once they have finished.
const KEPT_ROOM: usize = 64;
/// How far from either end to look for the variable that a request was stored in.
const SEARCH: usize = 8;

#[derive(Default)]
pub struct Queue {
    pub open: VecDeque<Request>,
    /// By site. Those that could be no leak have none.
    pub only_counted: Vec<(Option<SiteId>, u64)>,
}

impl Queue {
    pub const fn new() -> Self {
        Self { open: VecDeque::new(), only_counted: Vec::new() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.only_counted.is_empty()
    }

    #[inline]
    pub fn push(&mut self, request: Request) {
        if self.open.len() == MAX_KEPT
            && let Some(oldest) = self.open.pop_front()
        {
            self.only_count(&oldest);
        }
        if self.open.capacity() == 0 {
            self.open.reserve_exact(1);
        }
        self.open.push_back(request);
    }

    #[cold]
    fn only_count(&mut self, request: &Request) {
        let site = request.is_unfinished().then_some(request.plan.site);
        match self.only_counted.iter_mut().find(|(known, _)| *known == site) {
            Some((_, count)) => *count += 1,
            None => {
                self.only_counted.push((site, 1));
                note_trouble(&format!(
                    "more than {MAX_KEPT} requests that finished at once were open together, so \
                     the single records lack the ends of the older ones; counts and bytes are exact"
                ));
            }
        }
    }

    /// Shows `look` the request that the program means by the handle at `variable`. Returns
    /// whether there is one.
    #[inline(always)]
    pub fn visit(
        &mut self,
        variable: usize,
        claim: Claim,
        fate: Fate,
        look: &mut dyn FnMut(&mut Request),
    ) -> bool {
        let Some(index) = self.choose(variable, claim) else {
            return fate != Fate::Keep && self.remove_counted();
        };
        let request = &mut self.open[index];
        look(request);
        if request.meets(fate) {
            match index {
                0 => drop(self.open.pop_front()),
                _ => drop(self.open.remove(index)),
            }
            if self.open.is_empty() && self.open.capacity() > KEPT_ROOM {
                self.open = VecDeque::new();
            }
        }
        true
    }

    #[inline(always)]
    fn choose(&self, variable: usize, claim: Claim) -> Option<usize> {
        let newest = self.open.len().checked_sub(1)?;
        let shares = |&index: &usize| !self.open[index].has_own_handle();
        match claim {
            Claim::Numbered(number) => {
                self.open.iter().rposition(|open| open.number == number).or(Some(newest))
            }
            Claim::Current if !shares(&newest) => Some(newest),
            Claim::Current | Claim::Sharing => {
                let is_stored =
                    |open: &Request| open.variable == variable && !open.has_own_handle();
                let near_end = || self.open.iter().rev().take(SEARCH).position(is_stored);
                (self.open.iter().take(SEARCH).position(is_stored))
                    .or_else(|| near_end().map(|distance| newest - distance))
                    .or_else(|| (0..=newest).find(shares))
            }
        }
    }

    /// Returns false if there is none.
    fn remove_counted(&mut self) -> bool {
        let Some((_, count)) = self.only_counted.last_mut() else { return false };
        *count -= 1;
        self.only_counted.pop_if(|(_, count)| *count == 0);
        true
    }
}
