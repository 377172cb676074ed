//! Numbers the sites of the process: a symbol, a stack of modules and offsets, and a region.

use super::{
    buffers::SiteBuffers,
    definitions,
    polls::Sampler,
    tally::{Counter, Key, Tally},
};
use crate::{loader, process::note_trouble, route::Route};
use mpilens_bindings::symbol::{Number, Symbol};
use mpilens_format::{self as format, Definition, Module, RegionId, SiteId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};

/// Later sites keep only the frame of the call itself, which bounds them by the program's size.
const MAX_DEEP_SITES: usize = 1 << 15;
const ADDRESS_BITS: u32 = 48;

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Known {
    modules: Vec<Module>,
    sites: FxHashMap<Identity, SiteId>,
    symbols: Vec<&'static Symbol>,
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    symbol: Number,
    region: Option<RegionId>,
    /// Each an address, with its module's number plus 1 above it.
    frames: Box<[u64]>,
}

/// One thread's state for a site.
pub struct Site {
    pub id: SiteId,
    pub region: Option<RegionId>,
    pub calls: &'static Counter,
    pub buffers: SiteBuffers,
    pub sampler: Option<Sampler>,
}

impl Site {
    pub fn new(id: SiteId, region: Option<RegionId>, route: &Route, tally: &Tally) -> Self {
        Self {
            id,
            region,
            calls: tally.counter(Key::Calls(id)),
            buffers: SiteBuffers::default(),
            sampler: route
                .operation
                .polls()
                .then(|| Sampler::new(tally.counter(Key::EmptyPolls(id)))),
        }
    }
}

pub fn number(
    route: &'static Route,
    region: Option<RegionId>,
    return_addresses: &[usize],
) -> SiteId {
    // A module that was opened after the first call has weak references too.
    loader::zero_weak_references();
    // The call ends just before the return address, which may lie past the module's last byte.
    let objects: Vec<Option<Arc<loader::Object>>> =
        return_addresses.iter().map(|&address| loader::object_at(address - 1)).collect();
    let known = &mut *KNOWN.lock();
    let frames = return_addresses.iter().zip(objects).map(|(&address, object)| match object {
        Some(object) => {
            known.module_number(&object.module) << ADDRESS_BITS | (address - object.bias) as u64
        }
        None => address as u64 % (1 << ADDRESS_BITS),
    });
    let mut identity = Identity { symbol: route.number, region, frames: frames.collect() };
    if known.sites.len() >= MAX_DEEP_SITES && !known.sites.contains_key(&identity) {
        note_trouble(
            "the process has too many distinct stacks, so later ones keep only their first frame: lower --depth",
        );
        identity.frames = identity.frames[..1].into();
    }
    let next = known.sites.len() as SiteId;
    *known.sites.entry(identity).or_insert_with_key(|identity| {
        known.symbols.push(&route.symbol);
        definitions::add(identity.definition(next, &route.symbol));
        next
    })
}

/// The C name of the site's routine.
pub fn routine_name(site: SiteId) -> &'static str {
    KNOWN.lock().symbols.get(site as usize).map_or("", |symbol| symbol.routine.name)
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
        };
        Definition::Site(id, site)
    }
}
