//! Opens a run file, and makes the most of one that is cut or damaged.

use crate::{
    Definition, Definitions, Header, SIGNATURE, Sample, Totals, VERSION,
    block::{self, HEAD_BYTES, Head, Kind, MARKER},
    calls::{Decoder, Record},
    limits,
    live::ThreadState,
    live_file::{Contents, LiveFile, Recovered},
    payload,
    slot::{TornSave, has_stray_bytes, is_blank},
    v1::{self, LiveArea},
};
use std::{
    fs::File,
    io,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

const FIRST_BLOCK: u64 = 16;
const SEARCH_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not an mpilens run file")]
    Foreign,
    #[error(
        "it has format version {0} and this mpilens reads up to {VERSION}: \
         use the release that recorded it, or a later one"
    )]
    Newer(u32),
    #[error("its header is cut or damaged")]
    HeaderDamaged,
}

/// All of a run file but its single records. It holds no file open.
#[derive(Clone, Debug)]
pub struct RunFile {
    pub path: PathBuf,
    pub version: u32,
    pub header: Header,
    pub definitions: Definitions,
    /// The newest complete copy.
    pub totals: Option<Totals>,
    /// The threads as they are now, or as they ended. `None` where only the last save is known,
    /// as on another host.
    pub live_threads: Option<Vec<ThreadState>>,
    /// In the order in which they were written, which for one thread is that of its calls.
    pub call_blocks: Vec<CallBlock>,
    /// Those of the [windows](Totals::windows), likewise. No check across ranks may rely on them.
    pub window_blocks: Vec<CallBlock>,
    pub(crate) sample_blocks: Vec<CallBlock>,
    /// Where totals are rewritten in place. Only the last two are in use.
    pub(crate) totals_slots: Vec<Range<u64>>,
    /// Stretches of the file that could not be read. Blocks of calls are checked only when loaded.
    pub damage: Vec<Range<u64>>,
    /// Whether the live area or a slot for totals is damaged, which loses no record or definition.
    pub has_damaged_slot: bool,
    /// Whether the file ends in the middle of a block, as it may when the process was killed.
    pub ends_early: bool,
    /// How much shorter the file is than its totals say that it once was.
    pub missing_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct CallBlock {
    payload_start: u64,
    head: Head,
    /// Of its file.
    version: u32,
}

impl CallBlock {
    /// Where the block lies in its file.
    pub fn extent(&self) -> Range<u64> {
        self.payload_start - HEAD_BYTES as u64..self.payload_start + u64::from(self.head.length)
    }

    /// `None` if the block is damaged.
    pub fn load(&self, file: &File) -> io::Result<Option<Decoder<Vec<u8>>>> {
        let payload = read_up_to(file, self.payload_start, self.head.length as usize)?;
        let payload = Some(payload).filter(|payload| self.head.holds(payload));
        let current = |payload: Vec<u8>| match self.version {
            1 => v1::convert_calls(&payload),
            _ => Ok(payload),
        };
        Ok(payload.and_then(|payload| current(payload).and_then(Decoder::new).ok()))
    }
}

/// Reads no more than the header.
pub fn read_header(path: &Path) -> Result<Header, OpenError> {
    header_of(&open_regular(path)?).map(|(_, header, _)| header)
}

impl RunFile {
    /// With what its live file adds. One that a dead process has left is folded into the file.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let live = read_header(path)?.live_file.as_deref().and_then(LiveFile::open);
        let (mut contents, mut recovered) = (None, None);
        match live {
            // Read the live file first: it drops definitions once the run file has them.
            Some(live) if !live.is_left() => contents = live.contents(),
            Some(live) if live.fold_into(path).is_err() => recovered = Recovered::of(&live, path),
            _ => {}
        }
        let mut run = match recovered {
            Some(recovered) => recovered.without_records(),
            None => Self::read(path, u64::MAX)?,
        };
        if let Some(totals) = &mut run.totals {
            let late =
                totals.communicators.drain(..).map(|(id, made)| Definition::Communicator(id, made));
            late.filter(Definition::is_within_limits).for_each(|late| run.definitions.add(late));
            if totals.exited || totals.is_recovered {
                run.live_threads.get_or_insert_with(|| totals.threads.clone());
            }
        }
        if let Some(Contents { threads, definitions }) = contents {
            definitions.into_iter().for_each(|one| run.definitions.add(one));
            run.live_threads = Some(threads);
        }
        Ok(run)
    }

    /// The file alone, up to the block that starts at `end`.
    pub(crate) fn read(path: &Path, end: u64) -> Result<Self, OpenError> {
        let file = open_regular(path)?;
        let (version, header, mut offset) = header_of(&file)?;
        let mut run = Self {
            path: path.to_owned(),
            version,
            header,
            definitions: Definitions::default(),
            totals: None,
            live_threads: None,
            call_blocks: Vec::new(),
            window_blocks: Vec::new(),
            sample_blocks: Vec::new(),
            totals_slots: Vec::new(),
            damage: Vec::new(),
            has_damaged_slot: false,
            ends_early: false,
            missing_bytes: 0,
        };
        let length = file.metadata()?.len().min(end);
        let mut torn = None;
        while offset < length {
            offset = run.take_block(&file, offset, length, &mut torn)?;
        }
        run.has_damaged_slot |= torn.is_some_and(|save| save.is_damage(run.totals.as_ref()));
        if let Some(delayed) = run.totals.as_ref().and_then(|it| it.delayed_definitions.clone()) {
            run.has_damaged_slot |= run.take_definitions(&delayed).is_none();
        }
        if let Some(totals) = &run.totals {
            // A running process may have added to the file meanwhile.
            run.missing_bytes = totals.file_bytes.saturating_sub(file.metadata()?.len());
        }
        Ok(run)
    }

    /// As far as can be told without loading its blocks of calls.
    pub fn is_damaged(&self) -> bool {
        self.has_damaged_slot || !self.damage.is_empty()
    }

    /// Gives each record, with its thread, to `visit`. Returns the blocks that were damaged.
    pub fn read_records(&self, mut visit: impl FnMut(u32, Record)) -> io::Result<Vec<Range<u64>>> {
        let file = File::open(&self.path)?;
        let mut damage = Vec::new();
        for block in &self.call_blocks {
            let is_whole = block.load(&file)?.is_some_and(|mut decoder| {
                let thread = decoder.thread();
                loop {
                    match decoder.next_record() {
                        Ok(Some(record)) => visit(thread, record),
                        end => return end.is_ok(),
                    }
                }
            });
            if !is_whole {
                note_damage(&mut damage, block.extent());
            }
        }
        Ok(damage)
    }

    /// Makes the records of the windows follow the unbroken ones.
    pub fn with_windows(mut self) -> Self {
        self.call_blocks.append(&mut self.window_blocks);
        self
    }

    /// The samples of the unbroken records, in the order of time. A damaged block is left out.
    pub fn samples(&self) -> io::Result<Vec<Sample>> {
        let (file, mut all) = (File::open(&self.path)?, Vec::<Sample>::new());
        for CallBlock { payload_start, head, .. } in &self.sample_blocks {
            let payload = read_up_to(&file, *payload_start, head.length as usize)?;
            let some = head.holds(&payload).then(|| minicbor::decode::<Vec<Sample>>(&payload).ok());
            all.extend(some.flatten().unwrap_or_default());
        }
        all.sort_unstable_by_key(|sample| sample.microseconds);
        Ok(all)
    }

    /// Returns where the next block starts.
    fn take_block(
        &mut self,
        file: &File,
        offset: u64,
        length: u64,
        torn: &mut Option<TornSave>,
    ) -> io::Result<u64> {
        let head_bytes = read_up_to(file, offset, HEAD_BYTES)?;
        let Some(head) = Head::parse(&head_bytes) else {
            let next = find_block(file, offset + 1)?.unwrap_or(length);
            self.ends_early = head_bytes.len() < HEAD_BYTES;
            if !self.ends_early {
                note_damage(&mut self.damage, offset..next);
            }
            return Ok(next);
        };
        let payload_start = offset + HEAD_BYTES as u64;
        let end = payload_start + u64::from(head.length);
        self.ends_early = end > length;
        let unread = match head.kind {
            Kind::Calls => Some(&mut self.call_blocks),
            Kind::WindowCalls => Some(&mut self.window_blocks),
            Kind::Samples => Some(&mut self.sample_blocks),
            _ => None,
        };
        if let Some(blocks) = unread {
            let block = CallBlock { payload_start, head, version: self.version };
            blocks.extend((!self.ends_early).then_some(block));
            return Ok(end);
        }
        if head.kind == Kind::TotalsRoom && !self.ends_early {
            self.totals_slots.push(payload_start..end);
        }
        let present = end.min(length).saturating_sub(payload_start) as usize;
        if self.take_payload(head, &read_up_to(file, payload_start, present)?).is_some()
            || self.ends_early
        {
            return Ok(end);
        }
        if head.kind == Kind::TotalsRoom {
            // A running process may have been writing there just now.
            let payload = read_up_to(file, payload_start, present)?;
            if self.take_payload(head, &payload).is_none() {
                match (&torn, TornSave::of(self.version, payload_start, &payload)) {
                    (None, Some(save)) => *torn = Some(save),
                    _ => self.has_damaged_slot = true,
                }
            }
            return Ok(end);
        }
        note_damage(&mut self.damage, offset..end);
        Ok(end)
    }

    fn take_payload(&mut self, head: Head, payload: &[u8]) -> Option<()> {
        match head.kind {
            Kind::TotalsRoom if is_blank(payload) => Some(()),
            Kind::TotalsRoom => {
                let totals = block::payload(Kind::Totals, payload)?;
                self.has_damaged_slot |= has_stray_bytes(&payload[HEAD_BYTES + totals.len()..]);
                self.take_totals(totals)
            }
            Kind::Live if payload.len() == head.length as usize => {
                let area = LiveArea::read(payload)?;
                self.live_threads = Some(area.threads);
                self.has_damaged_slot |= area.is_damaged;
                area.definitions.into_iter().for_each(|recent| _ = self.take_definitions(recent));
                Some(())
            }
            Kind::Totals if head.holds(payload) => self.take_totals(payload),
            Kind::Definitions if head.holds(payload) => self.take_definitions(payload),
            Kind::Unknown => Some(()),
            _ => None,
        }
    }

    fn take_totals(&mut self, payload: &[u8]) -> Option<()> {
        let totals = payload::totals(self.version, payload)?;
        if self.totals.as_ref().is_none_or(|known| known.sequence < totals.sequence) {
            self.totals = Some(totals);
        }
        Some(())
    }

    fn take_definitions(&mut self, payload: &[u8]) -> Option<()> {
        payload::definitions(self.version, payload, |one| self.definitions.add(one))
    }
}

/// Opening a named pipe would wait for ever.
fn open_regular(path: &Path) -> Result<File, OpenError> {
    if path.metadata()?.is_file() { Ok(File::open(path)?) } else { Err(OpenError::Foreign) }
}

/// The version, the header, and where that ends.
fn header_of(file: &File) -> Result<(u32, Header, u64), OpenError> {
    let start = read_up_to(file, 0, FIRST_BLOCK as usize + HEAD_BYTES)?;
    if start.iter().zip(SIGNATURE).any(|(&found, expected)| found != expected) {
        return Err(OpenError::Foreign);
    }
    let word = |index: usize| start.as_chunks().0.get(index).copied().map(u32::from_le_bytes);
    let version = match word(2).filter(|&version| Some(!version) == word(3)) {
        Some(version @ 1..=VERSION) => version,
        Some(version) if version > VERSION => return Err(OpenError::Newer(version)),
        _ => return Err(OpenError::HeaderDamaged),
    };
    let head = Head::parse(&start[FIRST_BLOCK as usize..]).ok_or(OpenError::HeaderDamaged)?;
    let block = read_up_to(file, FIRST_BLOCK, HEAD_BYTES + head.length as usize)?;
    let header = block::payload(Kind::Header, &block)
        .and_then(|payload| payload::header(version, payload))
        .ok_or(OpenError::HeaderDamaged)?;
    Ok((version, header, FIRST_BLOCK + block.len() as u64))
}

fn find_block(file: &File, mut offset: u64) -> io::Result<Option<u64>> {
    // Small at first, so that many short stretches of damage cost no more than one long one.
    let mut step = 8 * HEAD_BYTES;
    loop {
        let window = read_up_to(file, offset, step + HEAD_BYTES)?;
        let is_head = |bytes: &[u8]| bytes[0] == MARKER[0] && Head::parse(bytes).is_some();
        if let Some(found) = window.windows(HEAD_BYTES).position(is_head) {
            return Ok(Some(offset + found as u64));
        }
        if window.len() < step + HEAD_BYTES {
            return Ok(None);
        }
        offset += step as u64;
        step = SEARCH_BYTES.min(2 * step);
    }
}

fn note_damage(damage: &mut Vec<Range<u64>>, stretch: Range<u64>) {
    let is_full = damage.len() == limits::DAMAGES;
    match damage.last_mut() {
        Some(last) if is_full || last.end == stretch.start => {
            *last = last.start.min(stretch.start)..last.end.max(stretch.end);
        }
        _ => damage.push(stretch),
    }
}

/// Fewer bytes than asked for mean that the file ends there.
pub(crate) fn read_up_to(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let mut filled = 0;
    while filled < length {
        match file.read_at(&mut bytes[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}
