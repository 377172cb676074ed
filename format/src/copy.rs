//! Writes a run file anew, with the header, definitions and totals that it has in memory.

use crate::{Definition, Definitions, RunFile, RunWriter, VERSION, reader::read_up_to};
use std::{fs::File, io, path::Path};

const DEFINITIONS_A_BLOCK: usize = 256;

impl RunFile {
    /// `path` must not exist. Single records are copied as they are.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        if self.version != VERSION {
            let text = format!(
                "a run of format version {} cannot be copied: record it again",
                self.version
            );
            return Err(io::Error::other(text));
        }
        let source = File::open(&self.path)?;
        let mut writer = RunWriter::create(File::create_new(path)?, &self.header)?;
        for some in self.definitions.clone().into_list().chunks(DEFINITIONS_A_BLOCK) {
            writer.add_definitions(some)?;
        }
        for block in self.call_blocks.iter().chain(&self.window_blocks).chain(&self.sample_blocks) {
            let extent = block.extent();
            writer.append(&read_up_to(
                &source,
                extent.start,
                (extent.end - extent.start) as usize,
            )?)?;
        }
        let Some(mut totals) = self.totals.clone() else { return Ok(()) };
        // These were already written with the other definitions, and may hold unredacted names.
        totals.delayed_definitions = None;
        writer.save_totals(&mut totals)
    }
}

impl Definitions {
    fn into_list(self) -> Vec<Definition> {
        use Definition::*;
        let Self {
            modules,
            sites,
            buffers,
            regions,
            findings,
            communicators,
            layouts,
            signatures,
            accesses,
            stacks,
            files,
            neighbours,
        } = self;
        let mut all = Vec::new();
        macro_rules! add {
            ($($list:ident as $kind:ident),*) => { $(all.extend($list.into_iter().map(|(id, it)| $kind(id, it)));)* };
        }
        add!(
            modules as Module,
            sites as Site,
            buffers as Buffer,
            regions as Region,
            findings as Finding
        );
        add!(
            communicators as Communicator,
            layouts as Layout,
            signatures as Signature,
            accesses as Access
        );
        add!(stacks as Stack, files as File, neighbours as Neighbours);
        all
    }
}
