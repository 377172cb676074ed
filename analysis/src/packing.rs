//! Saves what a job's binaries and sources say, and makes a copy of its run that can be shared.

use crate::{
    Analysis,
    pack::{self, Contents, Pack},
    profile::{Profile, Redactor, is_numbered},
    symbols,
};
use mpilens_format::{EXTENSION, Fact, Module, Name, RunFile};
use std::{io, path::Path};

/// A listing is saved for the costliest line of each of this many procedures.
const LISTED_PROCEDURES: usize = 200;

/// `analysis` was made with [`Options::packs`](crate::profile::Options::packs), for all ranks.
pub fn save(analysis: &Analysis) -> io::Result<()> {
    let first = analysis.profile.ranks.first().ok_or(io::ErrorKind::NotFound)?;
    complete(analysis).write(&Pack::beside(&first.path))
}

/// Adds the listings that a page may show.
fn complete(Analysis { profile, reasons, .. }: &Analysis) -> Contents {
    for site in profile.sites.iter().filter(|site| !site.starts_or_ends_mpi()) {
        // `--skip` may choose the caller, or the wrapper.
        for depth in 0..site.stack.len().min(site.user_depth + 2) {
            profile.listing(site, depth);
        }
    }
    let longest = profile.procedures().into_iter().take(LISTED_PROCEDURES).map(|it| it.frame);
    let excesses = reasons.iter().flat_map(|it| it.code.iter().flatten());
    for frame in longest.chain(excesses.map(|it| &profile.computation.frames[it.frame])) {
        profile.listing_of_code(frame);
    }
    let mut contents = profile.pack.contents().clone();
    contents.warnings.extend(profile.sources.warnings());
    contents
}

/// Writes the job into the existing `folder`, with stand-ins for all names and without source text.
pub fn copy_redacted(analysis: &Analysis, folder: &Path) -> io::Result<()> {
    let (profile, mut redactor) = (&analysis.profile, Redactor::default());
    let mut contents = complete(analysis);
    // This gives each name the stand-in that `--redact` shows.
    redactor.redact(&mut profile.clone());
    let path_of = |rank: u32| folder.join(format!("job-{rank}.{EXTENSION}"));
    for rank in &profile.ranks {
        let mut run = rank.open().map_err(io::Error::other)?;
        redact_file(&mut run, &mut redactor);
        run.copy_to(&path_of(rank.rank()))?;
    }
    (contents.text, contents.warnings) = Default::default();
    for frame in contents.frames.values_mut().flatten() {
        let (is_main_program, procedure_lines) = (frame.is_main_program, frame.procedure_lines);
        *frame = symbols::Frame { is_main_program, procedure_lines, ..redactor.frame(frame) };
    }
    keep_leading_frames(profile, &mut contents);
    for identity in &mut contents.modules {
        let module = profile.modules.iter().find(|it| pack::identity(it) == *identity);
        *identity =
            module.map(|it| pack::identity(&redacted(it, &mut redactor))).unwrap_or_default();
    }
    let first = profile.ranks.first().ok_or(io::ErrorKind::NotFound)?;
    contents.write(&Pack::beside(&path_of(first.rank())))
}

/// Saves each site's leading frame: wrappers are recognised by name, and redaction removes names.
fn keep_leading_frames(profile: &Profile, contents: &mut Contents) {
    for site in profile.sites.iter().filter(|site| !site.is_from_script()) {
        contents.facts.insert(format!("{} leading", site.key), site.user_depth.into());
    }
}

fn redact_file(run: &mut RunFile, redactor: &mut Redactor) {
    redactor.header(&mut run.header);
    (run.header.job.given, run.header.live_file) = (Some("job".to_owned()), None);
    let definitions = &mut run.definitions;
    definitions.modules.values_mut().for_each(|module| *module = redacted(module, redactor));
    for frame in definitions.sites.values_mut().flat_map(|site| &mut site.script) {
        // The interpreter's own and mpi4py's frames must still be told from the script's.
        let is_own = !frame.is_plumbing();
        frame.file = if is_own { redactor.of("file", &frame.file) } else { "<frozen >".to_owned() };
        frame.function = redactor.of("procedure", &frame.function);
    }
    let regions = definitions.regions.values_mut().map(|region| &mut region.name);
    let marks =
        run.totals.iter_mut().flat_map(|it| &mut it.unbalanced_marks).map(|mark| &mut mark.name);
    regions
        .chain(marks)
        .filter(|name| !is_numbered(name))
        .for_each(|name| *name = redactor.of("region", name));
    definitions.files.values_mut().for_each(|name| *name = redactor.of("data", name));
    // A library's error text may quote file names and hosts. The other texts are MPI's names and ours.
    for finding in definitions.findings.values_mut().filter(|it| it.name == Name::CallFailed.into())
    {
        finding.facts.retain(|(_, fact)| !matches!(fact, Fact::Text(_)));
    }
    // A warning may name a path.
    for warning in
        run.totals.iter_mut().flat_map(|it| &mut it.warnings).filter(|it| it.contains(['/', '`']))
    {
        *warning = "something went wrong while recording".to_owned();
    }
}

fn redacted(module: &Module, redactor: &mut Redactor) -> Module {
    let name = redactor.binary(&symbols::file_name(module));
    Module { path: name.into_bytes(), ..Module::default() }
}
