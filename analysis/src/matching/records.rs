//! The calls of one process, all threads together, in the order in which they began.

use mpilens_format::{
    CallBlock, RunFile, SiteId,
    calls::{Decoder, Record, Transfer},
};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, binary_heap::PeekMut},
    fs::File,
    ops::Range,
    path::PathBuf,
    sync::Arc,
};

/// A call without its transfers. Times are ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Head {
    pub thread: u32,
    pub site: SiteId,
    pub start: u64,
    pub end: u64,
    pub polls: Option<(u64, u64)>,
    /// The sort key: the start, or the previous record's if that was a call nested in this one.
    pub order: u64,
    pub transfers: usize,
}

/// Where the undamaged blocks of each thread are.
#[derive(Debug, Default)]
pub struct Index {
    path: PathBuf,
    threads: Vec<Vec<CallBlock>>,
    /// Set if blocks were lost: the tick up to which every thread's calls are all there.
    pub whole_until: Option<u64>,
    pub has_bad_block: bool,
    /// In a window, the range of ticks in which a call must end to be included.
    span: Option<Range<u64>>,
}

/// The undamaged blocks of a process, each with its thread and the end of its first record.
#[derive(Debug, Default)]
pub struct TimedBlocks(PathBuf, Vec<(u32, u64, CallBlock)>);

impl TimedBlocks {
    pub fn of(run: &RunFile) -> Self {
        let file = File::open(&run.path).ok();
        let describe = |&block: &CallBlock| {
            let mut decoder = block.load(file.as_ref()?).ok()??;
            let thread = decoder.thread();
            let end = match decoder.next_record().ok()?? {
                Record::Call(call) => call.end,
                Record::Trip(trip) => trip.end,
            };
            Some((thread, end, block))
        };
        Self(run.path.clone(), run.call_blocks.iter().filter_map(describe).collect())
    }

    /// For the calls that ended in `span`.
    pub fn index(&self, span: Range<u64>) -> Index {
        let mut threads: BTreeMap<u32, Vec<CallBlock>> = BTreeMap::new();
        for &(thread, _, block) in self.1.iter().filter(|it| it.1 < span.end) {
            threads.entry(thread).or_default().push(block);
        }
        for (thread, blocks) in &mut threads {
            // A thread's last block before the span may reach into it.
            let earlier = self.1.iter().filter(|it| it.0 == *thread && it.1 < span.start).count();
            blocks.drain(..earlier.saturating_sub(1).min(blocks.len()));
        }
        let threads = threads.into_values().collect();
        Index { path: self.0.clone(), threads, span: Some(span), ..Index::default() }
    }
}

impl Index {
    /// `thread_count` is how many threads the process is known to have had.
    pub fn of(run: &RunFile, thread_count: usize) -> Self {
        let file = File::open(&run.path).ok();
        let load = |block: &CallBlock| block.load(file.as_ref()?).ok()?;
        let mut first_bad_block = None;
        let mut threads: BTreeMap<u32, Vec<CallBlock>> = BTreeMap::new();
        for block in &run.call_blocks {
            match load(block) {
                Some(decoder) => threads.entry(decoder.thread()).or_default().push(*block),
                None => first_bad_block = first_bad_block.or(Some(block.extent().start)),
            }
        }
        // A lost block may have been any thread's next one.
        let whole_before = |loss: u64| {
            let last_end = |blocks: &Vec<CallBlock>| {
                let mut decoder = load(blocks.iter().rfind(|block| block.extent().end <= loss)?)?;
                while let Ok(Some(_)) = decoder.next_record() {}
                Some(decoder.context().last_end())
            };
            let ends = threads.values().map(|blocks| last_end(blocks).unwrap_or(0));
            ends.min().filter(|_| threads.len() >= thread_count).unwrap_or(0)
        };
        let is_cut = run.missing_bytes > 0 || run.totals.is_none();
        let losses =
            [run.damage.first().map(|it| it.start), first_bad_block, is_cut.then_some(u64::MAX)];
        Self {
            path: run.path.clone(),
            whole_until: losses.into_iter().flatten().min().map(whole_before),
            has_bad_block: first_bad_block.is_some(),
            threads: threads.into_values().collect(),
            span: None,
        }
    }
}

pub struct Records {
    index: Arc<Index>,
    threads: Vec<ThreadRecords>,
    /// The threads that have a next call, by its order.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
}

#[derive(Default)]
struct ThreadRecords {
    blocks_read: usize,
    decoder: Option<Decoder<Vec<u8>>>,
    head: Head,
    transfers: Vec<Transfer>,
}

impl Records {
    pub fn new(index: Arc<Index>) -> Self {
        let mut threads: Vec<_> = index.threads.iter().map(|_| ThreadRecords::default()).collect();
        let first = |(number, thread): (usize, &mut ThreadRecords)| {
            thread.advance(&index, number)?;
            Some(Reverse((thread.head.order, number)))
        };
        let waiting = threads.iter_mut().enumerate().filter_map(first).collect();
        Self { index, threads, waiting }
    }

    pub fn again(&self) -> Self {
        Self::new(self.index.clone())
    }

    pub fn next_order(&self) -> Option<u64> {
        self.waiting.peek().map(|&Reverse((order, _))| order)
    }

    /// `None` at the end.
    #[inline]
    pub fn take(&mut self, visit: impl FnOnce(&Head, &[Transfer])) -> Option<()> {
        let mut first = self.waiting.peek_mut()?;
        let Reverse((_, number)) = *first;
        let thread = &mut self.threads[number];
        visit(&thread.head, &thread.transfers);
        match thread.advance(&self.index, number) {
            Some(()) => *first = Reverse((thread.head.order, number)),
            None => drop(PeekMut::pop(first)),
        }
        Some(())
    }
}

impl ThreadRecords {
    /// `None` at the end, and at a block that has gone bad since it was indexed.
    #[inline]
    fn advance(&mut self, index: &Index, number: usize) -> Option<()> {
        let (path, blocks) = (&index.path, &index.threads[number]);
        loop {
            let Some(decoder) = &mut self.decoder else {
                let block = blocks.get(self.blocks_read)?;
                self.decoder = Some(block.load(&File::open(path).ok()?).ok()??);
                self.blocks_read += 1;
                continue;
            };
            let thread = decoder.thread();
            match decoder.next_record().ok()? {
                Some(Record::Call(mut call)) => {
                    if let Some(span) = &index.span {
                        if !span.contains(&call.end) {
                            continue;
                        }
                        call.start = call.start.max(span.start);
                    }
                    self.head = Head {
                        thread,
                        site: call.site,
                        start: call.start,
                        end: call.end,
                        polls: call.polls,
                        order: call.start.max(self.head.order),
                        transfers: call.transfers.len(),
                    };
                    self.transfers.clear();
                    self.transfers.extend_from_slice(call.transfers);
                    return Some(());
                }
                Some(Record::Trip(_)) => {}
                None => self.decoder = None,
            }
        }
    }
}
