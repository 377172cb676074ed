//! OTF2's regions: the program's own, one for each MPI routine, and one for each line that calls MPI.
//!
//! Scalasca knows a routine as MPI's only by its file. So the user's line is a region around the call.

use super::{MPI, UNDEFINED, definitions::Strings, library::Definitions};
use crate::export::nesting::Activity;
use anyhow::Result;
use mpilens_analysis::profile::Profile;
use mpilens_bindings::operation::{Collective, Operation};
use rustc_hash::FxHashMap;

const USER: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Function = 1,
    Code = 4,
    Barrier = 15,
    OneToAll = 23,
    AllToOne = 24,
    AllToAll = 25,
    OtherCollective = 26,
    File = 27,
    PointToPoint = 28,
    OneSided = 29,
}

#[derive(PartialEq, Eq, Hash)]
struct Region {
    name: String,
    role: Role,
    /// The procedure that calls the routine.
    description: String,
    file: Option<String>,
    line: u32,
}

/// The region of the user's line, for a call, and that of the activity itself.
pub type Ids = (Option<u32>, u32);

#[derive(Default)]
pub struct Regions {
    of_activity: FxHashMap<Activity, Ids>,
    distinct: FxHashMap<Region, u32>,
}

impl Regions {
    pub fn ids(&mut self, profile: &Profile, activity: Activity) -> Ids {
        *self.of_activity.entry(activity).or_insert_with(|| {
            let mut number = |region| {
                let next = self.distinct.len() as u32;
                *self.distinct.entry(region).or_insert(next)
            };
            let site = activity.site().map(|site| &profile.sites[site]);
            let line = site.map(|site| site.user_frame()).map(|frame| Region {
                name: frame.short_label(),
                role: Role::Code,
                description: frame.procedure.clone().unwrap_or_default(),
                file: frame.file.clone(),
                line: frame.line.unwrap_or(0),
            });
            let own = Region {
                name: activity.name(profile),
                role: site.map_or(Role::Code, |site| role(site.operation)),
                description: String::new(),
                file: site.map(|_| "MPI".to_owned()),
                line: 0,
            };
            (line.map(&mut number), number(own))
        })
    }

    pub fn define(&self, writer: &Definitions, strings: &mut Strings) -> Result<()> {
        let mut in_order: Vec<_> = self.distinct.iter().collect();
        in_order.sort_unstable_by_key(|&(_, id)| id);
        for (region, &id) in in_order {
            let file = region.file.as_ref().map_or(Ok(UNDEFINED), |file| strings.id(file))?;
            let texts = [strings.id(&region.name)?, strings.id(&region.description)?, file];
            let paradigm = if region.role == Role::Code { USER } else { MPI };
            writer.region(id, texts, region.role as u8, paradigm, region.line)?;
        }
        Ok(())
    }
}

fn role(operation: Operation) -> Role {
    use Collective::*;
    match operation {
        Operation::Send | Operation::Receive | Operation::SendReceive => Role::PointToPoint,
        Operation::MatchedReceive | Operation::Probe { .. } => Role::PointToPoint,
        Operation::Collective(Barrier) => Role::Barrier,
        Operation::Collective(Broadcast | Scatter) => Role::OneToAll,
        Operation::Collective(Gather | Reduce) => Role::AllToOne,
        Operation::Collective(Allgather | Alltoall | Allreduce | ReduceScatter) => Role::AllToAll,
        Operation::Collective(Scan | Exscan) | Operation::Neighbourhood(_) => Role::OtherCollective,
        Operation::OneSided(_) => Role::OneSided,
        Operation::File { .. } | Operation::FileEnd => Role::File,
        _ => Role::Function,
    }
}
