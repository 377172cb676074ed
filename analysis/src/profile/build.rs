//! Reads a job's files, and gives each module, region and site one index for all ranks.

use super::{
    Address, Figures, JobFacts, LocalMap, ModuleIndex, Options, Profile, Region, RegionIndex, Site,
    SiteIndex, SiteShare, WarningKind, locate, recount, summarize,
};
use crate::{
    Progress, RankSet,
    job::{Chosen, Unreadable},
    pack::Pack,
    progress::Counter,
    source::Sources,
};
use mpilens_bindings::{operation::Operation, symbol::Binding, table};
use mpilens_format::{self as format, Definitions, RunFile};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::path::Path;

/// How many files each thread reads before they are merged and dropped.
const FILES_A_THREAD: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
struct SiteKey {
    routine: String,
    binding: Binding,
    stack: Vec<Address>,
    script: Vec<format::ScriptFrame>,
}

#[derive(PartialEq, Eq, Hash)]
enum ModuleKey {
    BuildId(Vec<u8>),
    Path(Vec<u8>),
}

struct Builder {
    profile: Profile,
    modules: FxHashMap<ModuleKey, ModuleIndex>,
    regions: FxHashMap<(Option<RegionIndex>, String), RegionIndex>,
    sites: FxHashMap<SiteKey, SiteIndex>,
}

impl Profile {
    /// Whatever cannot be read becomes a warning.
    pub fn build(chosen: Chosen, options: &Options, progress: Progress) -> Self {
        let Chosen { job, others, mut unreadable } = chosen;
        let header = job.header();
        let facts = JobFacts {
            name: job.name.clone(),
            program: header.program.clone(),
            library: header.library.split_whitespace().collect::<Vec<_>>().join(" "),
            world_size: header.world_size,
            spawned: header.job.spawned,
            launched_ns: job.launched_ns(),
            settings: header.settings.clone(),
            missing: job.missing_ranks(),
            others,
        };
        let mut builder = Builder::new(facts, options);
        let counter = Counter::new(progress, "Reading totals", job.members.len());
        for members in job.members.chunks(FILES_A_THREAD * rayon::current_num_threads()) {
            let opened: Vec<_> = members.par_iter().map(|member| open(&member.path)).collect();
            for (member, opened) in members.iter().zip(opened) {
                match opened {
                    Ok((run, recounted)) => builder.add(&run, recounted.as_ref()),
                    Err(error) => {
                        builder.profile.job.missing.insert(member.header.rank);
                        unreadable.push(Unreadable { path: member.path.clone(), error });
                    }
                }
                counter.step();
            }
        }
        let mut profile = builder.profile;
        for site in &mut profile.sites {
            site.buffers
                .sort_by(|a, b| summarize::order(&a.buffer).cmp(&summarize::order(&b.buffer)));
        }
        let path = Pack::path_of(&job);
        match Pack::read(&path, options.packs, !options.source_dirs.is_empty()) {
            Ok(pack) => profile.pack = pack.into(),
            Err(error) => {
                let text = format!(
                    "cannot read the saved names in {} ({error}): `mpilens pack` saves them anew",
                    path.display()
                );
                profile.warn(WarningKind::UnreadableFile, None, text);
            }
        }
        locate::fill_in(&mut profile, options, progress);
        profile.warn_of_ended_records();
        profile.warn_of_job(&job, &unreadable);
        profile
    }
}

/// The file, and totals worked out from its records where those tell more than its own.
fn open(path: &Path) -> Result<(RunFile, Option<format::Totals>), format::OpenError> {
    let run = RunFile::open(path)?;
    let recounted = recount::if_needed(&run);
    Ok((run, recounted))
}

impl Builder {
    fn new(job: JobFacts, options: &Options) -> Self {
        let profile = Profile {
            job,
            ranks: Vec::new(),
            sites: Vec::new(),
            modules: Vec::new(),
            regions: Vec::new(),
            pack: Pack::empty(options.packs).into(),
            computation: Default::default(),
            files: Default::default(),
            sources: Sources::new(&options.source_dirs).into(),
            selection: options.selection.clone(),
            warnings: Vec::new(),
            redacted: false,
        };
        let (modules, regions, sites) = Default::default();
        Self { profile, modules, regions, sites }
    }

    fn add(&mut self, run: &RunFile, recounted: Option<&format::Totals>) {
        let Some(totals) = recounted.or(run.totals.as_ref()) else { return };
        let regions = self.add_regions(&run.definitions);
        let mut modules = LocalMap::default();
        for (&id, module) in &run.definitions.modules {
            modules.push(id, self.module(module));
        }
        let sites = self.add_sites(&run.definitions, &modules, &regions);
        super::operands::add(&mut self.profile, run, totals, &sites);
        let mut rank = summarize::rank(&mut self.profile, run, totals, sites, regions);
        if let Some(sampling) = &totals.sampling {
            rank.samples = self.profile.computation.add(&run.definitions, sampling, &modules);
        }
        super::files::add(&mut self.profile, &rank, &run.definitions, totals);
        if recounted.is_some() && !run.call_blocks.is_empty() {
            let text = "the totals are lost, so the figures were counted from the single records \
                        that are left, without buffers";
            self.profile.warn(WarningKind::TotalsLost, Some(rank.rank()), text);
        } else if recounted.is_some() {
            let text = "the run file holds no totals or records, so no calls are counted";
            self.profile.warn(WarningKind::TotalsLost, Some(rank.rank()), text);
        }
        self.profile.warn_of_file(run, &rank);
        self.profile.ranks.push(rank);
    }

    fn add_regions(&mut self, definitions: &Definitions) -> LocalMap<RegionIndex> {
        let profile = &mut self.profile;
        let mut local = LocalMap::default();
        for (&id, region) in &definitions.regions {
            let parent = region.parent.and_then(|parent| local.get(parent).copied());
            let index = *self.regions.entry((parent, region.name.clone())).or_insert_with(|| {
                let index = profile.regions.len();
                let name = region.name.clone();
                profile.regions.push(Region { name, parent, ..Region::default() });
                profile.regions[index].selected = profile.selects_region(parent)
                    || profile.selection.names_region(&region.name, || profile.region_path(index));
                index
            });
            local.push(id, index);
        }
        local
    }

    fn add_sites(
        &mut self,
        definitions: &Definitions,
        modules: &LocalMap<ModuleIndex>,
        regions: &LocalMap<RegionIndex>,
    ) -> LocalMap<SiteShare> {
        let mut local = LocalMap::with_capacity(definitions.sites.len());
        let mut key = SiteKey {
            routine: String::new(),
            binding: Binding::C,
            stack: Vec::new(),
            script: Vec::new(),
        };
        for (&id, site) in &definitions.sites {
            key.routine.clone_from(&site.routine);
            key.binding = site.binding;
            key.script.clone_from(&site.script);
            key.stack.clear();
            key.stack.extend(site.stack.iter().map(|frame| {
                (frame.module.and_then(|module| modules.get(module).copied()), frame.address)
            }));
            let region = site.region.and_then(|region| regions.get(region).copied());
            local.push(
                id,
                SiteShare {
                    site: self.site(&key),
                    region,
                    figures: Figures::default(),
                    unfreed: 0,
                },
            );
        }
        local
    }

    fn module(&mut self, module: &format::Module) -> ModuleIndex {
        let key = match module.build_id.is_empty() {
            true => ModuleKey::Path(module.path.clone()),
            false => ModuleKey::BuildId(module.build_id.clone()),
        };
        *self.modules.entry(key).or_insert_with(|| {
            self.profile.modules.push(module.clone());
            self.profile.modules.len() - 1
        })
    }

    fn site(&mut self, key: &SiteKey) -> SiteIndex {
        if let Some(&index) = self.sites.get(key) {
            return index;
        }
        let index = self.profile.sites.len();
        self.sites.insert(key.clone(), index);
        self.profile.sites.push(Site {
            function: key.routine.clone(),
            binding: key.binding,
            operation: table::routine(&key.routine).map_or(Operation::Plain, |r| r.operation()),
            addresses: key.stack.clone(),
            script: key.script.clone(),
            key: String::new(),
            stack: Vec::new(),
            user_depth: 0,
            ranks: RankSet::default(),
            figures: Figures::default(),
            empty_polls: 0,
            untimed_polls: 0,
            slowest: None,
            buffers: Vec::new(),
            operands: Default::default(),
            sizes: Default::default(),
        });
        index
    }
}
