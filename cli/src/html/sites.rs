//! The page's sites, with the frames and source lines that they share.

use crate::report::text::short_place;
use mpilens_analysis::{
    Analysis,
    profile::{BufferUse, Profile, Site, SiteIndex},
    symbols::Frame,
};
use mpilens_bindings::operation::Operation;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf};

/// gfortran names a statement's last line, so more come before it.
const LINES_BEFORE: u32 = 4;
const LINES_AFTER: u32 = 2;
const LONGEST_LINE: usize = 240;

/// The sites that the page shows. Starting and ending MPI would dwarf a short run's own calls.
pub struct Shown(Vec<SiteIndex>);

impl Shown {
    pub fn of(profile: &Profile) -> Self {
        let own = profile.selected_sites().filter(|(_, site)| !site.starts_or_ends_mpi());
        Self(own.map(|(index, _)| index).collect())
    }

    pub fn position(&self, site: SiteIndex) -> Option<usize> {
        self.0.binary_search(&site).ok()
    }
}

#[derive(Default)]
pub struct Tables<'a> {
    pub sites: Vec<Value>,
    pub frames: Vec<Value>,
    pub sources: Vec<BTreeMap<u32, String>>,
    /// Calls on one line, or in one procedure without lines, share a frame.
    frame_numbers: FxHashMap<(String, &'a Option<String>), usize>,
    source_numbers: FxHashMap<PathBuf, usize>,
}

impl<'a> Tables<'a> {
    pub fn of(analysis: &'a Analysis, shown: &Shown) -> Self {
        let mut tables = Self::default();
        for &index in &shown.0 {
            let site = &analysis.profile.sites[index];
            let stack: Vec<_> = site.stack.iter().map(|frame| tables.frame(frame)).collect();
            let source = tables.source(&analysis.profile, site);
            tables.frames[stack[site.user_depth]]["source"] = json!(source);
            tables.sites.push(json!({
                "function": site.function,
                "binding": site.binding,
                "kind": kind(site),
                "stack": stack,
                "userDepth": site.user_depth,
                "ranks": site.ranks.describe(),
                "calls": site.figures.calls,
                "seconds": site.figures.seconds,
                "waitSeconds": analysis.waits.sites[index].waiting().min(site.figures.seconds),
                "transferSeconds": analysis.waits.sites[index].transfer,
                "sent": site.figures.bytes_sent,
                "received": site.figures.bytes_received,
                "sections": site.buffers.iter().filter_map(section).collect::<Vec<_>>(),
            }));
        }
        tables
    }

    fn frame(&mut self, frame: &'a Frame) -> usize {
        *self.frame_numbers.entry((frame.label(), &frame.procedure)).or_insert_with(|| {
            let (procedure, place, line) = (&frame.procedure, short_place(frame), frame.line);
            self.frames.push(
                json!({ "procedure": procedure, "place": place, "line": line, "source": null }),
            );
            self.frames.len() - 1
        })
    }

    /// Adds the lines around the site's, and gives their file's number.
    fn source(&mut self, profile: &Profile, site: &Site) -> Option<usize> {
        let Site { stack, user_depth, function, binding, .. } = site;
        let file = profile.sources.file_with_call(stack, *user_depth, function, *binding)?;
        let line = site.user_frame().line?;
        let number = *self.source_numbers.entry(file.path().to_owned()).or_insert_with(|| {
            self.sources.push(BTreeMap::new());
            self.sources.len() - 1
        });
        let near = line.saturating_sub(LINES_BEFORE).max(1)..=line.saturating_add(LINES_AFTER);
        let text = |line| Some((line, file.line(line)?.chars().take(LONGEST_LINE).collect()));
        self.sources[number].extend(near.filter_map(text));
        Some(number)
    }
}

/// What a site is coloured by.
fn kind(site: &Site) -> &'static str {
    use Operation::*;
    match site.operation {
        Send | Receive | SendReceive | MatchedReceive | Probe { .. } | Start => "point-to-point",
        Complete(_) | Poll => "completion",
        Collective(_) | Neighbourhood(_) | NewCommunicator(_) => "collective",
        _ if site.function.starts_with("MPI_File_") => "file",
        OneSided(_) => "one-sided",
        _ if site.function.starts_with("MPI_Win_") => "one-sided",
        _ => "other",
    }
}

fn section(used: &BufferUse) -> Option<Value> {
    let shape = used.shape().filter(|_| used.is_strided())?;
    let dimensions = || shape.dimensions.iter();
    Some(json!({
        "name": used.expression.as_ref().unwrap_or(&used.buffer.argument),
        "elementBytes": shape.element_bytes,
        "extents": dimensions().map(|it| it.extent).collect::<Option<Vec<_>>>()?,
        "byteStrides": dimensions().map(|it| it.byte_stride).collect::<Vec<_>>(),
        "bytes": used.traffic().bytes,
    }))
}
