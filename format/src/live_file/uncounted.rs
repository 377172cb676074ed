//! Finishes a call whose thread died after it had published the record, and before it said in its
//! slot that the call had left. The counters do not have such a call yet.

use crate::{
    SiteId,
    calls::{Decoder, Record},
    counters::Key,
    live::{Phase, ThreadState},
};

/// `records` are a chunk's. A call that `ends_mpi` is counted, and may stay in progress all the same.
pub fn settle(
    records: &[u8],
    threads: &mut [ThreadState],
    sums: &mut [(Key, u64, u64)],
    ends_mpi: impl Fn(SiteId) -> bool,
) -> Option<()> {
    let mut decoder = Decoder::new(records).ok()?;
    let call = threads.iter_mut().find(|it| it.thread == decoder.thread())?.call.as_mut();
    let call = call.filter(|call| call.phase == Phase::Inside && !ends_mpi(call.site))?;
    let ticks = loop {
        // On a coarse clock the call before may have the same start, but then it took no ticks.
        if let Record::Call(done) = decoder.next_record().ok()??
            && (done.site, done.start) == (call.site, call.start)
            && done.end > done.start
        {
            break done.end - done.start;
        }
    };
    let (_, count, amount) = sums.iter_mut().find(|it| it.0 == Key::Calls(call.site))?;
    (*count, *amount, call.phase) =
        (count.wrapping_add(1), amount.wrapping_add(ticks), Phase::Left);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        calls::{BlockEncoder, Call, Peer},
        live::LatestCall,
    };

    /// The count, the ticks and the phase, if a call from site 7 is in progress since `start`.
    fn settled(start: u64, ends_mpi: bool) -> (u64, u64, Phase) {
        let mut block = BlockEncoder::new(2);
        for (start, end) in [(10, 10), (20, 25)] {
            block.push(Record::Call(Call { site: 7, start, end, polls: None, transfers: &[] }));
        }
        let call = LatestCall {
            site: 7,
            phase: Phase::Inside,
            start,
            communicator: None,
            peer: Peer::None,
            tag: 0,
            ordinal: 0,
            awaited: Vec::new(),
            awaited_count: 0,
            last_poll: None,
            arguments: None,
        };
        let mut threads = [ThreadState { thread: 2, call: Some(call) }];
        let mut sums = [(Key::Calls(7), 1, 0)];
        settle(block.bytes(), &mut threads, &mut sums, |_| ends_mpi);
        (sums[0].1, sums[0].2, threads[0].call.as_ref().unwrap().phase)
    }

    #[test]
    fn a_call_in_progress_that_has_its_record_is_counted_and_leaves() {
        assert_eq!(settled(20, false), (2, 5, Phase::Left));
    }

    #[test]
    fn other_calls_stay_in_progress() {
        for (start, ends_mpi) in [(10, false), (25, false), (20, true)] {
            assert_eq!(settled(start, ends_mpi), (1, 0, Phase::Inside), "{start}");
        }
    }
}
