//! Numbers the sites of the process: a symbol, a stack of modules and offsets, and a region.

use super::definitions;
use crate::sys::{loader, save_warning};
use mpilens_bindings::{
    symbol::{Number, Symbol},
    table::Routine,
};
use mpilens_format::{self as format, Definition, Module, ModuleId, RegionId, ScriptFrame, SiteId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::{
    LazyLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// Later sites keep only the frame of the call itself, and no more regions are made.
const MAX_DEEP_SITES: usize = 1 << 15;
/// Later sites have no region either, which bounds them by the program's size.
const MAX_SITES_IN_REGIONS: usize = 1 << 16;
const ADDRESS_BITS: u32 = 48;

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
static HAVE_ROOM: AtomicBool = AtomicBool::new(true);

#[derive(Default)]
struct Known {
    modules: Vec<Module>,
    /// By return address.
    frames: FxHashMap<usize, u64>,
    sites: FxHashMap<Identity, SiteId>,
    symbols: Vec<&'static Symbol>,
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    symbol: Number,
    region: Option<RegionId>,
    /// Each an address, with its module's number plus 1 above it.
    frames: Box<[u64]>,
    script: Vec<ScriptFrame>,
}

/// Whether there are few enough sites for each new stack and region to have its own.
pub fn have_room() -> bool {
    HAVE_ROOM.load(Relaxed)
}

/// The site's number, and the region that it counts in.
pub fn number(
    symbol: (Number, &'static Symbol),
    region: Option<RegionId>,
    return_addresses: &[usize],
    script: Vec<ScriptFrame>,
) -> (SiteId, Option<RegionId>) {
    let mut identity =
        Identity { symbol: symbol.0, region, frames: frames(return_addresses), script };
    let known = &mut *KNOWN.lock();
    if known.sites.len() >= MAX_DEEP_SITES && !known.sites.contains_key(&identity) {
        HAVE_ROOM.store(false, Relaxed);
        save_warning(
            "the process has too many distinct stacks, so later ones keep only their first frame: lower --depth",
        );
        identity.frames = identity.frames[..1].into();
        identity.script.truncate(1);
        if known.sites.len() >= MAX_SITES_IN_REGIONS && !known.sites.contains_key(&identity) {
            save_warning("the process has too many sites in regions, so later ones count in none");
            (identity.region, identity.script) = (None, Vec::new());
        }
    }
    let (next, region) = (known.sites.len() as SiteId, identity.region);
    let id = *known.sites.entry(identity).or_insert_with_key(|identity| {
        known.symbols.push(symbol.1);
        definitions::add(identity.definition(next, symbol.1));
        next
    });
    (id, region)
}

/// Other code may come to lie where a library was. Returns whether any stack passed through there.
pub fn forget_unloaded(is_unloaded: impl Fn(usize) -> bool) -> bool {
    let frames = &mut KNOWN.lock().frames;
    frames.extract_if(|&address, _| is_unloaded(address - 1)).count() > 0
}

fn frames(return_addresses: &[usize]) -> Box<[u64]> {
    let known = KNOWN.lock();
    let all_known = return_addresses.iter().map(|it| known.frames.get(it).copied()).collect();
    drop(known);
    if let Some(frames) = all_known {
        return frames;
    }
    // A module that was opened after the first call has weak references too.
    loader::zero_weak_references();
    return_addresses.iter().map(|&address| frame(address)).collect()
}

fn frame(address: usize) -> u64 {
    if let Some(&frame) = KNOWN.lock().frames.get(&address) {
        return frame;
    }
    // The call ends just before the return address, which may lie past the module's last byte.
    let Some(object) = loader::object_at(address - 1) else {
        return address as u64 % (1 << ADDRESS_BITS);
    };
    let known = &mut *KNOWN.lock();
    let frame =
        known.module_number(&object.module) << ADDRESS_BITS | (address - object.bias) as u64;
    known.frames.insert(address, frame);
    frame
}

pub fn module_number(module: &Module) -> ModuleId {
    KNOWN.lock().module_number(module) as ModuleId - 1
}

pub fn routine(site: SiteId) -> Option<&'static Routine> {
    KNOWN.lock().symbols.get(site as usize).map(|symbol| symbol.routine)
}

/// The C name of the site's routine.
pub fn routine_name(site: SiteId) -> &'static str {
    routine(site).map_or("", |routine| routine.name)
}

/// All modules and sites again, so that damage to one block cannot lose their names.
pub fn restate(mut save: impl FnMut(&[Definition])) {
    const AT_A_TIME: usize = 1024;
    let modules = KNOWN.lock().modules.clone();
    save(
        &(0..).zip(modules).map(|(id, module)| Definition::Module(id, module)).collect::<Vec<_>>(),
    );
    for first in (0..).step_by(AT_A_TIME) {
        let known = KNOWN.lock();
        let some = known
            .sites
            .iter()
            .filter(|&(_, &id)| (first..first + AT_A_TIME).contains(&(id as usize)));
        let some: Vec<_> =
            some.map(|(site, &id)| site.definition(id, known.symbols[id as usize])).collect();
        drop(known);
        if some.is_empty() {
            break;
        }
        save(&some);
    }
}

impl Known {
    /// Counts from 1.
    fn module_number(&mut self, module: &Module) -> u64 {
        let index = self.modules.iter().position(|known| known == module).unwrap_or_else(|| {
            definitions::add(Definition::Module(self.modules.len() as u32, module.clone()));
            self.modules.push(module.clone());
            self.modules.len() - 1
        });
        index as u64 + 1
    }
}

impl Identity {
    fn definition(&self, id: SiteId, symbol: &Symbol) -> Definition {
        let stack = self.frames.iter().map(|frame| format::Frame {
            module: ((frame >> ADDRESS_BITS) as u32).checked_sub(1),
            address: frame % (1 << ADDRESS_BITS),
        });
        let site = format::Site {
            routine: symbol.routine.name.to_owned(),
            binding: symbol.binding,
            large_count: symbol.large_count,
            region: self.region,
            stack: stack.collect(),
            script: self.script.clone(),
        };
        Definition::Site(id, site)
    }
}
