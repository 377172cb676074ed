//! The tables of what moved: variables, strided buffers and message sizes.

use super::{
    Page, bytes_cell, listed, short_place,
    table::{
        Column::{Name, Number},
        Table,
    },
};
use crate::terminal::HEADING;
use mpilens_analysis::{
    profile::{BufferUse, Sizes, Traffic},
    units::{bytes, count, percent, plural},
    views::{self, Variable},
};
use mpilens_format::{BufferShape, Direction};
use std::{
    cmp::Reverse,
    io::{self, Write},
    ops::RangeInclusive,
};

/// How many lines of one variable are named where the page is brief.
const NAMED_LINES: usize = 2;

/// The summary's coarse classes: the size below which a message lies, and its name.
const BANDS: [(u64, &str); 5] = [
    (64, "under 64 B"),
    (1 << 10, "64 B to 1 KiB"),
    (64 << 10, "1 to 64 KiB"),
    (1 << 20, "64 KiB to 1 MiB"),
    (u64::MAX, "1 MiB and more"),
];

impl Page<'_> {
    pub(super) fn variables(&mut self, most: usize) -> Table {
        let names = [Name("Variable"), Name("Passed as"), Name("Direction"), Name("Shape")];
        let rest = [Number("Messages"), Number("Bytes"), Name("Lines")];
        let mut table = Table::new(names.into_iter().chain(rest));
        for variable in self.first(views::variables(self.profile), most, "buffer", "--level 2") {
            let Variable { name, used, traffic, .. } = &variable;
            table.row([
                name.clone().unwrap_or_else(|| format!("({})", used.buffer.argument)),
                used.expression.clone().filter(|it| Some(it) != name.as_ref()).unwrap_or_default(),
                direction(&variable),
                shape(used),
                count(traffic.messages),
                bytes(traffic.bytes),
                lines(&variable, most < usize::MAX),
            ]);
        }
        table
    }

    pub(super) fn strided(&mut self, most: usize) -> Table {
        let mut strided = views::variables(self.profile);
        strided.retain(|variable| variable.used.is_strided());
        strided.sort_by_key(|variable| (Reverse(variable.traffic.bytes), variable.direction));
        let names = [Name("Strided buffer"), Name("Line"), Name("Shape")];
        let mut table = Table::new(names.into_iter().chain([Number("Sent"), Number("Received")]));
        for variable in self.first(strided, most, "strided buffer", "--by variable") {
            let used = variable.used;
            let moved = |way| {
                bytes_cell(if variable.direction == way { variable.traffic.bytes } else { 0 })
            };
            table.row([
                used.expression.as_ref().unwrap_or(&used.buffer.argument).clone(),
                lines(&variable, most < usize::MAX),
                shape(used),
                moved(Direction::Sent),
                moved(Direction::Received),
            ]);
        }
        table
    }

    pub(super) fn sizes(&self) -> Table {
        let numbers = ["Messages sent", "Bytes", "Messages received", "Bytes"].map(Number);
        let mut table = Table::new([Name("Message size")].into_iter().chain(numbers));
        let cells = |traffic: Traffic| match traffic.messages {
            0 => Default::default(),
            messages => [count(messages), bytes(traffic.bytes)],
        };
        for (bounds, sent, received) in self.profile.sizes().classes() {
            table.row([size_class(&bounds)].into_iter().chain(cells(sent)).chain(cells(received)));
        }
        table
    }

    /// The sizes of the messages, in a sentence.
    pub(super) fn write_sizes(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut bands = [Traffic::default(); BANDS.len()];
        for (class, traffic) in self.profile.message_sizes() {
            let least = *Sizes::bounds(class).start();
            bands[BANDS.partition_point(|&(limit, _)| limit <= least)] += traffic;
        }
        let all: Traffic = bands.into_iter().sum();
        if all.messages == 0 {
            return Ok(());
        }
        let used = bands.iter().zip(BANDS).filter(|(band, _)| band.messages > 0);
        let shares = used.map(|(band, (_, name))| {
            format!("{name} {}", percent(band.messages as f64 / all.messages as f64))
        });
        let shares = listed(&shares.collect::<Vec<_>>());
        let text =
            format!("{shares} (of {}, {})", plural(all.messages, "message"), bytes(all.bytes));
        writeln!(out)?;
        self.write_sentence(&format!("{HEADING}Message sizes:{HEADING:#} "), &text, out)
    }
}

/// Such as `sendbuf u(nx, 1:ny), 256 x 8 B, stride 4112 B`.
pub fn describe(used: &BufferUse) -> String {
    let expression = used.expression.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let moved = bytes(used.traffic().bytes);
    let shape = Some(shape(used)).filter(|it| !it.is_empty()).map(|it| format!(", {it}"));
    format!("{}{expression}{}: {moved}", used.buffer.argument, shape.unwrap_or_default())
}

/// Such as `256 x 8 B, stride 4112 B`. Empty without a descriptor.
fn shape(used: &BufferUse) -> String {
    let shape = match &used.buffer.shape {
        BufferShape::Unknown => return String::new(),
        BufferShape::Others => return "other shapes".to_owned(),
        BufferShape::Described(shape) if !shape.allocated => return "not allocated".to_owned(),
        BufferShape::Described(shape) => shape,
    };
    if shape.dimensions.is_empty() {
        return format!("scalar of {} B", shape.element_bytes);
    }
    let extent = |extent: Option<u64>| extent.map_or("*".to_owned(), |extent| extent.to_string());
    let extents: Vec<_> = shape.dimensions.iter().map(|it| extent(it.extent)).collect();
    let mut text = format!("{} x {} B", extents.join(" x "), shape.element_bytes);
    if used.is_strided() {
        let strides: Vec<_> =
            shape.dimensions.iter().map(|it| it.byte_stride.to_string()).collect();
        let plural = if strides.len() == 1 { "" } else { "s" };
        text += &format!(", stride{plural} {} B", strides.join(", "));
    }
    text
}

fn direction(variable: &Variable) -> String {
    if variable.direction == Direction::Sent { "sent" } else { "received" }.to_owned()
}

fn lines(variable: &Variable, is_brief: bool) -> String {
    let mut places: Vec<_> = variable.lines.iter().map(|frame| short_place(frame)).collect();
    if is_brief && places.len() > NAMED_LINES {
        places = vec![format!("{} +{}", places[0], places.len() - 1)];
    }
    places.join(", ")
}

fn size_class(bounds: &RangeInclusive<u64>) -> String {
    let round = |size: u64| bytes(size).replace(".00 ", " ").replace(".0 ", " ");
    match (*bounds.start(), *bounds.end()) {
        (least, most) if least == most => round(least),
        (least, most) => format!("{} to under {}", round(least), round(most.saturating_add(1))),
    }
}
