//! The one model of a job: its ranks, sites, buffers, peers and regions.
//!
//! It is built from headers, definitions and totals, a few files at a time, and holds no single
//! records: [`Rank::open`] gives those. Numbers in a run file (`u32`) are local to its process,
//! and indices here (`usize`) hold for the whole job. Sums saturate.

mod answers;
mod build;
mod computation;
mod correction;
mod digests;
mod figures;
mod files;
mod locate;
mod operands;
mod rank;
mod recording;
mod recount;
mod redact;
mod selection;
mod site;
mod summarize;
mod thread_rows;
mod threads;
mod warning;

pub use answers::Listing;
pub use computation::{Computation, ProcedureIndex, ProcedureTime};
pub(crate) use correction::Correction;
pub use figures::{Figures, Sizes, Traffic};
pub use files::{FileTraffic, Files};
pub use rank::{InCall, LocalMap, PeerTraffic, Rank, RecordedFinding, SiteShare, Thread};
pub use recording::Recording;
pub use redact::Redactor;
pub(crate) use redact::is_numbered;
pub use selection::Selection;
pub use site::{Address, BufferUse, Site};
pub use thread_rows::ThreadRow;
pub use warning::{Warning, WarningKind};

use crate::{RankSet, pack::Pack, source::Sources, units};
use mpilens_format::{Direction, Module, Settings};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

/// How many other jobs are mentioned by name.
const NAMED_JOBS: usize = 3;
/// How many regions a path names. Marks in a recursive procedure can nest without end.
const NAMED_REGIONS: usize = 64;

pub type SiteIndex = usize;
pub type RegionIndex = usize;
pub type ModuleIndex = usize;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where to look for sources that have moved.
    pub source_dirs: Vec<PathBuf>,
    /// Where to look for binaries that have moved.
    pub binary_dirs: Vec<PathBuf>,
    /// Whether to keep what the binaries and sources say, for a [`Pack`].
    pub packs: bool,
    /// Whether to leave out the checks, for a command that shows no findings.
    pub skips_checks: bool,
    /// Patterns for the procedures and files that are wrappers. Empty to find them automatically.
    pub skip: Vec<String>,
    pub selection: Selection,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub job: JobFacts,
    /// Every process that left a readable file, selected or not, sorted by rank.
    pub ranks: Vec<Rank>,
    /// Every site that any process defined. Their figures cover the selection.
    pub sites: Vec<Site>,
    pub modules: Vec<Module>,
    /// A parent comes before its children.
    pub regions: Vec<Region>,
    pub computation: Computation,
    pub files: Files,
    pub sources: Arc<Sources>,
    pub pack: Arc<Pack>,
    pub selection: Selection,
    pub warnings: Vec<Warning>,
    /// Whether the program's names were replaced. No source may be shown then.
    pub redacted: bool,
}

#[derive(Clone, Debug)]
pub struct JobFacts {
    pub name: String,
    pub program: String,
    /// The first line of `MPI_Get_library_version`.
    pub library: String,
    pub world_size: u32,
    pub spawned: bool,
    /// Nanoseconds since 1970.
    pub launched_ns: u64,
    pub settings: Settings,
    /// Ranks that left no readable file.
    pub missing: RankSet,
    /// The names of the other jobs in the same folders, newest first.
    pub others: Vec<String>,
}

/// A region that the program marked, summed over the selected ranks.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub name: String,
    pub parent: Option<RegionIndex>,
    /// Whether it is the selected region or lies inside it.
    pub selected: bool,
    pub ranks: RankSet,
    /// Finished trips, and the time inside them.
    pub trips: u64,
    pub seconds: f64,
    /// The MPI calls in it and in the regions inside it.
    pub mpi: Figures,
}

/// What went from one world rank to another, by point-to-point and one-sided calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub from: u32,
    pub to: u32,
    pub traffic: Traffic,
}

/// The time of the selected ranks, from the end of `MPI_Init` to the start of `MPI_Finalize`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// That of the rank that ran longest.
    pub elapsed: f64,
    /// Summed over ranks and threads.
    pub in_mpi: f64,
    /// From 0 to 1.
    pub share: f64,
    /// What a rank spent on average in `MPI_Init` and `MPI_Finalize`, which is not in the others.
    pub start_and_end: f64,
}

impl JobFacts {
    /// A sentence about the other jobs, if there are any.
    pub fn mention_of_others(&self) -> Option<String> {
        let named = self.others.get(..NAMED_JOBS).unwrap_or(&self.others).join(", ");
        let rest = if self.others.len() > NAMED_JOBS { ", ..." } else { "" };
        let others = units::plural(self.others.len() as u64, "other job");
        (!self.others.is_empty())
            .then(|| format!("This is job {}; --job picks from {others}: {named}{rest}", self.name))
    }
}

impl Profile {
    pub fn time(&self) -> Time {
        let each = |seconds: fn(&Rank) -> f64| self.selected_ranks().map(seconds);
        let in_mpi: f64 = each(|rank| rank.mpi_seconds).sum();
        let ranks = self.selected_ranks().count().max(1);
        Time {
            elapsed: each(|rank| rank.elapsed_seconds).fold(0.0, f64::max),
            in_mpi,
            share: if in_mpi > 0.0 {
                in_mpi / each(Rank::thread_seconds).sum::<f64>()
            } else {
                0.0
            },
            start_and_end: each(|rank| rank.start_and_end_seconds).sum::<f64>() / ranks as f64,
        }
    }

    pub fn sizes(&self) -> Sizes {
        self.sites.iter().map(|site| &site.sizes).sum()
    }

    /// Every message once, by size class. See [`Site::messages`].
    pub fn message_sizes(&self) -> BTreeMap<u8, Traffic> {
        let mut classes = BTreeMap::<u8, Traffic>::new();
        for (class, traffic) in self.sites.iter().flat_map(Site::messages) {
            *classes.entry(class).or_default() += traffic;
        }
        classes
    }

    /// The place of world rank `rank` in [`Self::ranks`].
    pub fn position(&self, rank: u32) -> Option<usize> {
        self.ranks.binary_search_by_key(&rank, Rank::rank).ok()
    }

    pub fn rank(&self, rank: u32) -> Option<&Rank> {
        self.position(rank).map(|position| &self.ranks[position])
    }

    /// The sites that `rank` has reached.
    pub fn sites_of<'a>(&'a self, rank: &'a Rank) -> impl Iterator<Item = &'a Site> {
        rank.sites.values().map(|share| &self.sites[share.site])
    }

    pub fn selected_ranks(&self) -> impl Iterator<Item = &Rank> + Clone {
        self.ranks.iter().filter(|rank| rank.selected)
    }

    /// Whether calls made directly in `region`, or in none, belong to the selection.
    pub fn selects_region(&self, region: Option<RegionIndex>) -> bool {
        region.map_or(self.selection.region.is_none(), |region| self.regions[region].selected)
    }

    /// The sites that the selection reached.
    pub fn selected_sites(&self) -> impl Iterator<Item = (SiteIndex, &Site)> + Clone {
        self.sites.iter().enumerate().filter(|(_, site)| !site.ranks.is_empty())
    }

    /// `region` and those around it, innermost first.
    pub fn enclosing(&self, region: Option<RegionIndex>) -> impl Iterator<Item = RegionIndex> {
        std::iter::successors(region, |&region| self.regions[region].parent)
    }

    /// Such as `step/halo`.
    pub fn region_path(&self, region: RegionIndex) -> String {
        let mut around = self.enclosing(Some(region)).map(|region| &*self.regions[region].name);
        let mut names: Vec<&str> = around.by_ref().take(NAMED_REGIONS).collect();
        names.extend(around.next().map(|_| "..."));
        names.reverse();
        names.join("/")
    }

    /// The rank-by-rank matrix, sorted and sparse. A message counts as its sender saw it, or as
    /// its receiver did where the sender is missing or not selected.
    pub fn pairs(&self) -> Vec<Pair> {
        let mut pairs = Vec::new();
        for rank in self.selected_ranks() {
            for &PeerTraffic { peer, direction, one_sided, traffic } in &rank.peers {
                let sender_counts = || !one_sided && self.rank(peer).is_some_and(|r| r.selected);
                match direction {
                    Direction::Sent => pairs.push(Pair { from: rank.rank(), to: peer, traffic }),
                    Direction::Received if !sender_counts() => {
                        pairs.push(Pair { from: peer, to: rank.rank(), traffic });
                    }
                    _ => {}
                }
            }
        }
        pairs.sort_unstable_by_key(|pair| (pair.from, pair.to));
        pairs.dedup_by(|later, kept| {
            let is_same = (later.from, later.to) == (kept.from, kept.to);
            if is_same {
                kept.traffic += later.traffic;
            }
            is_same
        });
        pairs
    }
}
