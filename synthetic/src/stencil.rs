//! A typical program, at any size.

use super::{Host, Run, WORLD, transfer};
use mpilens_format::{
    RegionId, SiteId,
    calls::{Kind, Peer, Stage, Transfer},
};

const HALO_BYTES: u64 = 4096;

/// In each step every rank computes, exchanges a halo with its two neighbours in a ring, and
/// joins an `MPI_Allreduce`.
#[derive(Clone, Debug)]
pub struct Stencil {
    pub ranks: u32,
    pub hosts: u32,
    pub steps: u32,
    /// The seconds of computing in a step. It varies by 1% from step to step and rank to rank.
    pub work: f64,
    /// A rank, and how many seconds more it computes in each step.
    pub slow: Option<(u32, f64)>,
    /// Hosts' wall clocks are up to this many seconds off, and gain or lose up to `drift`.
    pub offset: f64,
    pub drift: f64,
    /// Becomes part of every name: hosts, program, library, regions and buffers.
    pub mark: String,
}

impl Default for Stencil {
    fn default() -> Self {
        let mark = String::new();
        Self {
            ranks: 4,
            hosts: 1,
            steps: 10,
            work: 0.01,
            slow: None,
            offset: 0.0,
            drift: 0.0,
            mark,
        }
    }
}

struct Halo {
    region: RegionId,
    receive: SiteId,
    send: SiteId,
    wait: SiteId,
}

impl Stencil {
    /// A rank's calls and trips in one step.
    pub const RECORDS_A_STEP: u32 = 8;

    /// The finished run, ready for [`Run::write`].
    pub fn play(&self) -> Run {
        let mut run = Run::on_hosts(self.ranks, (0..self.hosts).map(|n| self.host(n)).collect());
        run.header.program += &self.mark;
        run.header.library += &self.mark;
        run.program.path.extend(self.mark.bytes());
        run.buffers.iter_mut().for_each(|buffer| buffer.argument += &self.mark);

        let step_region = run.region(&format!("step{}", self.mark), None);
        let region = run.region(&format!("halo{}", self.mark), Some(step_region));
        let [receive, send, wait] =
            ["MPI_Irecv", "MPI_Isend", "MPI_Waitall"].map(|name| run.site_in(Some(region), name));
        let halo = Halo { region, receive, send, wait };
        let sum = run.site_in(Some(step_region), "MPI_Allreduce");

        for step in 0..self.steps {
            let start = run.now(0);
            run.ranks().for_each(|rank| run.compute(rank, self.work_of(rank, step)));
            halo.exchange(&mut run, step);
            run.collective(sum, WORLD, 8);
            run.ranks().for_each(|rank| run.trip(rank, step_region, start));
        }
        run.finalize();
        run
    }

    fn host(&self, number: u32) -> Host {
        Host {
            name: format!("node{number}{}", self.mark),
            uptime: 1e4 * (2.0 + scatter(number, 0)),
            offset: self.offset * scatter(number, 1),
            drift: self.drift * scatter(number, 2),
        }
    }

    fn work_of(&self, rank: u32, step: u32) -> f64 {
        let extra = self.slow.filter(|&(slow, _)| slow == rank).map_or(0.0, |(_, extra)| extra);
        self.work * (1.0 + 0.005 * scatter(rank, step)) + extra
    }
}

impl Halo {
    fn exchange(&self, run: &mut Run, step: u32) {
        let size = run.ranks().end;
        let neighbours = |rank| [(rank + size - 1) % size, (rank + 1) % size];
        let requests = |rank| {
            let [left, right] = neighbours(rank).map(Peer::Rank);
            let receive = |peer| transfer(self.receive, Kind::Receive, peer, HALO_BYTES);
            let send = |peer| transfer(self.send, Kind::Send, peer, HALO_BYTES);
            let mut requests = [receive(left), receive(right), send(right), send(left)];
            for (index, it) in (0..).zip(&mut requests) {
                (it.tag, it.request) = (index % 2, 4 * u64::from(step) + index as u64 + 1);
            }
            requests
        };
        let starts: Vec<f64> = run.ranks().map(|rank| run.now(rank)).collect();
        for rank in run.ranks() {
            for request in requests(rank) {
                let posted = Transfer { stage: Stage::Posted, received: 0, ..request };
                run.call(rank, request.site, 0.0, &[posted]);
            }
        }
        let posted: Vec<f64> = run.ranks().map(|rank| run.now(rank)).collect();
        for rank in run.ranks() {
            let [left, right] = neighbours(rank).map(|peer| posted[peer as usize]);
            let done = requests(rank).map(|it| Transfer { stage: Stage::Completed, sent: 0, ..it });
            run.call(rank, self.wait, left.max(right), &done);
            run.trip(rank, self.region, starts[rank as usize]);
        }
    }
}

/// A number between -1 and 1 that looks random and depends only on the arguments.
fn scatter(first: u32, second: u32) -> f64 {
    let stir = |word: u64| (word ^ word >> 29).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    stir(stir(stir(u64::from(first) << 32 | u64::from(second)))) as i64 as f64 / i64::MAX as f64
}
