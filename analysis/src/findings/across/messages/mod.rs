//! `signature-mismatch`, `message-truncated` and `unreceived-message`.

mod inbox;
mod leftovers;
mod mismatches;
mod unreceived;

pub use inbox::Inbox;

use super::{Conclusion, unreturned::Unreturned};
use crate::{findings::Finding, matching::Sending};

impl<'a: 'b, 'b> Conclusion<'a, 'b> {
    pub fn messages(&mut self, inboxes: &mut [Inbox<'a>], open: &Unreturned) -> Vec<Finding> {
        let (job, gaps) = (self.job, self.gaps);
        let is_known = |at: u32| gaps[at as usize].has_all_messages() && job.process(at).is_at_rest;
        for &(receiver, send) in open.sends.iter().filter(|(_, it)| is_known(it.channel.source)) {
            inboxes[receiver as usize].sends.push(send);
        }
        for &receive in &open.receives {
            inboxes[receive.lane.process as usize].receives.push(receive);
        }
        let is_whole = job.profile.job.missing.is_empty() && (0..gaps.len() as u32).all(is_known);
        inboxes.iter_mut().for_each(|inbox| inbox.pair_leftovers(job, gaps, is_whole));
        let mut findings = self.mismatches(inboxes);
        findings.extend(self.unreceived(inboxes));
        findings
    }

    /// Such as `4 MPI_INT`.
    fn data_of(&self, send: &Sending) -> String {
        let signatures = &self.job.signatures;
        signatures.describe(signatures.number(send.channel.source, send.signature), send.bytes)
    }
}
