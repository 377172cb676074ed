//! The communicators of the few processes that a finding is about, read again from their files.

use super::job::Job;
use mpilens_format::{Communicator, CommunicatorId, CommunicatorKind};
use rustc_hash::FxHashMap;
use std::{collections::BTreeMap, iter::successors};

pub struct Communicators<'a> {
    job: &'a Job<'a>,
    /// By position.
    read: FxHashMap<u32, Table>,
}

struct Table {
    by_id: BTreeMap<CommunicatorId, Communicator>,
    ids: FxHashMap<u64, CommunicatorId>,
}

impl<'a> Communicators<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, read: FxHashMap::default() }
    }

    pub fn with_id(&mut self, position: u32, id: CommunicatorId) -> Option<&Communicator> {
        self.table(position).by_id.get(&id)
    }

    /// `None` if the process has no such communicator, or if the identity may stand for several,
    /// as it does for those that were made where the shim could not see it.
    pub fn get(&mut self, position: u32, identity: u64) -> Option<&Communicator> {
        let Table { by_id, ids } = self.table(position);
        let found = by_id.get(ids.get(&identity)?)?;
        let mut lineage = successors(Some(found), |it| by_id.get(&it.parent?)).take(by_id.len());
        lineage.all(|it| it.kind != CommunicatorKind::Unseen).then_some(found)
    }

    /// Such as `MPI_COMM_WORLD`, or `a communicator from MPI_Comm_split`.
    pub fn describe(&mut self, position: u32, identity: u64) -> String {
        let found = self.get(position, identity).map(|it| (it.kind, it.site));
        let noun = match found {
            Some((CommunicatorKind::World, _)) => return "MPI_COMM_WORLD".to_owned(),
            Some((CommunicatorKind::Alone, _)) => return "MPI_COMM_SELF".to_owned(),
            Some((CommunicatorKind::Window, _)) => "a window",
            Some((CommunicatorKind::File, _)) => "a file",
            _ => "a communicator",
        };
        match found.and_then(|(_, site)| self.job.site(position, site?)) {
            Some(site) => format!("{noun} from {}", self.job.profile.sites[site].function),
            None => noun.to_owned(),
        }
    }

    fn table(&mut self, position: u32) -> &Table {
        self.read.entry(position).or_insert_with(|| {
            let run = self.job.rank(position).open();
            let by_id = run.map(|run| run.definitions.communicators).unwrap_or_default();
            Table { ids: by_id.iter().map(|(&id, made)| (made.identity, id)).collect(), by_id }
        })
    }
}
