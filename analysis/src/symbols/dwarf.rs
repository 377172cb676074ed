//! Reads lines and inlined calls from DWARF. What is damaged is left unknown.

use super::{Frame, binary::Elf, names, procedures};
use addr2line::{Context, Location, LookupContinuation, LookupResult, SplitDwarfLoad, gimli};
use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;
use std::{
    borrow::Cow, convert::Infallible, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path, sync::Arc,
};

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
pub type Unit<'a, 'data> = gimli::UnitRef<'a, Slice<'data>>;

/// Counting a procedure's lines stops here: no wrapper is as long.
const LONG_PROCEDURE: usize = 100;

/// Holds the sections that had to be decompressed, or came from the files of split DWARF.
pub type Copies = typed_arena::Arena<Vec<u8>>;

pub struct Reader<'a> {
    context: Context<Slice<'a>>,
    dwarf: Arc<gimli::Dwarf<Slice<'a>>>,
    copies: &'a Copies,
}

impl<'a> Reader<'a> {
    /// `shared` is the supplementary file that `dwz` makes.
    pub fn new(
        own: &object::File<'a>,
        shared: Option<&object::File<'a>>,
        copies: &'a Copies,
    ) -> Option<Self> {
        let load = |object| {
            sections(|id| match section(object, id, id.name()) {
                Cow::Borrowed(mapped) => mapped,
                Cow::Owned(decompressed) => copies.alloc(decompressed),
            })
        };
        let mut dwarf = load(own);
        if let Some(shared) = shared {
            dwarf.set_sup(load(shared));
        }
        let dwarf = Arc::new(dwarf);
        Some(Self { context: Context::from_arc_dwarf(dwarf.clone()).ok()?, dwarf, copies })
    }

    pub fn dwarf(&self) -> Arc<gimli::Dwarf<Slice<'a>>> {
        self.dwarf.clone()
    }

    /// The entries of the procedures at `address`, one for each of its [frames](Self::frames).
    pub fn procedures(&self, address: u64) -> Option<(Unit<'_, 'a>, Vec<gimli::UnitOffset>)> {
        let unit = self.finish(self.context.find_dwarf_and_unit(address))?;
        let mut frames = self.finish(self.context.find_frames(address)).ok()?;
        Some((unit, std::iter::from_fn(|| frames.next().ok()??.dw_die_offset).collect()))
    }

    /// The file and line of the instruction at `address`.
    pub fn line(&self, address: u64) -> Option<(&str, u32)> {
        let location = self.context.find_location(address).ok()??;
        location.file.zip(location.line)
    }

    /// The frames of the instruction at `address`, innermost first, each built on `bare`.
    pub fn frames(&self, address: u64, bare: &Frame) -> Vec<Frame> {
        let unit = self.finish(self.context.find_dwarf_and_unit(address));
        let folder = unit.and_then(|unit| unit.comp_dir).map(|folder| folder.to_string_lossy());
        let folder = Path::new(folder.as_deref().unwrap_or_default());
        let located = |location: Option<Location>| match location {
            Some(location) => with_location(bare.clone(), &location, folder),
            None => bare.clone(),
        };

        let mut frames = Vec::new();
        let mut found = self.finish(self.context.find_frames(address)).ok();
        while let Some(entry) = found.as_mut().and_then(|found| found.next().ok()?) {
            let mut frame = Frame { inlined: true, ..located(entry.location) };
            if let Some(name) = entry.function.as_ref().and_then(|name| name.raw_name().ok()) {
                frame.procedure = Some(names::readable(&name));
                frame.is_main_program = names::is_main_program(&name);
            }
            if let (Some(unit), Some(offset)) = (unit, entry.dw_die_offset) {
                frame.procedure_lines = self.lines_with_code(unit, offset);
                if let Some(fortran) = procedures::fortran(unit, offset) {
                    frame.procedure = Some(fortran.name);
                    frame.is_main_program |= fortran.is_main_program;
                }
            }
            frames.push(frame);
        }
        match frames.last_mut() {
            Some(outermost) => outermost.inlined = false,
            // The line table is independent, so it may be intact when the rest is damaged.
            None => frames.push(located(self.context.find_location(address).ok().flatten())),
        }
        frames
    }

    /// Gives a lookup the files of split DWARF that it asks for.
    fn finish<L>(&self, mut lookup: LookupResult<L>) -> L::Output
    where
        L: LookupContinuation<Buf = Slice<'a>>,
    {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => continuation.resume(self.split(&load)),
            }
        }
    }

    fn split(&self, wanted: &SplitDwarfLoad<Slice<'a>>) -> Option<Arc<gimli::Dwarf<Slice<'a>>>> {
        let path = |name: Slice<'a>| Path::new(OsStr::from_bytes(name.slice()));
        let file = Elf::open(&path(wanted.comp_dir?).join(path(wanted.path?))).ok()?;
        let object = file.object()?;
        let mut dwarf = sections(|id| {
            self.copies.alloc(section(&object, id, id.dwo_name().unwrap_or(id.name())).into_owned())
        });
        let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        dwarf.make_dwo(&wanted.parent);
        (unit.dwo_id == Some(wanted.dwo_id)).then(|| Arc::new(dwarf))
    }

    fn lines_with_code(&self, unit: Unit<'_, 'a>, offset: gimli::UnitOffset) -> Option<u32> {
        let mut ranges = unit.die_ranges(&unit.entry(offset).ok()?).ok()?;
        let mut lines = FxHashSet::default();
        while let Some(range) = ranges.next().ok()? {
            for (.., location) in self.context.find_location_range(range.begin, range.end).ok()? {
                lines.extend(location.line);
                if lines.len() >= LONG_PROCEDURE {
                    break;
                }
            }
        }
        Some(lines.len() as u32)
    }
}

fn sections<'a>(bytes: impl Fn(gimli::SectionId) -> &'a [u8]) -> gimli::Dwarf<Slice<'a>> {
    let Ok(dwarf) =
        gimli::Dwarf::load(|id| Ok::<_, Infallible>(Slice::new(bytes(id), gimli::LittleEndian)));
    dwarf
}

fn section<'a>(object: &object::File<'a>, id: gimli::SectionId, name: &str) -> Cow<'a, [u8]> {
    // Location lists are large, and only fixed locations are used.
    let is_needed = !matches!(id, gimli::SectionId::DebugLoc | gimli::SectionId::DebugLocLists);
    let section = object.section_by_name(name).filter(|_| is_needed);
    section.and_then(|section| section.uncompressed_data().ok()).unwrap_or_default()
}

fn with_location(frame: Frame, location: &Location, compiler_folder: &Path) -> Frame {
    let (Some(path), Some(line)) = (location.file.map(Path::new), location.line) else {
        return frame;
    };
    let named = path.strip_prefix(compiler_folder).ok().filter(|_| compiler_folder != "/");
    Frame {
        file: Some(named.unwrap_or(path).to_string_lossy().into_owned()),
        path: Some(path.to_owned()),
        line: Some(line),
        column: location.column.filter(|&column| column != 0),
        ..frame
    }
}
