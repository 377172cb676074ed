//! Gives each site its source lines, and each buffer its expression.

use super::{Address, Options, Profile, Site, WarningKind};
use crate::{
    Progress,
    progress::Counter,
    symbols::{self, Frame, Symbols},
};
use mpilens_format::ScriptFrame;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

pub fn fill_in(profile: &mut Profile, options: &Options, progress: Progress) {
    let counter = Counter::new(progress, "Reading symbols and sources", profile.sites.len());
    let Profile { sites, modules, sources, computation, job, .. } = profile;
    let in_module = |&(module, address): &Address| (module.map(|index| &modules[index]), address);
    let addresses = sites.iter().flat_map(|site| &site.addresses).chain(computation.addresses());
    let symbols =
        Symbols::resolve(addresses.map(in_module).filter_map(|(module, at)| Some((module?, at))));
    sites.par_iter_mut().for_each(|site| {
        site.stack = symbols.stack(site.addresses.iter().map(in_module));
        add_script(site, job.launched_ns / 1_000_000_000);
    });
    let local_calls = sites.iter().filter(|site| site.is_local()).map(|site| site.addresses[0]);
    computation.locate(&symbols, modules, &local_calls.collect());

    let stacks: Vec<_> = sites.iter().map(|site| (&*site.function, &*site.stack)).collect();
    let depths = symbols::leading_frames(&stacks, &options.skip);
    // Only now, since a frame without a line is taken for a library's and stepped over.
    sites.par_iter_mut().zip(depths).for_each(|(site, depth)| {
        site.user_depth = depth;
        sources.correct_lines(&mut site.stack, &site.function, site.binding);
        for used in &mut site.buffers {
            let argument = &used.buffer.argument;
            used.expression =
                sources.expression(&site.stack[0], &site.function, site.binding, argument);
        }
        counter.step();
    });

    // A library that only samples passed through may well be missing on the host that reads the run.
    let callers =
        FxHashSet::from_iter(sites.iter().flat_map(|site| &site.addresses).filter_map(|it| it.0));
    let problems =
        BTreeSet::from_iter(callers.into_iter().filter_map(|it| symbols.problem(&modules[it])));
    for text in problems {
        profile.warn(WarningKind::StaleBinary, None, text);
    }
    profile.warn_of_sources();
}

/// Puts a script's frames in the place of mpi4py's. `launched` is in seconds since 1970.
fn add_script(site: &mut Site, launched: u64) {
    let is_plumbing =
        |it: &&ScriptFrame| it.file.starts_with("<frozen ") || it.file.contains("/mpi4py/");
    let own = site.script.iter().filter(|it| !is_plumbing(it));
    let frames = Vec::from_iter(own.map(|it| Frame::of_script(it, launched)));
    if !frames.is_empty() {
        let is_mpi4py =
            |it: &Frame| it.binary.as_deref().is_some_and(|name| name.starts_with("MPI."));
        site.stack.retain(|frame| !is_mpi4py(frame));
        site.stack.extend(frames);
    }
}
