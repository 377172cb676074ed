//! Gives a call from Python the site of its line, which the native stack does not tell.

use crate::{
    mpi::route::Route,
    sys::{
        frame::Frame,
        loader,
        python::{Interpreter, Position},
        settings, unwind,
    },
    trace::{Recorder, Site, sites},
};
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::{cell::RefCell, ops::Range};

/// Code that is compiled as the program runs can make any number. At this many, a thread starts afresh.
const MAX_KNOWN: usize = 1 << 15;

/// One thread's sites, by the site of the native stack and the script's frames.
#[derive(Default)]
pub struct Scripts(RefCell<FxHashMap<(SiteId, Vec<Position>), &'static Site>>);

impl Scripts {
    /// `native` is the site of the call's native stack. `None` if no script is running, as in a
    /// program that only links the interpreter.
    pub fn site(
        &self,
        python: &Interpreter,
        (recorder, stack): (&Recorder, Range<usize>),
        (frame, route): (Frame, &'static Route),
        native: &'static Site,
    ) -> Option<&'static Site> {
        let depth = settings::get().depth as usize;
        let positions = Vec::from_iter(python.positions().take(depth));
        positions.first()?;
        let known = &mut *self.0.borrow_mut();
        if known.len() >= MAX_KNOWN {
            known.clear();
        }
        let site = known.entry((native.id, positions)).or_insert_with_key(|(_, positions)| {
            let mut frames = unwind::walk(&frame.caller(), depth, &stack).frames;
            // The interpreter's frames change as it specialises the script's code.
            let is_interpreter = |&address: &usize| {
                let holds = |image: &loader::Image| Some(image.contains(python.address()));
                loader::with_image_at(address - 1, holds) == Some(true)
            };
            frames.truncate(frames.iter().position(is_interpreter).unwrap_or(depth).max(1));
            // SAFETY: they are this thread's frames now.
            let script = positions.iter().map(|it| unsafe { python.describe(it) }).collect();
            let numbered =
                sites::number((route.number, &route.symbol), native.region, &frames, script);
            recorder.site(numbered, route.operation.polls())
        });
        Some(site)
    }
}
