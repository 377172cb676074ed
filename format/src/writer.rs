//! Lays blocks out in a run file.

use crate::{
    Definition, Header, SIGNATURE, Totals, VERSION,
    block::{self, HEAD_BYTES, Head, Kind},
    limits, live,
};
use std::{fs::File, io, os::unix::fs::FileExt};

const FIRST_ROOM_BYTES: usize = 4 << 10;
const DEFINITIONS_A_BLOCK: usize = 256;

/// Appends blocks to a file. After a failed append, the next one takes its place.
pub struct RunWriter {
    file: File,
    length: u64,
    /// Where the two copies of the totals are, and how many bytes each may take.
    rooms: [(u64, usize); 2],
    saves: u64,
}

impl RunWriter {
    /// Starts a run file in `file`, which is empty.
    pub fn create(file: File, header: &Header) -> io::Result<Self> {
        let mut writer = Self { file, length: 0, rooms: [(0, 0); 2], saves: 0 };
        let versions = [VERSION, !VERSION].map(u32::to_le_bytes);
        let header = block::encode(Kind::Header, header);
        writer.append(&[&[&SIGNATURE, versions.as_flattened(), &header].concat()])?;
        Ok(writer)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Goes on through another descriptor of the same file. Returns the old one.
    pub fn replace_file(&mut self, file: File) -> File {
        std::mem::replace(&mut self.file, file)
    }

    /// Adds an empty live area, and returns where it starts.
    pub fn add_live_area(&mut self) -> io::Result<u64> {
        let payload = self.length + HEAD_BYTES as u64;
        let start = payload.next_multiple_of(live::ALIGNMENT);
        self.add_room(Kind::Live, (start - payload) as usize + live::BYTES)?;
        Ok(start)
    }

    /// Returns how many bytes the file grew by.
    pub fn add_definitions(&mut self, definitions: &[Definition]) -> io::Result<u64> {
        let before = self.length;
        for some in definitions.chunks(DEFINITIONS_A_BLOCK) {
            self.append(&[&block::encode(Kind::Definitions, some)])?;
        }
        Ok(self.length - before)
    }

    /// Adds one block of calls, whose payload is `start` and then `rest`.
    pub fn add_calls(&mut self, start: &[u8], rest: &[u8]) -> io::Result<()> {
        let head = Head::over(Kind::Calls, &[start, rest]).to_bytes();
        self.append(&[&[&head, start].concat(), rest])
    }

    /// Replaces the older of the two copies, so that one is whole whenever the process dies.
    pub fn save_totals(&mut self, totals: &mut Totals) -> io::Result<()> {
        totals.sequence = self.saves;
        loop {
            totals.file_bytes = self.length;
            let block = block::encode(Kind::Totals, totals);
            let (start, room) = self.rooms[self.saves as usize % 2];
            if block.len() <= room {
                self.file.write_all_at(&block, start)?;
                self.saves += 1;
                return Ok(());
            }
            // Both grow at once, while the disk may still have space.
            let room = (block.len() * 2).clamp(FIRST_ROOM_BYTES, limits::BLOCK_BYTES);
            if block.len() > room {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let starts =
                [self.add_room(Kind::TotalsRoom, room)?, self.add_room(Kind::TotalsRoom, room)?];
            self.rooms = starts.map(|start| (start, room));
        }
    }

    /// Zeros are written, so that the disk's space is taken now and a later store cannot fail.
    fn add_room(&mut self, kind: Kind, bytes: usize) -> io::Result<u64> {
        let head = Head { kind, length: bytes as u32, checksum: 0 };
        self.append(&[&head.to_bytes(), &vec![0; bytes]])?;
        Ok(self.length - bytes as u64)
    }

    fn append(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        let mut end = self.length;
        for part in parts {
            if let Err(error) = self.file.write_all_at(part, end) {
                // Half a block would read as damage.
                let _ = self.file.set_len(self.length);
                return Err(error);
            }
            end += part.len() as u64;
        }
        self.length = end;
        Ok(())
    }
}
