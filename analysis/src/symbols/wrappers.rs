//! Chooses the frame with which a site is shown: the first outside the program's own thin MPI
//! wrappers.
//!
//! Source is often missing, so a wrapper is told by what the run and the debug information show.
//! It stands for one MPI operation, and its name, its neighbours or its use say that it does
//! little else. In doubt it is no wrapper: the line of the MPI call is never a wrong answer.

use super::Frame;
use mpilens_bindings::{
    operation::Operation,
    table::{self, Kind, Routine},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use wildmatch::WildMatch;

/// Lines with code in a procedure that makes one call and checks its result.
const SHORT: u32 = 8;
/// The same, with timers, counters and special cases.
const MODERATE: u32 = 40;
/// So many procedures of one operation each make a file a layer over MPI.
const LAYER: usize = 6;

const WRAPPER_WORDS: &[&str] = &["mpi", "mp", "wrap", "wrapper", "wrappers", "mpiwrap"];
const REDUCTION_WORDS: &[&str] = &["sum", "max", "min", "reduce", "gsum", "allsum"];
const APPLICATION_WORDS: &[&str] = &["halo", "ghost", "exchange", "boundar", "transpose"];

/// For each routine and stack, the index of its leading frame. `skip` patterns, if there are
/// any, name the wrappers instead.
pub fn leading_frames(sites: &[(&str, &[Frame])], skip: &[String]) -> Vec<usize> {
    if !skip.is_empty() {
        let patterns: Vec<_> = skip.iter().map(|it| WildMatch::new_case_insensitive(it)).collect();
        return sites.iter().map(|(_, stack)| beyond_patterns(stack, &patterns)).collect();
    }
    let program = Program::new(sites);
    sites.iter().map(|(routine, stack)| program.beyond_wrappers(routine, stack)).collect()
}

/// What a skipped procedure calls is skipped with it.
fn beyond_patterns(stack: &[Frame], patterns: &[WildMatch]) -> usize {
    let is_skipped = |frame: &Frame| {
        let file_name =
            frame.file.as_deref().and_then(|file| Path::new(file).file_name()?.to_str());
        let whole = [&frame.procedure, &frame.file, &frame.binary].map(Option::as_deref);
        let parts = frame.procedure.iter().flat_map(|name| name.split("::"));
        let mut names = whole.into_iter().flatten().chain(file_name).chain(parts);
        names.any(|name| patterns.iter().any(|pattern| pattern.matches(name)))
    };
    match stack.iter().rposition(is_skipped) {
        Some(outermost) if outermost + 1 < stack.len() => outermost + 1,
        _ => stack.iter().position(|frame| !is_skipped(frame)).unwrap_or(0),
    }
}

/// A procedure's name and file.
type Key<'a> = (&'a str, Option<&'a str>);

fn key(frame: &Frame) -> Option<Key<'_>> {
    Some((frame.procedure.as_deref()?, frame.file.as_deref()))
}

/// What a procedure was seen to do.
#[derive(Default)]
struct Use<'a> {
    /// The routines that it reached, with its own lines. Local queries are left out.
    operations: FxHashSet<(&'a str, Option<u32>)>,
    callers: FxHashSet<(Option<Key<'a>>, Option<u32>)>,
    calls_mpi_itself: bool,
}

impl Use<'_> {
    fn is_one_operation(&self) -> bool {
        self.operations.len() <= 1
    }

    /// Whether it does what an application does with MPI: it posts and then waits, or it
    /// repeats a transfer for several neighbours.
    fn is_an_exchange(&self) -> bool {
        let routines = || self.operations.iter().map(|(routine, _)| *routine);
        let count = |kind| routines().filter(|routine| takes(routine, kind)).count();
        let transfers = |routine| match table::routine(routine).map(Routine::operation) {
            Some(Operation::Send | Operation::Receive) => 1,
            Some(Operation::SendReceive) => 2,
            _ => 0,
        };
        let transfers: u32 = routines().map(transfers).sum();
        (count(Kind::NewRequest) > 0 && count(Kind::Request) > 0) || transfers > 2
    }
}

struct Program<'a> {
    procedures: FxHashMap<Key<'a>, Use<'a>>,
    /// The files that hold little but wrappers.
    layers: FxHashSet<&'a str>,
}

impl<'a> Program<'a> {
    fn new(sites: &[(&'a str, &'a [Frame])]) -> Self {
        let mut procedures: FxHashMap<Key, Use> = FxHashMap::default();
        for &(routine, stack) in sites {
            let is_query = is_query(routine);
            for (depth, frame) in stack.iter().enumerate() {
                let Some(own) = key(frame) else { continue };
                let seen = procedures.entry(own).or_default();
                seen.calls_mpi_itself |= depth == 0;
                seen.operations.extend((!is_query).then_some((routine, frame.line)));
                seen.callers.extend(stack.get(depth + 1).map(|caller| (key(caller), caller.line)));
            }
        }

        let mut files: FxHashMap<&str, (usize, usize)> = FxHashMap::default();
        for (&(name, file), seen) in procedures.iter().filter(|(_, seen)| seen.calls_mpi_itself) {
            let Some(file) = file else { continue };
            let is_shared = seen.callers.len() > 1 || words(name).any(is_wrapper_word);
            let (thin, all) = files.entry(file).or_default();
            *thin += usize::from(seen.is_one_operation() && is_shared);
            *all += 1;
        }
        files.retain(|_, &mut (thin, all)| thin >= LAYER && 2 * thin >= all);
        Self { procedures, layers: files.into_keys().collect() }
    }

    fn beyond_wrappers(&self, routine: &str, stack: &[Frame]) -> usize {
        // Libraries without debug information, such as ScaLAPACK, hold no line to show.
        let mut located = stack.iter().enumerate().filter(|(_, frame)| frame.line.is_some());
        let Some(mut leading) = located.next() else { return 0 };
        for caller in located {
            if !self.is_wrapper(routine, leading.1, leading.0 == 0) {
                break;
            }
            leading = caller;
        }
        leading.0
    }

    fn is_wrapper(&self, routine: &str, frame: &Frame, is_innermost: bool) -> bool {
        let Some(own @ (name, file)) = key(frame) else { return false };
        let seen = &self.procedures[&own];
        let bare = name.rsplit("::").next().unwrap_or(name).to_lowercase();
        let is_application = APPLICATION_WORDS.iter().any(|word| bare.contains(word));
        if frame.is_main_program || is_application || seen.is_an_exchange() {
            return false;
        }
        let is_within = |limit| frame.procedure_lines.is_some_and(|lines| lines <= limit);
        if file.is_some_and(|file| self.layers.contains(file)) {
            let is_marked = words(name).any(is_wrapper_word);
            return is_marked || (seen.calls_mpi_itself && seen.is_one_operation());
        }
        let file_stem = file.and_then(|file| Path::new(file).file_stem()?.to_str());
        let is_named = words(&bare).any(is_wrapper_word) || echoes(&bare, routine);
        let is_filed = file_stem.into_iter().chain([name]).flat_map(words).any(is_wrapper_word);
        let is_likely = is_innermost && (is_filed || seen.callers.len() > 1);
        seen.is_one_operation()
            && ((is_named && is_within(MODERATE)) || (is_likely && is_within(SHORT)))
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic())
}

fn is_wrapper_word(word: &str) -> bool {
    WRAPPER_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// Whether a procedure is named after the routine, as `my_bcast` and `global_sum` are.
fn echoes(procedure: &str, routine: &str) -> bool {
    let operation = routine.trim_start_matches("MPI_").to_lowercase();
    procedure.contains(&operation)
        || (operation == "bcast" && procedure.contains("broadcast"))
        || (operation.contains("reduce")
            && words(procedure).any(|it| REDUCTION_WORDS.contains(&it)))
}

fn takes(routine: &str, kind: Kind) -> bool {
    table::routine(routine).is_some_and(|routine| routine.takes(kind))
}

/// Whether a routine only asks or prepares, as wrappers do beside their one operation.
fn is_query(routine: &str) -> bool {
    let families = ["_rank", "_size", "_Wtime", "_Get_count", "_Error_", "_Type_", "_c2f", "_f2c"];
    families.iter().any(|family| routine.contains(family))
}
