//! Missing, damaged or inconsistent records lose waits, and the loss is always reported.

use super::{Outcome, assert_near};
use mpilens_analysis::profile::Options;
use mpilens_format::{
    RunFile,
    calls::{Kind, Peer, Stage, Transfer},
};
use mpilens_synthetic::{Run, Stencil, transfer};
use std::fs;

impl Outcome {
    fn says(&self, words: &str) -> bool {
        self.waits.caveats.iter().any(|caveat| caveat.contains(words))
    }
}

#[test]
fn the_share_that_a_budget_left_is_stated() {
    let mut run = Run::new(2);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    for step in 0..100 {
        if step == 25 {
            (0..2).for_each(|rank| run.exhaust_budget(rank));
        }
        run.compute(0, 0.01);
        run.message((0, send), (1, receive));
    }
    let outcome = Outcome::of(run);
    assert_near(outcome.waits.covered_share, 0.25);
    assert_near(outcome.at(receive).late_sender, 0.25);
    assert_eq!(outcome.culprits(), [0]);
    assert!(outcome.says("% of the run"));
}

#[test]
fn no_other_rank_is_blamed_for_one_whose_file_is_missing() {
    let run = Stencil { ranks: 6, steps: 50, slow: Some((2, 0.02)), ..Stencil::default() }.play();
    let remove = |folder: &std::path::Path| fs::remove_file(folder.join("2.mpilens")).unwrap();
    let outcome = Outcome::of_files(run, &Options::default(), remove);
    assert_eq!(outcome.culprits(), [0; 0]);
    assert!(outcome.says("not in the records"));
    assert_eq!(outcome.messages().len(), 50 * (12 - 4));
}

#[test]
fn no_message_is_paired_across_a_damaged_block() {
    let stencil = Stencil { ranks: 3, steps: 3000, ..Stencil::default() };
    let whole = Outcome::of_files(stencil.play(), &Options::default(), |_| {}).messages();
    let outcome = Outcome::of_files(stencil.play(), &Options::default(), |folder| {
        let path = folder.join("1.mpilens");
        let second_block = RunFile::open(&path).unwrap().call_blocks[1].extent();
        let mut bytes = fs::read(&path).unwrap();
        bytes[second_block.end as usize - 1] ^= 1;
        fs::write(path, bytes).unwrap();
    });
    let key = |message: &mpilens_analysis::matching::Message| {
        (message.send.rank, message.send.start, message.receive.rank, message.receive.end)
    };
    let whole: std::collections::HashSet<_> = whole.iter().map(key).collect();
    let left = outcome.messages();
    assert!(left.iter().all(|message| whole.contains(&key(message))));
    assert!((6001..whole.len()).contains(&left.len()), "{}", left.len());
    assert_eq!(outcome.waits.damaged.to_string(), "1");
    assert!(outcome.says("% of the run") && outcome.culprits().is_empty());
}

#[test]
fn a_receive_whose_send_was_not_recorded_does_not_take_the_next() {
    let mut run = Run::new(2);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    run.call(1, receive, 0.1, &[transfer(receive, Kind::Receive, Peer::Rank(0), 8)]);
    run.compute(0, 0.3);
    run.message((0, send), (1, receive));
    let outcome = Outcome::of(run);
    assert_near(outcome.at(receive).unmatched, 0.1);
    assert_near(outcome.at(receive).late_sender, 0.2);
    assert!(outcome.says("could not pair 1 "));
}

#[test]
fn a_send_whose_receive_was_not_recorded_is_reported() {
    let mut run = Run::new(2);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    run.call(0, send, 0.0, &[transfer(send, Kind::Send, Peer::Rank(1), 8)]);
    run.message((0, send), (1, receive));
    assert!(Outcome::of(run).says("could not pair 1 "));
}

#[test]
fn a_wildcard_that_never_ends_leaves_its_rivals_unmatched() {
    let mut run = Run::new(2);
    let [send, post, receive] = ["MPI_Send", "MPI_Irecv", "MPI_Recv"].map(|name| run.site(name));
    let wildcard = transfer(post, Kind::Receive, Peer::Any, 0);
    run.call(1, post, 0.0, &[Transfer { stage: Stage::Posted, request: 1, ..wildcard }]);
    run.call(0, send, 0.0, &[transfer(send, Kind::Send, Peer::Rank(1), 8)]);
    run.compute(0, 0.2);
    run.message((0, send), (1, receive));
    let outcome = Outcome::of(run);
    assert_near(outcome.at(receive).unmatched, 0.2);
    assert_eq!(outcome.messages(), []);
}
