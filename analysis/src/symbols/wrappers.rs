//! Chooses the frame shown for a site: the first outside the program's own thin MPI wrappers.
//!
//! Source is often missing, so wrappers are recognised from the run and the debug information. A
//! wrapper performs one MPI operation, and its name, its neighbours or its use show that it does
//! little else. A doubtful procedure is not a wrapper: the line of the MPI call is never a wrong
//! answer.

use super::Frame;
use mpilens_bindings::{
    operation::Operation,
    table::{self, Kind, Routine},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::OnceCell, path::Path};
use wildmatch::WildMatch;

/// Lines with code in a procedure that makes one call and checks its result.
const SHORT: u32 = 8;
/// The same, with timers, counters and special cases.
const MODERATE: u32 = 40;
/// A file or module with this many single-operation procedures is a layer over MPI.
const LAYER: usize = 6;

const WRAPPER_WORDS: &[&str] = &["mpi", "mp", "wrap", "wrapper", "wrappers", "mpiwrap"];
const LAYER_WORDS: &[&str] = &["comm", "comms", "communication", "parallel", "message"];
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

/// The file of a procedure, and its module or namespace.
type Home<'a> = (&'a str, &'a str);

fn home<'a>((name, file): Key<'a>) -> Option<Home<'a>> {
    Some((file?, name.rsplit_once("::").map_or("", |(module, _)| module)))
}

/// What a procedure was seen to do.
#[derive(Default)]
struct Use<'a> {
    /// The routines that it reached, with its own lines. Local queries are left out.
    operations: FxHashSet<(&'a str, Option<u32>)>,
    callers: FxHashSet<(Option<Key<'a>>, Option<u32>)>,
    calls_mpi_itself: bool,
    is_an_exchange: OnceCell<bool>,
}

impl Use<'_> {
    fn is_one_operation(&self) -> bool {
        self.operations.len() <= 1
    }

    /// Whether it does what an application does with MPI: it posts and then waits, or it
    /// repeats a transfer for several neighbours.
    fn is_an_exchange(&self) -> bool {
        *self.is_an_exchange.get_or_init(|| self.posts_and_waits_or_repeats())
    }

    fn posts_and_waits_or_repeats(&self) -> bool {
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
    /// The files and modules that hold little but wrappers.
    layers: FxHashSet<Home<'a>>,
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

        let mut homes: FxHashMap<Home, (usize, usize)> = FxHashMap::default();
        for (&own, seen) in procedures.iter().filter(|(_, seen)| seen.calls_mpi_itself) {
            let Some(home) = home(own) else { continue };
            let is_shared = seen.callers.len() > 1 || words(own.0).any(is_wrapper_word);
            let (thin, all) = homes.entry(home).or_default();
            *thin += usize::from(seen.is_one_operation() && is_shared);
            *all += 1;
        }
        homes.retain(|_, &mut (thin, all)| thin >= LAYER && 2 * thin >= all);
        Self { procedures, layers: homes.into_keys().collect() }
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
        let is_named = words(&bare).any(is_wrapper_word);
        let is_thin = |limit| seen.is_one_operation() && is_within(limit);
        if home(own).is_some_and(|home| self.layers.contains(&home)) {
            return is_named || (seen.calls_mpi_itself && is_thin(MODERATE));
        }
        let file_stem = file.and_then(|file| Path::new(file).file_stem()?.to_str());
        let mut context = file_stem.into_iter().chain([name]).flat_map(words);
        let is_filed = context.any(|word| is_wrapper_word(word) || LAYER_WORDS.contains(&word));
        let is_likely = is_innermost && (is_filed || seen.callers.len() > 1);
        ((is_named || echoes(&bare, routine)) && is_thin(MODERATE)) || (is_likely && is_thin(SHORT))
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
        || (operation == "barrier" && words(procedure).any(|word| word == "sync"))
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A site of `routine`, reached from the main program through a procedure of some length.
    fn site(routine: &'static str, procedure: &str, lines: u32) -> (&'static str, [Frame; 2]) {
        let frame = |procedure: &str| Frame {
            procedure: Some(procedure.to_owned()),
            file: Some("app.f90".to_owned()),
            line: Some(1),
            procedure_lines: Some(lines),
            ..Frame::default()
        };
        (routine, [frame(procedure), Frame { is_main_program: true, ..frame("app") }])
    }

    fn leading(sites: &[(&str, [Frame; 2])], skip: &[&str]) -> Vec<usize> {
        let sites: Vec<_> = sites.iter().map(|(routine, stack)| (*routine, &stack[..])).collect();
        leading_frames(&sites, &Vec::from_iter(skip.iter().map(|&it| it.to_owned())))
    }

    #[test]
    fn a_layer_vouches_for_its_own_procedures_only() {
        let mut sites = vec![
            site("MPI_Isend", "layer::mp_isendrecv", 70),
            site("MPI_Irecv", "layer::mp_isendrecv", 70),
            site("MPI_Gather", "layer::collect", 20),
            site("MPI_Sendrecv", "layer::mp_halo", 5),
            site("MPI_Allreduce", "solver::iterate", 20),
        ];
        assert_eq!(leading(&sites, &[]), [0; 5]);
        sites.extend((0..LAYER).map(|n| site("MPI_Bcast", &format!("layer::mp_bcast_{n}"), 20)));
        assert_eq!(leading(&sites, &[])[..6], [1, 1, 1, 0, 0, 1]);
    }

    #[test]
    fn a_name_makes_a_wrapper_only_of_what_is_thin() {
        let sites = [site("MPI_Bcast", "my_bcast", 20), site("MPI_Bcast", "read_and_bcast", 90)];
        assert_eq!(leading(&sites, &[]), [1, 0]);
        assert_eq!(leading(&sites, &["READ_*"]), [0, 1]);
        assert_eq!(leading(&sites, &[""]), [0, 0]);
        assert_eq!(leading(&sites, &["app.f90"]), [0, 0]);
    }

    #[test]
    fn a_library_without_lines_is_stepped_over() {
        let (routine, [_, main]) = site("MPI_Send", "", 0);
        assert_eq!(leading(&[(routine, [Frame::default(), main])], &[]), [1]);
    }
}
