//! Gives each site its source lines, and each buffer its expression.

use super::{Address, Options, Profile, WarningKind};
use crate::{
    Progress,
    progress::Counter,
    symbols::{self, Symbols},
};
use rayon::prelude::*;

pub fn fill_in(profile: &mut Profile, options: &Options, progress: Progress) {
    let counter = Counter::new(progress, "Reading symbols and sources", profile.sites.len());
    let Profile { sites, modules, sources, .. } = profile;
    let in_module = |&(module, address): &Address| (module.map(|index| &modules[index]), address);
    let addresses = sites.iter().flat_map(|site| &site.addresses).map(in_module);
    let symbols = Symbols::resolve(addresses.filter_map(|(module, at)| Some((module?, at))));
    sites.par_iter_mut().for_each(|site| {
        site.stack = symbols.stack(site.addresses.iter().map(in_module));
    });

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

    for text in symbols.warnings() {
        profile.warn(WarningKind::StaleBinary, None, text);
    }
    profile.warn_of_sources();
}
