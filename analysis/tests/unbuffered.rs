//! The unbuffered replay on synthetic runs, compared with plain simulations of the same programs.

use mpilens_analysis::{
    Analysis,
    findings::{Finding, Name},
    job::Catalog,
    profile::Options,
    progress::SILENT,
};
use mpilens_format::{
    SiteId,
    calls::{Kind, Peer, Transfer, Wildcards},
};
use mpilens_synthetic::{Run, WORLD, transfer};
use std::collections::BTreeSet;
use tempfile::TempDir;

fn findings(mut run: Run, name: Name) -> Vec<Finding> {
    run.finalize();
    let folder = TempDir::new().unwrap();
    run.write(folder.path()).unwrap();
    let job = Catalog::scan(&[folder.path().into()], SILENT).unwrap().choose(None).unwrap();
    let mut findings = Analysis::of(job, &Options::default(), SILENT).findings;
    findings.retain(|finding| finding.name == name);
    findings
}

/// A send that the library buffers. Returns when it began.
fn send(run: &mut Run, site: SiteId, (from, to): (u32, u32), tag: i32) -> f64 {
    let sent = run.now(from);
    run.call(from, site, 0.0, &[Transfer { tag, ..transfer(site, Kind::Send, Peer::Rank(to), 8) }]);
    sent
}

fn receiving(site: SiteId, from: u32, tag: i32, any_source: bool) -> Transfer {
    let mut receive = Transfer { tag, ..transfer(site, Kind::Receive, Peer::Rank(from), 8) };
    receive.terms.wildcards = Wildcards::of(any_source, tag);
    receive
}

/// Each rank sends `messages` to the next, and then receives as many.
fn ring(run: &mut Run, [sending, receive]: [SiteId; 2], messages: usize) {
    let ranks = run.ranks().end;
    for rank in run.ranks() {
        (0..messages).for_each(|_| _ = send(run, sending, (rank, (rank + 1) % ranks), 0));
    }
    let ready = run.ranks().map(|rank| run.now(rank)).fold(0.0, f64::max);
    for rank in run.ranks() {
        let from = (rank + ranks - 1) % ranks;
        (0..messages)
            .for_each(|_| run.call(rank, receive, ready, &[receiving(receive, from, 0, false)]));
    }
}

fn with_sites(ranks: u32) -> (Run, [SiteId; 2]) {
    let mut run = Run::new(ranks);
    let sites = ["MPI_Send", "MPI_Recv"].map(|routine| run.site(routine));
    (run, sites)
}

#[test]
fn every_cycle_of_a_long_run_is_counted() {
    let (mut run, sites) = with_sites(40);
    (0..500).for_each(|_| ring(&mut run, sites, 2));
    let [finding] = &findings(run, Name::PotentialDeadlock)[..] else { panic!("not one finding") };
    assert_eq!((finding.ranks.len(), finding.count), (40, 1000));
}

#[test]
fn records_that_end_early_give_no_cycle_and_hide_no_earlier_one() {
    for (unsafe_first, cut) in
        [false, true].into_iter().flat_map(|it| (0..6).map(move |cut| (it, cut)))
    {
        let (mut run, [sending, receive]) = with_sites(3);
        if unsafe_first {
            ring(&mut run, [sending, receive], 1);
            let barrier = run.site("MPI_Barrier");
            run.collective(barrier, WORLD, 0);
        }
        for step in 0..9 {
            if step == cut {
                run.exhaust_budget(cut % 3);
            }
            run.message((step % 3, sending), ((step + 1) % 3, receive));
        }
        assert_eq!(
            findings(run, Name::PotentialDeadlock).len(),
            usize::from(unsafe_first),
            "{cut}"
        );
    }
}

#[test]
fn a_receive_in_another_thread_gives_no_cycle() {
    let (mut run, [sending, receive]) = with_sites(2);
    for (rank, other) in [(0, 1), (1, 0)] {
        send(&mut run, sending, (rank, other), 0);
        run.call_on_thread(rank, 1, receive, 1.0..1.1, &[receiving(receive, other, 0, false)]);
    }
    assert_eq!(findings(run, Name::PotentialDeadlock), []);
}

/// A send or receive of the message with this number.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Send(usize),
    Receive(usize),
}

/// A random run of blocking calls, each at a site of its own, in which every send is buffered.
struct Random {
    run: Run,
    programs: Vec<Vec<Step>>,
    /// Sender, receiver and tag.
    messages: Vec<(u32, u32, i32)>,
}

impl Random {
    fn new(seed: u64, any_source: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let ranks = rng.u32(3..6);
        let (mut run, mut programs) = (Run::new(ranks), vec![Vec::new(); ranks as usize]);
        let (mut messages, mut in_flight) = (Vec::new(), Vec::<(usize, f64)>::new());
        let count = rng.usize(2..14);
        while messages.len() < count || !in_flight.is_empty() {
            if messages.len() < count && (in_flight.is_empty() || rng.u8(..3) == 0) {
                let (from, tag, site) = (rng.u32(..ranks), rng.i32(0..2), run.site("MPI_Send"));
                let to = (from + rng.u32(1..ranks)) % ranks;
                programs[from as usize].push(Step::Send(messages.len()));
                in_flight.push((messages.len(), send(&mut run, site, (from, to), tag)));
                messages.push((from, to, tag));
            } else {
                let channel = messages[in_flight[rng.usize(..in_flight.len())].0];
                let oldest = in_flight.iter().position(|it| messages[it.0] == channel).unwrap();
                let ((message, sent), (from, to, tag)) = (in_flight.remove(oldest), channel);
                let site = run.site("MPI_Recv");
                run.call(to, site, sent, &[receiving(site, from, tag, any_source)]);
                programs[to as usize].push(Step::Receive(message));
            }
        }
        Self { run, programs, messages }
    }

    fn hangs_unbuffered(&self) -> bool {
        let mut rests = Vec::from_iter(self.programs.iter().map(Vec::as_slice));
        while let Some((_, &(from, to, _))) =
            self.messages.iter().enumerate().find(|&(it, ends)| {
                rests[ends.0 as usize].first() == Some(&Step::Send(it))
                    && rests[ends.1 as usize].first() == Some(&Step::Receive(it))
            })
        {
            [from, to]
                .into_iter()
                .for_each(|rank| rests[rank as usize] = &rests[rank as usize][1..]);
        }
        rests.iter().any(|rest| !rest.is_empty())
    }

    /// The messages whose receives happen before the send of `message`.
    fn received_before(&self, message: usize) -> BTreeSet<usize> {
        let program = &self.programs[self.messages[message].0 as usize];
        let earlier = program.iter().take_while(|&&step| step != Step::Send(message));
        let received =
            earlier.filter_map(|&it| if let Step::Receive(it) = it { Some(it) } else { None });
        received.flat_map(|it| self.received_before(it).into_iter().chain([it])).collect()
    }

    fn racing_receives(&self) -> usize {
        let races = |program: &[Step], at: usize| {
            let Step::Receive(taken) = program[at] else { return false };
            program[at..].iter().any(|&step| {
                let Step::Receive(rival) = step else { return false };
                let [(sender, _, tag), (other, _, other_tag)] =
                    [taken, rival].map(|it| self.messages[it]);
                sender != other && tag == other_tag && !self.received_before(rival).contains(&taken)
            })
        };
        self.programs.iter().map(|it| (0..it.len()).filter(|&at| races(it, at)).count()).sum()
    }
}

#[test]
fn a_cycle_is_found_exactly_where_the_program_hangs_without_buffering() {
    let hanging = (0..150).filter(|&seed| {
        let random = Random::new(seed, false);
        let hangs = random.hangs_unbuffered();
        assert_eq!(!findings(random.run, Name::PotentialDeadlock).is_empty(), hangs, "seed {seed}");
        hangs
    });
    assert!((15..135).contains(&hanging.count()), "the seeds should give both kinds");
}

#[test]
fn races_are_those_of_happens_before() {
    let racing = (0..150).filter(|&seed| {
        let random = Random::new(seed, true);
        let expected = random.racing_receives();
        assert_eq!(findings(random.run, Name::MessageRace).len(), expected, "seed {seed}");
        expected > 0
    });
    assert!((15..135).contains(&racing.count()), "the seeds should give both kinds");
}
