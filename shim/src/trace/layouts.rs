//! Numbers the layouts of the target datatypes of the process.

use super::definitions;
use crate::sys::save_warning;
use mpilens_format::{Definition, Layout, LayoutId};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// In all layouts together. They are saved whatever the budget.
const MAX_BLOCKS: usize = 1 << 15;

/// With the number of their blocks.
static KNOWN: Mutex<(FxHashMap<Layout, LayoutId>, usize)> =
    Mutex::new((FxHashMap::with_hasher(FxBuildHasher), 0));

/// `None` for a new one once there are too many.
pub fn number(layout: Layout) -> Option<LayoutId> {
    let (numbers, blocks) = &mut *KNOWN.lock();
    if let Some(&known) = numbers.get(&layout) {
        return Some(known);
    }
    if *blocks >= MAX_BLOCKS {
        save_warning(
            "the process has too many distinct target datatypes with gaps, so one-sided calls with later ones are not checked for conflicts",
        );
        return None;
    }
    *blocks += layout.blocks.ranges().len();
    let id = Layout::DENSE + 1 + numbers.len() as LayoutId;
    definitions::add(Definition::Layout(id, layout.clone()));
    numbers.insert(layout, id);
    Some(id)
}
