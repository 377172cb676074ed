//! Reads lines and inlined calls from DWARF. What is damaged is left unknown.

use super::{Frame, names, procedures};
use addr2line::{Context, Location, gimli};
use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;
use std::{borrow::Cow, convert::Infallible, path::Path};

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
pub type Unit<'a, 'data> = gimli::UnitRef<'a, Slice<'data>>;

/// Counting a procedure's lines stops here: no wrapper is as long.
const LONG_PROCEDURE: usize = 100;

/// The debug sections of a binary and of its supplementary file, decompressed.
pub struct Sections<'a> {
    own: gimli::DwarfSections<Cow<'a, [u8]>>,
    shared: Option<gimli::DwarfSections<Cow<'a, [u8]>>>,
}

impl<'a> Sections<'a> {
    pub fn load(own: &object::File<'a>, shared: Option<&object::File<'a>>) -> Self {
        let load = |object: &object::File<'a>| {
            let Ok(sections) = gimli::DwarfSections::load(|id| {
                // Where variables live takes much room, and is of no use here.
                let is_needed =
                    !matches!(id, gimli::SectionId::DebugLoc | gimli::SectionId::DebugLocLists);
                let section = object.section_by_name(id.name()).filter(|_| is_needed);
                let data = section.and_then(|section| section.uncompressed_data().ok());
                Ok::<_, Infallible>(data.unwrap_or_default())
            });
            sections
        };
        Self { own: load(own), shared: shared.map(load) }
    }

    pub fn reader(&self) -> Option<Reader<'_>> {
        let mut dwarf = self.own.borrow(|data| Slice::new(data, gimli::LittleEndian));
        if let Some(shared) = &self.shared {
            dwarf.set_sup(shared.borrow(|data| Slice::new(data, gimli::LittleEndian)));
        }
        Context::from_dwarf(dwarf).ok().map(Reader)
    }
}

pub struct Reader<'a>(Context<Slice<'a>>);

impl<'a> Reader<'a> {
    /// The frames of the instruction at `address`, innermost first, each built on `bare`.
    pub fn frames(&self, address: u64, bare: &Frame) -> Vec<Frame> {
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads();
        let folder = unit.and_then(|unit| unit.comp_dir).map(|folder| folder.to_string_lossy());
        let folder = Path::new(folder.as_deref().unwrap_or_default());
        let located = |location: Option<Location>| match location {
            Some(location) => with_location(bare.clone(), &location, folder),
            None => bare.clone(),
        };

        let mut frames = Vec::new();
        let mut found = self.0.find_frames(address).skip_all_loads().ok();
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
            // The line table stands alone, so it may be whole when the rest is not.
            None => frames.push(located(self.0.find_location(address).ok().flatten())),
        }
        frames
    }

    fn lines_with_code(&self, unit: Unit<'_, 'a>, offset: gimli::UnitOffset) -> Option<u32> {
        let mut ranges = unit.die_ranges(&unit.entry(offset).ok()?).ok()?;
        let mut lines = FxHashSet::default();
        while let Some(range) = ranges.next().ok()? {
            for (.., location) in self.0.find_location_range(range.begin, range.end).ok()? {
                lines.extend(location.line);
                if lines.len() >= LONG_PROCEDURE {
                    break;
                }
            }
        }
        Some(lines.len() as u32)
    }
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
