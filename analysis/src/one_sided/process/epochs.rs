//! What locks, flushes, posts and starts do to a process's accesses, and the signals that they carry.

use super::{Process, Shared};
use crate::one_sided::{
    access::{Access, Epoch},
    signals::Medium,
};
use mpilens_bindings::window::EpochCall::{self, *};
use mpilens_format::{Communicator, calls::Transfer};
use rustc_hash::FxHashMap;

/// Pairs the access epochs of each origin with the exposure epochs of each target: the nth start
/// that names a target meets its nth post that names the origin. By window, origin and target.
#[derive(Default)]
pub struct Posts(FxHashMap<(u64, u32, u32), (Vec<u64>, usize)>);

impl Posts {
    fn post(&mut self, pair: (u64, u32, u32), exposure: u64) {
        self.0.entry(pair).or_default().0.push(exposure);
    }

    /// `None` if the target has not posted yet.
    fn complete(&mut self, pair: (u64, u32, u32)) -> Option<u64> {
        let (posts, completed) = self.0.entry(pair).or_default();
        *completed += 1;
        posts.get(*completed - 1).copied()
    }
}

impl<'a> Process<'a> {
    /// Moves the accesses that the call completes to `done`.
    pub(super) fn enter_epoch_call(
        &mut self,
        transfer: &Transfer,
        scope: &Communicator,
        done: &mut Vec<Access<'a>>,
        shared: &mut Shared,
    ) {
        let Some(call) = self.epoch_call(transfer, shared) else { return };
        let (window, own, signal) = (scope.identity, self.rank.rank(), self.signal());
        let (origin, signals) = (self.origins.entry(window).or_default(), &mut shared.signals);
        match (call, transfer.peer.rank()) {
            (Flush { is_local }, Some(target)) => origin.flush(Some(target), is_local, done),
            (FlushAll { is_local }, _) => origin.flush(None, is_local, done),
            (Unlock, Some(target)) => {
                origin.flush(Some(target), false, done);
                let is_exclusive = origin.locks.get(&target) == Some(&true);
                signals.release(Medium::Locks { window, is_exclusive }, &signal);
            }
            (UnlockAll, _) => {
                origin.flush(None, false, done);
                signals.release(Medium::Locks { window, is_exclusive: false }, &signal);
            }
            (Sync, _) => signals.release(Medium::Sync(window), &signal),
            (Post, Some(peer)) => {
                shared.posts.post((window, peer, own), origin.waits);
                signals.release(Medium::Posts(window, peer), &signal);
            }
            (Complete, Some(target)) => {
                signals.release(Medium::Completions(window, target), &signal)
            }
            _ => {}
        }
    }

    pub(super) fn leave_epoch_call(
        &mut self,
        transfer: &Transfer,
        scope: &Communicator,
        shared: &mut Shared<'a, '_>,
    ) {
        let Some(call) = self.epoch_call(transfer, shared) else { return };
        let (window, own, target) = (scope.identity, self.rank.rank(), transfer.peer.rank());
        let (origin, signals) = (self.origins.entry(window).or_default(), &shared.signals);
        if let (Lock, Some(target)) = (call, target) {
            origin.locks.insert(target, transfer.tag != 0);
        }
        let (known, now) = (&mut self.known, self.now);
        // A library may take a lock as late as the call that releases it.
        if matches!(call, Lock | LockAll | Flush { .. } | FlushAll { .. } | Unlock | UnlockAll) {
            let after = |is_exclusive| Medium::Locks { window, is_exclusive };
            signals.observe(after(true), known);
            let is_exclusive = |target| origin.locks.get(&target) == Some(&true);
            if target.map_or(!origin.locks.is_empty(), is_exclusive) {
                signals.acquire(after(false), known, now);
            }
        }
        match call {
            Unlock => drop(target.and_then(|target| origin.locks.remove(&target))),
            LockAll | UnlockAll => origin.has_locked_all = call == LockAll,
            Sync => signals.acquire(Medium::Sync(window), known, now),
            Start | Complete => {
                origin.has_started = call == Start;
                signals.acquire(Medium::Posts(window, own), known, now);
            }
            Wait => {
                origin.waits += 1;
                signals.acquire(Medium::Completions(window, own), known, now);
            }
            _ => {}
        }
        if let (Complete, Some(target)) = (call, target) {
            let mut done = Vec::new();
            origin.flush(Some(target), false, &mut done);
            let Some(exposure) = shared.posts.complete((window, own, target)) else { return };
            for access in done {
                self.complete(Access { epoch: Epoch::Exposure(exposure), ..access }, shared);
            }
        }
    }

    fn epoch_call(&self, transfer: &Transfer, shared: &Shared) -> Option<EpochCall> {
        let share = self.rank.sites.get(transfer.site)?;
        shared.epoch_calls[share.site]
    }
}
