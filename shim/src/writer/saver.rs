//! One round of the writer's work: definitions, then calls, then totals, so that each part of the
//! file refers only to what is already there.

use super::{Ending, calls::OpenChunks, chunks::Message, file::Output, totals};
use crate::record::{definitions, sites, tally::Sums};
use mpilens_format::{CommunicatorId, Definition, Header};

pub struct Saver {
    header: Header,
    output: Option<Output>,
    chunks: OpenChunks,
    sums: Sums,
    /// Definitions that a full disk has held up.
    delayed: Vec<Definition>,
    /// From this number on, communicators are saved with the totals while they are in use.
    first_unsaved_communicator: Option<CommunicatorId>,
    has_restated: bool,
}

impl Saver {
    pub fn new(header: Header) -> Self {
        Self {
            chunks: OpenChunks::new(header.settings.max_size),
            header,
            output: None,
            sums: Sums::default(),
            delayed: Vec::new(),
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
        self.save_definitions();
        let output = self.output.as_mut()?;
        for message in messages {
            if let Message::Begun { thread, chunk } = message {
                self.chunks.begun(output, thread, chunk);
            }
        }
        if let Some(ending) = everything {
            self.chunks.save_published(output);
            self.save_totals(ending);
        }
        self.output.as_ref().filter(|output| !output.is_lost()).map(drop)
    }

    fn save_definitions(&mut self) {
        let Some(output) = &mut self.output else { return };
        let mut unsaved = definitions::take_unsaved();
        self.delayed.append(&mut unsaved.lasting);
        if !self.delayed.is_empty()
            && output.write(|file| file.add_definitions(&self.delayed)).is_some()
        {
            self.delayed = Vec::new();
        }
        let mut left_out = unsaved.first_left_out;
        if let Some(&Definition::Communicator(first, _)) = unsaved.communicators.first() {
            let budget = &mut self.chunks.budget;
            let save = || output.write(|file| file.add_definitions(&unsaved.communicators));
            match budget.has_room().then(save).flatten() {
                Some(bytes) => budget.take(bytes),
                None => left_out = Some(first),
            }
        }
        self.first_unsaved_communicator = self.first_unsaved_communicator.or(left_out);
    }

    fn save_totals(&mut self, ending: Ending) {
        let mut totals = totals::collect(&mut self.sums, ending, self.first_unsaved_communicator);
        self.save_definitions();
        let Some(output) = &mut self.output else { return };
        output.write(|file| file.save_totals(&mut totals));
        // A finished run has two copies of all that a report needs.
        if ending.finalized.is_some() || ending.exited {
            if !std::mem::replace(&mut self.has_restated, true) {
                sites::restate(|again| _ = output.write(|file| file.add_definitions(again)));
            }
            output.write(|file| file.save_totals(&mut totals));
        }
    }
}
