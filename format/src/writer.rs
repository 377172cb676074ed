//! Lays blocks out in a run file.

use crate::{
    Definition, Header, SIGNATURE, Totals, VERSION,
    batch::Batch,
    block::{self, HEAD_BYTES, Head, Kind},
    limits, slot,
};
use std::{fs::File, io, os::unix::fs::FileExt};

/// Leaves space for the sites that appear after the disk has filled up.
const FIRST_SLOT_BYTES: usize = 16 << 10;

/// Appends blocks to a file. After a failed append, the next one takes its place.
pub struct RunWriter {
    file: File,
    length: u64,
    /// Where the two copies of the totals are, and how many bytes each may take.
    slots: [(u64, usize); 2],
    saves: u64,
}

impl RunWriter {
    /// Starts a run file in `file`, which is empty.
    pub fn create(file: File, header: &Header) -> io::Result<Self> {
        let mut writer = Self { file, length: 0, slots: [(0, 0); 2], saves: 0 };
        let versions = [VERSION, !VERSION].map(u32::to_le_bytes);
        let header = block::encode(Kind::Header, header);
        writer.append(&[&SIGNATURE, versions.as_flattened(), &header].concat())?;
        Ok(writer)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Continues with another descriptor of the same file. Returns the old descriptor.
    pub fn replace_file(&mut self, file: File) -> File {
        std::mem::replace(&mut self.file, file)
    }

    pub fn add_definitions(&mut self, definitions: &[Definition]) -> io::Result<()> {
        let mut batch = Batch::default();
        batch.add_definitions(definitions);
        self.append(batch.blocks())
    }

    /// Adds one block of calls, whose payload is `start` and then `rest`.
    pub fn add_calls(&mut self, start: &[u8], rest: &[u8]) -> io::Result<()> {
        self.append(&block::frame(Kind::Calls, &[start, rest].concat()))
    }

    /// Puts as many of `definitions` into `totals` as fit in the slot for totals.
    pub fn fill_slot(&self, totals: &mut Totals, definitions: &[Definition]) {
        slot::fill(self.slots[0].1, totals, definitions);
    }

    /// Replaces the older of the two copies, so that one is complete whenever the process dies.
    pub fn save_totals(&mut self, totals: &mut Totals) -> io::Result<()> {
        totals.sequence = self.saves;
        loop {
            totals.file_bytes = self.length;
            let block = block::encode(Kind::Totals, totals);
            let (start, capacity) = self.slots[self.saves as usize % 2];
            if block.len() <= capacity {
                self.file.write_all_at(&block, start)?;
                self.saves += 1;
                return Ok(());
            }
            // Grow both slots now, while the disk may still have space.
            let capacity = (block.len() * 2).clamp(FIRST_SLOT_BYTES, limits::BLOCK_BYTES);
            if block.len() > capacity {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            // Zeros are written, so that the disk's space is taken now and a later save cannot fail.
            let head = Head { kind: Kind::TotalsRoom, length: capacity as u32, checksum: 0 };
            let empty = [&head.to_bytes()[..], &vec![0; capacity]].concat();
            let first = self.length + HEAD_BYTES as u64;
            self.append(&empty.repeat(2))?;
            self.slots = [first, first + empty.len() as u64].map(|start| (start, capacity));
        }
    }

    /// Adds whole blocks, in one write.
    pub fn append(&mut self, blocks: &[u8]) -> io::Result<()> {
        // Half a block would read as damage.
        let take_back = |_: &io::Error| _ = self.file.set_len(self.length);
        self.file.write_all_at(blocks, self.length).inspect_err(take_back)?;
        self.length += blocks.len() as u64;
        Ok(())
    }
}
