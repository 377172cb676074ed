//! The page's sites, with the frames and source lines that they share.

use crate::report::text::short_place;
use mpilens_analysis::{
    Analysis,
    findings::{Finding, Name},
    profile::{BufferUse, Listing, Profile, Site, SiteIndex},
    symbols::Frame,
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    table,
};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::path::Path;

const SECTION_FAULTS: [Name; 2] = [Name::SectionMistransfer, Name::SectionUnsupported];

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
    pub sources: Vec<Listing>,
    /// Calls on one line, or in one procedure without lines, share a frame.
    frame_numbers: FxHashMap<(String, &'a Option<String>), usize>,
    source_numbers: FxHashMap<&'a Path, usize>,
}

impl<'a> Tables<'a> {
    pub fn of(analysis: &'a Analysis, shown: &Shown) -> Self {
        let mut tables = Self::default();
        let of_sections = analysis.findings.iter().filter(|it| SECTION_FAULTS.contains(&it.name));
        let wrong = FxHashMap::from_iter(of_sections.map(|finding| (finding.site, finding)));
        for &index in &shown.0 {
            let site = &analysis.profile.sites[index];
            let stack: Vec<_> = site.stack.iter().map(|frame| tables.frame(frame)).collect();
            tables.add_source(site.user_frame(), analysis.profile.listing(site, site.user_depth));
            tables.sites.push(json!({
                "index": index,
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
                "sections": site.buffers.iter().filter_map(|used| section(used, site, wrong.get(&index))).collect::<Vec<_>>(),
            }));
        }
        tables
    }

    /// A frame of a sample, with its source.
    pub fn code(&mut self, profile: &Profile, frame: &'a Frame) -> usize {
        self.add_source(frame, profile.listing_of_code(frame));
        self.frame(frame)
    }

    pub fn frame(&mut self, frame: &'a Frame) -> usize {
        *self.frame_numbers.entry((frame.label(), &frame.procedure)).or_insert_with(|| {
            let (procedure, place, line) = (&frame.procedure, short_place(frame), frame.line);
            self.frames.push(
                json!({ "procedure": procedure, "place": place, "line": line, "source": null }),
            );
            self.frames.len() - 1
        })
    }

    /// Adds the lines around the frame's.
    fn add_source(&mut self, frame: &'a Frame, lines: Option<Listing>) -> Option<()> {
        let lines = lines?;
        let number = *self.source_numbers.entry(frame.path.as_deref()?).or_insert_with(|| {
            self.sources.push(Listing::new());
            self.sources.len() - 1
        });
        self.sources[number].extend(lines);
        let frame = self.frame(frame);
        self.frames[frame]["source"] = json!(number);
        Some(())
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

fn section(used: &BufferUse, site: &Site, fault: Option<&&Finding>) -> Option<Value> {
    let fault = fault.filter(|it| it.argument.as_ref() == Some(&used.buffer.argument));
    let shape = used.shape().filter(|_| used.is_strided())?;
    let dimensions = || shape.dimensions.iter();
    Some(json!({
        "name": used.expression.as_ref().unwrap_or(&used.buffer.argument),
        "elementBytes": shape.element_bytes,
        "extents": dimensions().map(|it| it.extent).collect::<Option<Vec<_>>>()?,
        "byteStrides": dimensions().map(|it| it.byte_stride).collect::<Vec<_>>(),
        "bytes": used.traffic().bytes,
        "fault": fault.map(|it| json!({"element": it.wrong_element, "instead": with_a_copy(used, site)})),
    }))
}

/// The call as it would be written with a contiguous copy.
fn with_a_copy(used: &BufferUse, site: &Site) -> String {
    let section = used.expression.as_deref().unwrap_or("section");
    let is_blocking = table::routine(&site.function).is_none_or(|it| it.mode() == Mode::Blocking);
    let lines = [
        Some(format!(
            "copy = {section}  ! an allocatable array{}",
            if is_blocking { "" } else { ", asynchronous" }
        )),
        Some(format!("call {}(..., {}=copy, ...)", site.function, used.buffer.argument)),
        (!is_blocking).then(|| "call MPI_Wait(request, MPI_STATUS_IGNORE)".to_owned()),
        (used.received.messages > 0).then(|| format!("{section} = copy")),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}
