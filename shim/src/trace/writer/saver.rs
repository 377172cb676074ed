//! One round of the writer's work. New definitions and calls are appended in one write, and then
//! the totals are rewritten, so that each part of the file refers only to what is already there.

use super::{
    Ending, calls::Calls, chunks::Message, file::Output, history::History, totals, windows::Windows,
};
use crate::trace::{
    definitions::{self, Unsaved},
    sampler, sites,
    tally::Sums,
};
use mpilens_format::{CommunicatorId, Definition, Header};

/// A larger batch is written before more is added.
const BATCH_BYTES: usize = 256 << 10;

pub struct Saver {
    header: Header,
    output: Option<Output>,
    calls: Calls,
    sums: Sums,
    pub history: History,
    pub windows: Windows,
    /// Definitions that a full disk has held up.
    delayed: Unsaved,
    /// Communicators from this ID on missed their write. Those in use are saved with the totals.
    first_unsaved_communicator: Option<CommunicatorId>,
    has_restated: bool,
}

impl Saver {
    pub fn new(header: Header) -> Self {
        Self {
            calls: Calls::new(header.settings.unbroken_bytes()),
            history: History::default(),
            windows: Windows::new(header.settings.window_bytes(), header.initialized.wall_ns),
            header,
            output: None,
            sums: Sums::default(),
            delayed: Unsaved::EMPTY,
            first_unsaved_communicator: None,
            has_restated: false,
        }
    }

    /// With `everything`, also saves unfinished chunks and the totals. `None` ends all saving.
    pub fn work(
        &mut self,
        messages: impl Iterator<Item = Message>,
        everything: Option<Ending>,
    ) -> Option<()> {
        if self.output.is_none() {
            self.output = Some(Output::create(&self.header)?);
        }
        for message in messages {
            if self.calls.batch.blocks().len() > BATCH_BYTES {
                self.append();
            }
            if let Message::Begun { thread, chunk } = message {
                self.calls.begun(thread, chunk);
            }
        }
        match everything {
            Some(ending) => self.save_everything(ending),
            None => self.append(),
        }
        self.output.as_ref().filter(|output| !output.is_lost()).map(drop)
    }

    /// Writes the calls that have been gathered, after all new definitions.
    fn append(&mut self) {
        let Some(output) = &mut self.output else { return };
        let Calls { batch, budget, .. } = &mut self.calls;
        let (communicators, mut left_out) = definitions::take_communicators();
        let first = communicators.first().and_then(|first| match first {
            Definition::Communicator(id, _) => Some(*id),
            _ => None,
        });
        // Even if the budget is spent, save the communicators that this batch's records may use.
        let has_room = budget.has_room() || batch.first_end().is_some();
        if has_room {
            budget.take(batch.add_definitions(&communicators));
        }
        let samples = if budget.has_room() { sampler::take_samples() } else { Vec::new() };
        if !samples.is_empty() {
            budget.take(batch.add_samples(&samples));
        }
        let whole_windows = self.windows.saved.clone();
        self.windows.work(batch);
        sampler::define_stacks();
        self.delayed.take_new();
        batch.add_definitions(&self.delayed.lasting);
        let is_written = self.calls.write(output);
        if !is_written {
            self.windows.give_up(&whole_windows);
        }
        if !(has_room && is_written) {
            left_out = first.or(left_out);
        }
        self.first_unsaved_communicator = self.first_unsaved_communicator.or(left_out);
        // If the batch did not fit on the disk, the definitions alone still may.
        let lasting = &self.delayed.lasting;
        if is_written || output.write(|file| file.add_definitions(lasting)).is_some() {
            self.delayed.clear();
        }
    }

    fn save_everything(&mut self, ending: Ending) {
        self.calls.add_published();
        self.history.read();
        let mut totals = totals::collect(&mut self.sums, ending);
        self.append();
        (totals.history, totals.thread_totals) =
            (self.history.readings(), self.history.threads.clone());
        totals.windows.clone_from(&self.windows.saved);
        totals::add_losses(&mut totals, self.first_unsaved_communicator);
        let Some(output) = &mut self.output else { return };
        output.write(|file| {
            if !self.delayed.lasting.is_empty() {
                file.fill_slot(&mut totals, &self.delayed.lasting);
            }
            file.save_totals(&mut totals)
        });
        // Once the run has ended, write the sites and totals twice, so that a report survives
        // corruption of one copy.
        if ending.finalized.is_some() || ending.exited {
            if !std::mem::replace(&mut self.has_restated, true) {
                sites::restate(|again| _ = output.write(|file| file.add_definitions(again)));
            }
            output.write(|file| file.save_totals(&mut totals));
        }
    }
}
