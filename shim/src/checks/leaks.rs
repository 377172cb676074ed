//! `handle-leak`: counts for each site the handles that it has made and that have not been freed.
//!
//! The counts are part of the totals, so they survive a library that runs out of handles.

use crate::{
    decode::{Arguments, form::Form},
    mpi::{Handle, HandleKind},
    sys::{lock::CallLock, memory},
    trace::{Recorder, Site, tally::Key},
};
use mpilens_bindings::ownership::Object;
use rustc_hash::{FxBuildHasher, FxHashMap};

static MAKERS: CallLock<Makers> = CallLock::new(Makers {
    newest: None,
    sites: FxHashMap::with_hasher(FxBuildHasher),
    of_groups: FxHashMap::with_hasher(FxBuildHasher),
});

/// By C handle.
struct Makers {
    /// Kept out of `sites`, since many programs free a handle before they make the next.
    newest: Option<(Handle, &'static Site)>,
    sites: FxHashMap<Handle, &'static Site>,
    /// A library may return the same group handle many times, so each has a list of (site, count).
    of_groups: FxHashMap<Handle, Vec<(&'static Site, u64)>>,
}

/// Runs before a call that frees a handle, since afterwards another thread may reuse its value.
#[inline(always)]
pub fn before_free<F: Form>(arguments: &Arguments<F>, recorder: &Recorder) -> Option<()> {
    arguments.route.ownership.filter(|(it, _)| it.frees)?;
    note_freed(subject(arguments)?, recorder)
}

/// As [`before_free`], given the C handle.
#[inline(always)]
pub fn note_freed((kind, handle): (HandleKind, Handle), recorder: &Recorder) -> Option<()> {
    let makers = &mut *MAKERS.lock();
    let site = match kind {
        HandleKind::Group => makers.take_group(handle)?,
        _ => makers.take(handle)?,
    };
    count(recorder, site, -1);
    Some(())
}

/// After a call that has succeeded, and may have made a handle.
#[inline(always)]
pub fn after_make<F: Form>(
    arguments: &Arguments<F>,
    recorder: &Recorder,
    site: &'static Site,
) -> Option<()> {
    arguments.route.ownership.filter(|(it, _)| !it.frees)?;
    let ((kind, handle), library) = (subject(arguments)?, arguments.dialect.library);
    if [0, library.comm_null, library.datatype_null, library.group_empty]
        .contains(&handle.to_c(kind))
    {
        return None;
    }
    let makers = &mut *MAKERS.lock();
    if kind == HandleKind::Group {
        makers.add_group(handle, site)?;
    } else if let Some(earlier) = makers.add(handle, site)? {
        // The handle's previous object was freed without our seeing it.
        count(recorder, earlier, -1);
    }
    count(recorder, site, 1);
    Some(())
}

#[inline]
fn count(recorder: &Recorder, site: &'static Site, change: i64) {
    let known = &recorder.own(site).unfreed;
    let counter = known.get().unwrap_or_else(|| recorder.tally.counter(Key::Unfreed(site.id)));
    known.set(Some(counter));
    counter.add(change as u64, 0);
}

/// The handle that the call makes or frees.
#[inline(always)]
fn subject<F: Form>(arguments: &Arguments<F>) -> Option<(HandleKind, Handle)> {
    let (ownership, position) = arguments.route.ownership?;
    let kind = match ownership.object {
        Object::Communicator => HandleKind::Communicator,
        Object::Datatype => HandleKind::Datatype,
        Object::Group => HandleKind::Group,
        Object::Operator => HandleKind::Op,
        Object::Window => HandleKind::Window,
        Object::File => HandleKind::File,
        Object::Info => HandleKind::Info,
        Object::ErrorHandler => HandleKind::ErrorHandler,
    };
    Some((kind, arguments.handle_at(position, kind, Some(0))?.canonical(kind)))
}

impl Makers {
    /// Returns the site that previously made this handle value, if any. `None` if out of memory.
    #[inline(always)]
    fn add(&mut self, handle: Handle, site: &'static Site) -> Option<Option<&'static Site>> {
        if let Some((handle, site)) = self.newest {
            memory::with_capacity_for_one(&mut self.sites)?.insert(handle, site);
        }
        self.newest = Some((handle, site));
        Some(if self.sites.is_empty() { None } else { self.sites.remove(&handle) })
    }

    #[inline(always)]
    fn take(&mut self, handle: Handle) -> Option<&'static Site> {
        let newest = self.newest.take_if(|&mut (newest, _)| newest == handle);
        newest.map(|(_, site)| site).or_else(|| self.sites.remove(&handle))
    }

    fn add_group(&mut self, handle: Handle, site: &'static Site) -> Option<()> {
        /// Beyond this length, entries are merged by site, or alternating sites would grow the
        /// list.
        const MAX_RUNS: usize = 64;
        let runs = memory::with_capacity_for_one(&mut self.of_groups)?.entry(handle).or_default();
        let searched = if runs.len() < MAX_RUNS { 1 } else { runs.len() };
        match runs.iter_mut().rev().take(searched).find(|(own, _)| own.id == site.id) {
            Some((_, count)) => *count += 1,
            None => runs.push((site, 1)),
        }
        Some(())
    }

    /// The site of the latest of the group's handles.
    fn take_group(&mut self, handle: Handle) -> Option<&'static Site> {
        let runs = self.of_groups.get_mut(&handle)?;
        let (site, count) = runs.pop()?;
        runs.extend((count > 1).then_some((site, count - 1)));
        if runs.is_empty() {
            self.of_groups.remove(&handle);
        }
        Some(site)
    }
}
