//! The requests that have one handle, oldest first.

use super::requests::{Claim, Request};
use mpilens_format::SiteId;
use std::collections::VecDeque;

/// Older ones are only counted. Having finished at once, they have nothing more to tell.
const MAX_KEPT: usize = 1 << 13;
/// How far from either end to look for the variable that a request was stored in.
const SEARCH: usize = 8;

#[derive(Default)]
pub struct Queue {
    pub open: VecDeque<Request>,
    pub only_counted: Vec<(SiteId, u64)>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.only_counted.is_empty()
    }

    pub fn push(&mut self, request: Request) {
        if self.open.len() == MAX_KEPT
            && let Some(oldest) = self.open.pop_front()
        {
            match self.only_counted.iter_mut().find(|(site, _)| *site == oldest.plan.site) {
                Some((_, count)) => *count += 1,
                None => self.only_counted.push((oldest.plan.site, 1)),
            }
        }
        if self.open.capacity() == 0 {
            self.open.reserve_exact(1);
        }
        self.open.push_back(request);
    }

    /// The index of the request that the program means by the handle at `variable`.
    pub fn choose(&self, variable: usize, claim: Claim) -> Option<usize> {
        let newest = self.open.len().checked_sub(1)?;
        match claim {
            Claim::Numbered(number) => {
                self.open.iter().rposition(|open| open.number == number).or(Some(newest))
            }
            Claim::Current if self.open[newest].has_own_handle() => Some(newest),
            Claim::Current | Claim::Sharing => {
                let shares = |&index: &usize| !self.open[index].has_own_handle();
                let near_ends = (0..=newest).take(SEARCH).chain((0..=newest).rev().take(SEARCH));
                let stored_there =
                    near_ends.filter(shares).find(|&index| self.open[index].variable == variable);
                stored_there.or_else(|| (0..=newest).find(shares))
            }
        }
    }

    /// Returns false if there is none.
    pub fn remove_counted(&mut self) -> bool {
        let Some((_, count)) = self.only_counted.last_mut() else { return false };
        *count -= 1;
        self.only_counted.pop_if(|(_, count)| *count == 0);
        true
    }
}
