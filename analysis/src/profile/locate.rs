//! Gives each site its source lines, and each buffer its expression.

use super::{Address, Options, Profile, Site, WarningKind};
use crate::{
    Progress,
    pack::{Pack, Shelf},
    progress::Counter,
    symbols::{self, Frame, Symbols},
};
use mpilens_format::Module;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

pub fn fill_in(profile: &mut Profile, options: &Options, progress: Progress) {
    let counter = Counter::new(progress, "Reading symbols and sources", profile.sites.len());
    let Profile { sites, modules, sources, computation, job, pack, .. } = profile;
    modules.iter_mut().for_each(|module| symbols::relocate(module, &options.binary_dirs));
    let numbers = Vec::from_iter(modules.iter().map(|module| pack.module_number(module)));
    let name = |&(module, at): &Address| {
        module.map_or(format!("{at:x}"), |it| format!("{}+{at:x}", numbers[it]))
    };
    let in_module = |&(module, address): &Address| (module.map(|index| &modules[index]), address);
    let addresses = sites.iter().flat_map(|site| &site.addresses).chain(computation.addresses());
    let symbols = resolve(pack, FxHashSet::from_iter(addresses.copied()), modules, name);
    sites.par_iter_mut().for_each(|site| {
        if pack.is_used() {
            let script = site.script.iter().map(|it| format!("{}:{}", it.file, it.line));
            let frames = Vec::from_iter(site.addresses.iter().map(name).chain(script));
            site.key = format!("{} {}", site.function, frames.join(","));
        }
        site.stack = symbols.stack(site.addresses.iter().map(in_module));
        add_script(site, job.launched_ns / 1_000_000_000);
    });
    let local_calls = sites.iter().filter(|site| site.is_local()).map(|site| site.addresses[0]);
    computation.locate(&symbols, modules, &local_calls.collect());

    let stacks: Vec<_> = sites.iter().map(|site| (&*site.function, &*site.stack)).collect();
    let depths = symbols::leading_frames(&stacks, &options.skip);
    // Correct lines only after finding wrappers, which skips frames without a line.
    sites.par_iter_mut().zip(depths).for_each(|(site, depth)| {
        // A redacted pack has no names by which to recognise wrappers.
        let saved =
            site.recall(pack, Shelf::Facts, "leading").filter(|&it: &usize| it < site.stack.len());
        site.user_depth = saved.filter(|_| options.skip.is_empty()).unwrap_or(depth);
        let corrected = site.ask((pack, sources), (Shelf::Facts, 0), "lines", || {
            let mut stack = site.stack.clone();
            sources.correct_lines(&mut stack, &site.function, site.binding);
            Vec::from_iter(stack.iter().map(|frame| (frame.line, frame.column)))
        });
        site.stack
            .iter_mut()
            .zip(corrected)
            .for_each(|(frame, place)| (frame.line, frame.column) = place);
        for at in 0..site.buffers.len() {
            let argument = &site.buffers[at].buffer.argument;
            let read =
                || sources.expression(&site.stack[0], &site.function, site.binding, argument);
            site.buffers[at].expression =
                site.ask((pack, sources), (Shelf::Text, 0), argument, read);
        }
        counter.step();
    });

    // Warn only of binaries with call sites. One seen only in samples may well be missing here.
    let callers =
        FxHashSet::from_iter(sites.iter().flat_map(|site| &site.addresses).filter_map(|it| it.0));
    let problems =
        BTreeSet::from_iter(callers.into_iter().filter_map(|it| symbols.problem(&modules[it])));
    for text in problems {
        profile.warn(WarningKind::StaleBinary, None, text);
    }
    profile.warn_of_sources();
}

/// From the pack, and what that lacks from the binaries. `name` gives an address's key in the pack.
fn resolve(
    pack: &Pack,
    addresses: FxHashSet<Address>,
    modules: &[Module],
    name: impl Fn(&Address) -> String,
) -> Symbols {
    let saved = &mut pack.contents().frames;
    let all = addresses
        .iter()
        .filter_map(|address| Some((&modules[address.0?], address.1, name(address))));
    let (known, new): (Vec<_>, Vec<_>) = all.partition(|(.., key)| saved.contains_key(key));
    let mut symbols = Symbols::resolve(new.iter().map(|&(module, at, _)| (module, at)));
    if pack.is_used() {
        saved.extend(
            new.into_iter()
                .filter_map(|(module, at, key)| Some((key, symbols.frames(module, at)?.clone()))),
        );
    }
    known.into_iter().for_each(|(module, at, key)| symbols.add(module, at, saved[&key].clone()));
    symbols
}

/// Puts a script's frames in the place of mpi4py's. `launched` is in seconds since 1970.
fn add_script(site: &mut Site, launched: u64) {
    let own = site.script.iter().filter(|it| !it.is_plumbing());
    let frames = Vec::from_iter(own.map(|it| Frame::of_script(it, launched)));
    if !frames.is_empty() {
        site.stack.retain(|frame| !frame.binary.as_deref().is_some_and(symbols::is_mpi4py));
        site.stack.extend(frames);
    }
}
