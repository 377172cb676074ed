//! The regions that the program marks. Each thread has its own stack of open ones.

use super::{Recorder, definitions, sites, tally::Key};
use crate::sys::{clock, save_warning};
use mpilens_format::{Definition, Region, RegionId, UnbalancedMark, calls::Trip};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{cell::RefCell, collections::BTreeMap, sync::LazyLock};

const MAX_REGIONS: usize = 1 << 12;
const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 256;

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Known {
    numbers: FxHashMap<(Option<RegionId>, &'static [u8]), RegionId>,
    names: Vec<&'static [u8]>,
    ends_without_begin: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct OpenRegions(RefCell<Stack>);

#[derive(Default)]
struct Stack {
    /// With the name and the start of each, outermost first.
    open: Vec<(RegionId, &'static [u8], u64)>,
    /// Begins that were past a limit, whose ends are to be ignored too.
    ignored: u64,
}

impl OpenRegions {
    pub fn clear(&self) {
        self.0.take();
    }
}

pub fn begin(recorder: &Recorder, name: &[u8]) {
    let stack = &mut *recorder.regions.0.borrow_mut();
    let has_room = stack.open.len() < MAX_DEPTH && stack.ignored == 0;
    let Some((region, name)) =
        has_room.then(|| number(recorder.region(), shortened(name))).flatten()
    else {
        save_warning(
            "regions are too many or nested too deeply, so some count as part of their parents",
        );
        stack.ignored += 1;
        return;
    };
    recorder.tally.counter(Key::Begins(region)).add(1, 0);
    recorder.set_region(Some(region));
    stack.open.push((region, name, clock::now()));
}

/// Regions that are still open inside the named one are left without an end.
pub fn end(recorder: &Recorder, name: &[u8]) {
    let (end, name) = (clock::now(), shortened(name));
    let stack = &mut *recorder.regions.0.borrow_mut();
    if stack.ignored > 0 {
        stack.ignored -= 1;
        return;
    }
    let Some(depth) = stack.open.iter().rposition(|&(_, open, _)| open == name) else {
        let unmatched = &mut KNOWN.lock().ends_without_begin;
        let name = String::from_utf8_lossy(name).into_owned();
        if unmatched.len() < MAX_REGIONS || unmatched.contains_key(&name) {
            *unmatched.entry(name).or_default() += 1;
        }
        return;
    };
    let (region, _, start) = stack.open[depth];
    stack.open.truncate(depth);
    recorder.set_region(stack.open.last().map(|&(region, ..)| region));
    let trip = Trip { region, start, end: end.max(start) };
    recorder.tally.counter(Key::Trips(region)).add(1, trip.end - trip.start);
    recorder.polls.close(&recorder.stream, trip.end);
    recorder.stream.trip(trip);
}

/// `left_open` gives regions with more begins than trips, and by how many.
pub fn unbalanced_marks(left_open: impl Iterator<Item = (RegionId, u64)>) -> Vec<UnbalancedMark> {
    let known = KNOWN.lock();
    let mut marks = BTreeMap::<_, u64>::new();
    for (region, count) in left_open {
        let name = String::from_utf8_lossy(known.names[region as usize]).into_owned();
        *marks.entry((name, true)).or_default() += count;
    }
    marks.extend(
        known.ends_without_begin.iter().map(|(name, &count)| ((name.clone(), false), count)),
    );
    marks
        .into_iter()
        .map(|((name, left_open), count)| UnbalancedMark { name, left_open, count })
        .collect()
}

fn shortened(name: &[u8]) -> &[u8] {
    &name[..name.len().min(MAX_NAME_BYTES)]
}

fn number(parent: Option<RegionId>, name: &[u8]) -> Option<(RegionId, &'static [u8])> {
    let known = &mut *KNOWN.lock();
    let numbers: &FxHashMap<(_, &[u8]), _> = &known.numbers;
    if let Some(&id) = numbers.get(&(parent, name)) {
        return Some((id, known.names[id as usize]));
    }
    let id = Some(known.names.len()).filter(|&count| count < MAX_REGIONS && sites::have_room())?
        as RegionId;
    let name = &*name.to_vec().leak();
    known.numbers.insert((parent, name), id);
    known.names.push(name);
    definitions::add(Definition::Region(
        id,
        Region { name: String::from_utf8_lossy(name).into_owned(), parent },
    ));
    Some((id, name))
}
