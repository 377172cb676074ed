//! Which lines of optimised code have a call instruction of their own. A line has none where the
//! optimiser has merged its call with another's.

use super::{
    entry::{Entry, EntryKey},
    scope::Scopes,
};
use addr2line::gimli::{self, DwAt};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::RefCell, rc::Rc};

/// By unit.
#[derive(Default)]
pub struct Cache(RefCell<FxHashMap<EntryKey, Rc<Calls>>>);

/// A file, and the procedure that is called from it.
type Target = (String, String);

#[derive(Default)]
struct Calls {
    by_return_address: FxHashMap<u64, Target>,
    lines: FxHashMap<Target, FxHashSet<u32>>,
}

impl Scopes<'_, '_> {
    /// A test of whether a line in the call's file has a call instruction for the same callee.
    pub fn lines_calling_alike(&self, return_address: u64) -> Option<impl Fn(u32) -> bool> {
        let running = self.at(return_address, 0)?.running();
        let root = Entry::root(running.units, running.unit);
        let mut cache = self.call_sites.0.borrow_mut();
        let calls = cache.entry(root.key()).or_insert_with(|| Rc::new(self.calls_in(root))).clone();
        let target = calls.by_return_address.get(&return_address)?.clone();
        Some(move |line| calls.lines[&target].contains(&line))
    }

    fn calls_in(&self, root: Entry) -> Calls {
        let (mut calls, mut cursor) = (Calls::default(), root.unit.entries());
        while let Ok(Some((_, entry))) = cursor.next_dfs() {
            let (address, callee) = match entry.tag() {
                gimli::DW_TAG_call_site => (gimli::DW_AT_call_return_pc, gimli::DW_AT_call_origin),
                gimli::DW_TAG_GNU_call_site => (gimli::DW_AT_low_pc, gimli::DW_AT_abstract_origin),
                _ => continue,
            };
            if let Some((address, target, line)) =
                self.call(root.at(entry.offset()), address, callee)
            {
                calls.lines.entry(target.clone()).or_default().insert(line);
                calls.by_return_address.insert(address, target);
            }
        }
        calls
    }

    fn call(&self, site: Entry, address: DwAt, callee: DwAt) -> Option<(u64, Target, u32)> {
        let address = site.unit.attr_address(site.own(address)?).ok()??;
        let (file, line) = self.reader.line(address.checked_sub(1)?)?;
        Some((address, (file.to_owned(), site.follow(callee)?.name()?.into_owned()), line))
    }
}
