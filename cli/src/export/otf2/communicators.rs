//! The job's communicators and windows, each defined once however many ranks know it.

use super::{UNDEFINED, definitions::Strings, library::Definitions};
use anyhow::Result;
use mpilens_analysis::transfers::CommunicatorName;
use mpilens_format::{Communicator, CommunicatorId, CommunicatorKind, MemberRun, Members};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const LOCATIONS: u8 = 4;
const RANKS: u8 = 5;
const SELF: u8 = 6;

/// The groups that every archive has: all first threads, and that of `MPI_COMM_SELF`.
const ALL_GROUP: u32 = 0;
const SELF_GROUP: u32 = 1;

#[derive(Default)]
pub struct Communicators {
    /// By identity. All ranks share one `MPI_COMM_SELF`, under `None`.
    numbers: FxHashMap<Option<u64>, Numbers>,
    defined: Vec<Defined>,
    groups: FxHashMap<Members, u32>,
    windows: u32,
}

struct Defined {
    name: String,
    group: u32,
    remote: Option<u32>,
    parent: u32,
    window: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Numbers {
    pub comm: u32,
    pub window: Option<u32>,
}

impl Communicators {
    /// The archive's numbers for one process's communicators, without those that reach outside
    /// the job.
    pub fn adopt(
        &mut self,
        own: &BTreeMap<CommunicatorId, Communicator>,
        world_size: u32,
    ) -> FxHashMap<CommunicatorId, Numbers> {
        let mut local = FxHashMap::<_, Numbers>::default();
        for (&id, made) in own {
            let is_inside = |run: &MemberRun| run.first.is_some_and(|first| first < world_size);
            if !made.remote.iter().chain([&made.members]).flat_map(|it| &it.0).all(is_inside) {
                continue;
            }
            let identity = (made.kind != CommunicatorKind::Alone).then_some(made.identity);
            let numbers = self.numbers.get(&identity).copied().unwrap_or_else(|| {
                let parent = made.parent.and_then(|parent| local.get(&parent));
                self.add(made, parent.map_or(UNDEFINED, |parent| parent.comm))
            });
            self.numbers.insert(identity, numbers);
            local.insert(id, numbers);
        }
        local
    }

    fn add(&mut self, made: &Communicator, parent: u32) -> Numbers {
        let (name, group) = match made.kind {
            CommunicatorKind::Alone => ("MPI_COMM_SELF".to_owned(), SELF_GROUP),
            CommunicatorKind::World => ("MPI_COMM_WORLD".to_owned(), self.group(&made.members)),
            _ => (CommunicatorName::from(made).to_string(), self.group(&made.members)),
        };
        let remote = made.remote.as_ref().map(|remote| self.group(remote));
        let window = (made.kind == CommunicatorKind::Window).then_some(self.windows);
        self.windows += u32::from(window.is_some());
        self.defined.push(Defined { name, group, remote, parent, window });
        Numbers { comm: self.defined.len() as u32 - 1, window }
    }

    fn group(&mut self, members: &Members) -> u32 {
        let next = SELF_GROUP + 1 + self.groups.len() as u32;
        *self.groups.entry(members.clone()).or_insert(next)
    }

    pub fn define(
        &self,
        world_size: u32,
        writer: &Definitions,
        strings: &mut Strings,
    ) -> Result<()> {
        let unnamed = strings.id("")?;
        writer.group(ALL_GROUP, unnamed, LOCATIONS, &Vec::from_iter(0..world_size.into()))?;
        writer.group(SELF_GROUP, unnamed, SELF, &[])?;
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_unstable_by_key(|&(_, id)| id);
        for (members, &id) in groups {
            let ranks: Vec<u64> = members.iter().flatten().map(Into::into).collect();
            writer.group(id, unnamed, RANKS, &ranks)?;
        }
        for (id, made) in (0..).zip(&self.defined) {
            let name = strings.id(&made.name)?;
            match made.remote {
                Some(remote) => writer.inter_comm(id, name, made.group, remote, UNDEFINED, 0)?,
                None => writer.comm(id, name, made.group, made.parent, 0)?,
            }
            if let Some(window) = made.window {
                writer.window(window, name, id, 0)?;
            }
        }
        Ok(())
    }
}

/// Events name a peer by its rank within the communicator, or within its other side.
pub fn rank_within(communicator: &Communicator, world_rank: u32) -> Option<u32> {
    let mut before = 0;
    for run in &communicator.remote.as_ref().unwrap_or(&communicator.members).0 {
        let distance = i64::from(world_rank) - i64::from(run.first?);
        let index = distance.checked_div(run.step.into()).unwrap_or(0);
        if index * i64::from(run.step) == distance && (0..run.count.into()).contains(&index) {
            return Some(before + index as u32);
        }
        before += run.count;
    }
    None
}
