//! Plays a job call by call.

use super::{Host, process::Process};
use mpilens_bindings::{abi::Abi, symbol::Binding};
use mpilens_format::{
    Buffer, BufferShape, ClockSource, Communicator, CommunicatorId, CommunicatorKind, Definition,
    EXTENSION, Frame, Header, JobIdentity, Module, RecordsEnd, RecordsEndCause, Region, RegionId,
    Settings, Site, SiteId, Totals,
    calls::{Call, Kind, Peer, Stage, Transfer, Trip},
};
use rayon::prelude::*;
use std::{fs, io, ops::Range, path::Path};

pub const WORLD: CommunicatorId = 0;
/// The seconds that a call takes once it has nothing to wait for.
pub const LATENCY: f64 = 2e-6;

/// A blocking transfer of `bytes` on [`WORLD`] with tag 0, to be adapted with `..`.
pub fn transfer(site: SiteId, kind: Kind, peer: Peer, bytes: u64) -> Transfer {
    Transfer {
        site,
        kind,
        stage: Stage::Whole,
        communicator: Some(WORLD),
        peer,
        tag: 0,
        sent: if matches!(kind, Kind::Receive | Kind::Probe) { 0 } else { bytes },
        received: if kind == Kind::Receive || kind.is_collective() { bytes } else { 0 },
        request: 0,
        ordinal: 0,
        terms: Default::default(),
    }
}

/// A job whose ranks have all returned from `MPI_Init`. Every rank has the same definitions.
pub struct Run {
    hosts: Vec<Host>,
    /// What all headers have in common.
    pub header: Header,
    pub program: Module,
    pub sites: Vec<Site>,
    /// The buffer of every send, and that of every receive.
    pub buffers: [Buffer; 2],
    regions: Vec<Region>,
    /// Each with the number of collectives on it so far.
    communicators: Vec<(Communicator, u64)>,
    processes: Vec<Process>,
    now: Vec<f64>,
}

impl Run {
    pub fn new(ranks: u32) -> Self {
        Self::on_hosts(ranks, vec![Host::named("node0")])
    }

    /// The ranks are dealt out to the hosts in blocks.
    pub fn on_hosts(ranks: u32, hosts: Vec<Host>) -> Self {
        let buffer = |name: &str| Buffer { argument: name.into(), shape: BufferShape::Unknown };
        let header = Header {
            recorder: env!("CARGO_PKG_VERSION").into(),
            job: JobIdentity { given: Some("synthetic".into()), ..JobIdentity::default() },
            world_size: ranks,
            program: "/synthetic/app".into(),
            library: "Synthetic MPI".into(),
            abi: Some(Abi::Mpich),
            settings: Settings { max_size: 64 << 20, depth: 16, ..Settings::default() },
            clock: ClockSource::CycleCounter,
            ..Header::default()
        };
        let mut run = Self {
            hosts,
            program: Module { path: header.program.clone().into(), ..Module::default() },
            header,
            sites: Vec::new(),
            buffers: [buffer("sendbuf"), buffer("recvbuf")],
            regions: Vec::new(),
            communicators: Vec::new(),
            processes: (0..ranks).map(|_| Process::default()).collect(),
            now: vec![0.0; ranks as usize],
        };
        run.communicator(0..ranks);
        let init = run.site("MPI_Init");
        run.ranks().for_each(|rank| run.call(rank, init, 0.0, &[]));
        run
    }

    pub fn ranks(&self) -> Range<u32> {
        0..self.header.world_size
    }

    /// A new site, at an address of its own in [`Self::program`].
    pub fn site(&mut self, routine: &str) -> SiteId {
        self.site_in(None, routine)
    }

    pub fn site_in(&mut self, region: Option<RegionId>, routine: &str) -> SiteId {
        let id = self.sites.len() as SiteId;
        let frame = |address| Frame { module: Some(0), address };
        let stack = vec![frame(0x2000 + 16 * u64::from(id)), frame(0x1000)];
        let routine = routine.into();
        self.sites.push(Site {
            routine,
            binding: Binding::C,
            large_count: false,
            region,
            stack,
            script: Vec::new(),
        });
        id
    }

    pub fn region(&mut self, name: &str, parent: Option<RegionId>) -> RegionId {
        self.regions.push(Region { name: name.into(), parent });
        self.regions.len() as RegionId - 1
    }

    pub fn communicator(&mut self, members: impl IntoIterator<Item = u32>) -> CommunicatorId {
        let id = self.communicators.len() as CommunicatorId;
        let communicator = Communicator {
            memory: None,
            identity: id.into(),
            kind: if id == WORLD { CommunicatorKind::World } else { CommunicatorKind::Made },
            parent: (id != WORLD).then_some(WORLD),
            ordinal: id.saturating_sub(1).into(),
            site: None,
            members: members.into_iter().map(Some).collect(),
            remote: None,
        };
        self.communicators.push((communicator, 0));
        id
    }

    /// When the rank's latest call or computation ended.
    pub fn now(&self, rank: u32) -> f64 {
        self.now[rank as usize]
    }

    pub fn compute(&mut self, rank: u32, seconds: f64) {
        self.now[rank as usize] += seconds;
    }

    /// A call that starts now, and cannot finish before the time `ready`.
    pub fn call(&mut self, rank: u32, site: SiteId, ready: f64, transfers: &[Transfer]) {
        let start = self.now(rank);
        self.call_on_thread(rank, 0, site, start..start.max(ready) + LATENCY, transfers);
    }

    pub fn call_on_thread(
        &mut self,
        rank: u32,
        thread: u32,
        site: SiteId,
        time: Range<f64>,
        transfers: &[Transfer],
    ) {
        let [start, end] = [time.start, time.end].map(|time| self.host(rank).ticks(time));
        self.add(rank, thread, Call { site, start, end, polls: None, transfers }, time.end);
    }

    /// `count` polls that find nothing, from now to the time `until`, half of it inside them.
    pub fn poll(&mut self, rank: u32, site: SiteId, until: f64, count: u64) {
        let [start, end] = [self.now(rank), until].map(|time| self.host(rank).ticks(time));
        let polls = Some((count, (end - start) / 2));
        self.add(rank, 0, Call { site, start, end, polls, transfers: &[] }, until);
    }

    /// A trip through `region` that began at the time `start` and ends now.
    pub fn trip(&mut self, rank: u32, region: RegionId, start: f64) {
        let [start, end] = [start, self.now(rank)].map(|time| self.host(rank).ticks(time));
        self.processes[rank as usize].add_trip(Trip { region, start, end });
    }

    /// A blocking send and receive, each by a rank at a site. Both wait for the other.
    pub fn message(&mut self, (from, send): (u32, SiteId), (to, receive): (u32, SiteId)) {
        let ready = self.now(from).max(self.now(to));
        self.call(from, send, ready, &[transfer(send, Kind::Send, Peer::Rank(to), 8)]);
        self.call(to, receive, ready, &[transfer(receive, Kind::Receive, Peer::Rank(from), 8)]);
    }

    /// A blocking collective that no member leaves before the last has entered.
    pub fn collective(&mut self, site: SiteId, communicator: CommunicatorId, bytes: u64) {
        let (made, count) = &mut self.communicators[communicator as usize];
        let members: Vec<u32> = made.members.iter().flatten().collect();
        let part = Transfer {
            communicator: Some(communicator),
            ordinal: *count,
            ..transfer(site, Kind::Collective, Peer::None, bytes)
        };
        *count += 1;
        let ready = members.iter().map(|&rank| self.now(rank)).fold(0.0, f64::max);
        members.into_iter().for_each(|rank| self.call(rank, site, ready, &[part]));
    }

    /// From now on the rank's calls count in its totals, but get no single records.
    pub fn exhaust_budget(&mut self, rank: u32) {
        let ticks = self.host(rank).ticks(self.now(rank));
        self.totals(rank).records_end = Some(RecordsEnd { ticks, cause: RecordsEndCause::Budget });
    }

    /// For what no call implies, such as the call that a thread was last seen in.
    pub fn totals(&mut self, rank: u32) -> &mut Totals {
        &mut self.processes[rank as usize].totals
    }

    pub fn ticks(&self, rank: u32, time: f64) -> u64 {
        self.host(rank).ticks(time)
    }

    /// Every rank calls `MPI_Finalize` and exits.
    pub fn finalize(&mut self) {
        let site = self.site("MPI_Finalize");
        self.collective(site, WORLD, 0);
        for rank in self.ranks() {
            self.totals(rank).finalized = Some(self.ticks(rank, self.now(rank)));
            self.totals(rank).exited = true;
        }
    }

    /// Writes `RANK.mpilens` for each rank into `folder`, which is made if missing.
    pub fn write(mut self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let definitions = self.definitions();
        let processes = std::mem::take(&mut self.processes);
        processes.into_par_iter().enumerate().try_for_each(|(rank, mut process)| {
            let rank = rank as u32;
            let host = self.host(rank);
            let header = Header {
                rank,
                host: host.name.clone(),
                boot: "synthetic".into(),
                pid: 1000 + rank,
                started: host.reading(0.0),
                initialized: host.reading(LATENCY),
                ..self.header.clone()
            };
            process.totals.saved = host.reading(self.now(rank));
            process.write(&folder.join(format!("{rank}.{EXTENSION}")), &header, &definitions)
        })
    }

    fn host(&self, rank: u32) -> &Host {
        &self.hosts[rank as usize * self.hosts.len() / self.now.len()]
    }

    fn add(&mut self, rank: u32, thread: u32, call: Call, end: f64) {
        let region_of = |site| self.sites[site as usize].region;
        self.processes[rank as usize].add_call(thread, call, region_of);
        self.now[rank as usize] = self.now(rank).max(end);
    }

    fn definitions(&self) -> Vec<Definition> {
        let communicators = self.communicators.iter().map(|(made, _)| made.clone());
        std::iter::once(Definition::Module(0, self.program.clone()))
            .chain((0..).zip(&self.regions).map(|(id, it)| Definition::Region(id, it.clone())))
            .chain((0..).zip(&self.sites).map(|(id, it)| Definition::Site(id, it.clone())))
            .chain((0..).zip(&self.buffers).map(|(id, it)| Definition::Buffer(id, it.clone())))
            .chain((0..).zip(communicators).map(|(id, it)| Definition::Communicator(id, it)))
            .collect()
    }
}
