//! The JSON entries of sites, functions, variables and regions.

use super::{Cost, listed};
use mpilens_analysis::{
    Analysis,
    efficiency::Efficiency,
    profile::{BufferUse, Figures, Profile, SiteIndex, Sizes},
    symbols::Frame,
    views::{self, Variable},
};
use mpilens_bindings::{descriptor::ElementType, symbol::Binding};
use mpilens_format::{BufferShape, Direction};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
pub struct SiteEntry<'a> {
    id: SiteIndex,
    function: &'a str,
    binding: Binding,
    file: Option<&'a str>,
    line: Option<u32>,
    stack: Vec<FrameEntry<'a>>,
    /// The place in `stack` of the line that views lead with.
    user_frame: usize,
    ranks: Option<String>,
    #[serde(flatten)]
    cost: Cost,
    empty_polls: u64,
    untimed_polls: u64,
    buffers: Vec<BufferEntry<'a>>,
    sizes: Vec<SizeEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by_rank: Option<Vec<ShareEntry>>,
}

#[derive(Serialize)]
struct FrameEntry<'a> {
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    path: Option<&'a str>,
    inlined: bool,
    binary: Option<&'a str>,
    offset: u64,
}

#[derive(Serialize)]
struct ShareEntry {
    rank: u32,
    #[serde(flatten)]
    figures: Figures,
}

pub fn sites(analysis: &Analysis, with_ranks: bool) -> impl Iterator<Item = SiteEntry<'_>> {
    let by_rank = with_ranks.then(|| views::figures_by_rank(&analysis.profile));
    views::sites(&analysis.profile).into_iter().map(move |group| {
        let (id, site) = (group.sites[0], group.site);
        let share = |&(rank, figures)| ShareEntry { rank, figures };
        SiteEntry {
            id,
            function: &site.function,
            binding: site.binding,
            file: site.call_frame().file.as_deref(),
            line: site.call_frame().line,
            stack: site.stack.iter().map(FrameEntry::from).collect(),
            user_frame: site.user_depth,
            ranks: listed(&site.ranks),
            cost: Cost::new(analysis, site.figures, analysis.split_of(&group.sites)),
            empty_polls: site.empty_polls,
            untimed_polls: site.untimed_polls,
            buffers: site.buffers.iter().map(BufferEntry::from).collect(),
            sizes: sizes(&site.sizes),
            by_rank: by_rank.as_ref().map(|all| all[id].iter().map(share).collect()),
        }
    })
}

impl<'a> From<&'a Frame> for FrameEntry<'a> {
    fn from(frame: &'a Frame) -> Self {
        Self {
            procedure: frame.procedure.as_deref(),
            file: frame.file.as_deref(),
            line: frame.line,
            path: frame.path.as_deref().and_then(Path::to_str),
            inlined: frame.inlined,
            binary: frame.binary.as_deref(),
            offset: frame.offset,
        }
    }
}

#[derive(Serialize)]
struct BufferEntry<'a> {
    #[serde(flatten)]
    section: Section<'a>,
    bytes_sent: u64,
    bytes_received: u64,
}

#[derive(Serialize)]
struct Section<'a> {
    argument: &'a str,
    expression: Option<&'a str>,
    element_type: Option<ElementType>,
    element_bytes: Option<u64>,
    extents: Option<Vec<Option<u64>>>,
    byte_strides: Option<Vec<i64>>,
    contiguous: Option<bool>,
    /// Whether it stands for all the shapes beyond those that a site lists.
    other_shapes: bool,
}

impl<'a> From<&'a BufferUse> for BufferEntry<'a> {
    fn from(used: &'a BufferUse) -> Self {
        let (bytes_sent, bytes_received) = (used.sent.bytes, used.received.bytes);
        Self { section: used.into(), bytes_sent, bytes_received }
    }
}

impl<'a> From<&'a BufferUse> for Section<'a> {
    fn from(used: &'a BufferUse) -> Self {
        let allocated = used.shape().filter(|shape| shape.allocated);
        let dimensions = allocated.map(|shape| &shape.dimensions);
        Self {
            argument: &used.buffer.argument,
            expression: used.expression.as_deref(),
            element_type: used.shape().map(|shape| shape.element_type),
            element_bytes: used.shape().map(|shape| shape.element_bytes),
            extents: dimensions.map(|all| all.iter().map(|it| it.extent).collect()),
            byte_strides: dimensions.map(|all| all.iter().map(|it| it.byte_stride).collect()),
            contiguous: allocated.map(|shape| shape.is_contiguous()),
            other_shapes: used.buffer.shape == BufferShape::Others,
        }
    }
}

#[derive(Serialize)]
pub struct SizeEntry {
    min_bytes: u64,
    max_bytes: u64,
    messages_sent: u64,
    bytes_sent: u64,
    messages_received: u64,
    bytes_received: u64,
}

pub fn sizes(sizes: &Sizes) -> Vec<SizeEntry> {
    let entries = sizes.classes().map(|(bounds, sent, received)| SizeEntry {
        min_bytes: *bounds.start(),
        max_bytes: *bounds.end(),
        messages_sent: sent.messages,
        bytes_sent: sent.bytes,
        messages_received: received.messages,
        bytes_received: received.bytes,
    });
    entries.collect()
}

#[derive(Serialize)]
pub struct FunctionEntry<'a> {
    function: &'a str,
    #[serde(flatten)]
    cost: Cost,
}

pub fn functions(analysis: &Analysis) -> impl Iterator<Item = FunctionEntry<'_>> {
    views::functions(&analysis.profile).into_iter().map(|group| FunctionEntry {
        function: &group.site.function,
        cost: Cost::new(analysis, group.figures, analysis.split_of(&group.sites)),
    })
}

#[derive(Serialize)]
pub struct VariableEntry<'a> {
    name: Option<&'a str>,
    procedure: Option<&'a str>,
    direction: &'static str,
    #[serde(flatten)]
    section: Section<'a>,
    messages: u64,
    bytes: u64,
    lines: Vec<String>,
    sites: &'a [SiteIndex],
}

impl<'a> VariableEntry<'a> {
    pub fn new(variable: &'a Variable) -> Self {
        Self {
            name: variable.name.as_deref(),
            procedure: variable.site.call_frame().procedure.as_deref(),
            direction: if variable.direction == Direction::Sent { "sent" } else { "received" },
            section: variable.used.into(),
            messages: variable.traffic.messages,
            bytes: variable.traffic.bytes,
            lines: variable.lines.iter().map(|frame| frame.place()).collect(),
            sites: &variable.sites,
        }
    }
}

#[derive(Serialize)]
pub struct RegionEntry<'a> {
    name: &'a str,
    path: String,
    parent: Option<String>,
    ranks: Option<String>,
    trips: u64,
    elapsed_seconds: f64,
    efficiency: Option<Efficiency>,
    #[serde(flatten)]
    cost: Cost,
}

pub fn regions(analysis: &Analysis) -> impl Iterator<Item = RegionEntry<'_>> {
    let profile: &Profile = &analysis.profile;
    views::regions(profile).into_iter().map(|(index, _)| {
        let region = &profile.regions[index];
        RegionEntry {
            name: &region.name,
            path: profile.region_path(index),
            parent: region.parent.map(|parent| profile.region_path(parent)),
            ranks: listed(&region.ranks),
            trips: region.trips,
            elapsed_seconds: region.seconds,
            efficiency: analysis.efficiencies.regions[index],
            cost: Cost::new(analysis, region.mpi, analysis.waits.regions[index]),
        }
    })
}
