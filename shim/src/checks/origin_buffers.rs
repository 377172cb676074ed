//! The buffers of one-sided calls, which stay in use until a flush or the end of their epoch.

use super::{changed, windows};
use crate::{
    mpi::{
        Handle,
        requests::{self, Claim, Claimed, Holding, Watched},
    },
    sys::{lock, memory},
    trace::{Recorder, findings},
};
use mpilens_format::{BufferId, Fact, Name, SiteId};

/// The most open accesses per window whose buffers are tracked.
const MAX_OPEN: usize = 1 << 10;
/// How much of a watched get's buffer is looked at.
const WATCHED_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct OriginBuffers(Vec<Open>);

struct Open {
    target: u32,
    holder: Holder,
}

enum Holder {
    Window(Holding, Option<Box<Watch>>),
    /// The access's request holds the buffer claims, since completing it also releases them.
    Request(Handle),
}

pub enum Watch {
    Sent(Watched, BufferId),
    Fetched(Fetched),
}

/// The start of a get's buffer. The library writes each byte once, at any time until the get is
/// complete, so a byte that changes twice was also written by the program.
pub struct Fetched {
    site: SiteId,
    buffer: BufferId,
    address: usize,
    /// Each byte, and whether it has changed yet.
    bytes: Vec<(u8, bool)>,
}

impl Fetched {
    /// Before the get. `None` where the buffer has gaps or cannot be read, and where another
    /// process may write it as soon as the get is complete.
    pub fn new(claim: &Claim, buffer: BufferId) -> Option<Self> {
        let (address, length) = (claim.start as usize, (claim.end - claim.start) as usize);
        let is_own = claim.gapped.is_none() && !windows::is_exposed(address..address + length);
        let bytes = is_own.then(|| read(address, length.min(WATCHED_BYTES)))??;
        let bytes = bytes.into_iter().map(|byte| (byte, false)).collect();
        Some(Self { site: claim.site, buffer, address, bytes })
    }

    /// Rereads the buffer. `None` once a write is reported or the buffer can no longer be watched.
    pub fn look(mut self, recorder: &Recorder) -> Option<Self> {
        // Another thread may complete the get, and then write the buffer.
        let now = read(self.address, self.bytes.len()).filter(|_| !lock::calls_are_concurrent())?;
        for ((byte, has_changed), now) in self.bytes.iter_mut().zip(now) {
            if std::mem::replace(byte, now) != now && std::mem::replace(has_changed, true) {
                let finding = super::error_in(Name::BufferInUse, self.buffer);
                findings::raise(recorder, self.site, finding, || {
                    vec![("written", Fact::Number(1))]
                });
                return None;
            }
        }
        Some(self)
    }
}

fn read(address: usize, length: usize) -> Option<Vec<u8>> {
    let mut copy = vec![0; length];
    let copied = memory::gather(&[memory::block(address, length)], &mut copy).ok()?;
    (copied == length).then_some(copy)
}

impl OriginBuffers {
    pub fn has_room(&self) -> bool {
        self.0.len() < MAX_OPEN
    }

    pub fn hold(&mut self, target: u32, claimed: Claimed, watch: Option<Watch>) {
        let holding = requests::lock().buffers.open(claimed);
        self.0.push(Open { target, holder: Holder::Window(holding, watch.map(Box::new)) });
    }

    pub fn follow_request(&mut self, target: u32, request: Handle) {
        self.0.push(Open { target, holder: Holder::Request(request) });
    }

    /// Releases the buffers of accesses to `target`, or to all targets, before the call that
    /// completes them. If `ending` names that call, watched buffers are checked for changes.
    pub fn release(
        &mut self,
        target: Option<u32>,
        ending: Option<(&Recorder, SiteId)>,
    ) -> Released {
        let mut released = Released::default();
        for open in self.0.extract_if(.., |it| target.is_none_or(|target| target == it.target)) {
            let watch = match open.holder {
                Holder::Window(mut holding, watch) => {
                    requests::lock().buffers.close(&mut holding);
                    watch
                }
                Holder::Request(request) => {
                    released.requests.push(request);
                    None
                }
            };
            match watch.map(|it| *it).zip(ending) {
                Some((Watch::Sent(watched, buffer), (recorder, site))) => {
                    changed::check_watched(recorder, watched, buffer, site);
                }
                Some((Watch::Fetched(get), (recorder, _))) => {
                    released.gets.extend(get.look(recorder))
                }
                None => {}
            }
        }
        released
    }
}

#[derive(Default)]
pub struct Released {
    /// Requests whose buffer claims are still open.
    pub requests: Vec<Handle>,
    /// To be looked at once more after the call.
    pub gets: Vec<Fetched>,
}
