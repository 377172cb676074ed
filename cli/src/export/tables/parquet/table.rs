//! Writes one Parquet file, a group of rows at a time.

use crate::export::{
    destination,
    tables::{Cell, Row},
};
use anyhow::{Context, Result};
use parquet::{
    basic::Compression,
    data_type::{ByteArray, ByteArrayType},
    file::{
        metadata::{KeyValue, ParquetMetaDataReader},
        properties::WriterProperties,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::parser::parse_message_type,
};
use rustc_hash::FxHashMap;
use std::{
    fs::File,
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

const ROWS_IN_A_GROUP: usize = 1 << 16;
const JOB_KEY: &str = "mpilens.job";

pub struct Table {
    path: PathBuf,
    writer: SerializedFileWriter<NamedTempFile>,
    columns: Vec<Column>,
}

/// Only one of the three lists of values is used.
#[derive(Default)]
struct Column {
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    texts: Vec<ByteArray>,
    /// Texts repeat, and their copies share one allocation.
    known: FxHashMap<String, ByteArray>,
}

impl Table {
    pub fn create<R: Row>(path: PathBuf, job: &str) -> Result<Self> {
        let field = |(name, cell)| match cell {
            Cell::Integer(_) => format!("optional int64 {name};"),
            Cell::Real(_) => format!("optional double {name};"),
            Cell::Text(_) => format!("optional binary {name} (STRING);"),
        };
        let fields: Vec<_> = R::default().cells().into_iter().map(field).collect();
        let schema = parse_message_type(&format!("message schema {{ {} }}", fields.concat()))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![KeyValue::new(JOB_KEY.into(), job.to_owned())]));
        let file = destination::staged_file(path.parent().context("a table has no folder")?)?;
        let writer = SerializedFileWriter::new(file, schema.into(), properties.build().into())?;
        Ok(Self { path, writer, columns: fields.iter().map(|_| Column::default()).collect() })
    }

    pub fn push(&mut self, row: &impl Row) -> Result<()> {
        self.columns.iter_mut().zip(row.cells()).for_each(|(column, (_, cell))| column.push(cell));
        if self.rows() == ROWS_IN_A_GROUP { self.write_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.rows() > 0 {
            self.write_group()?;
        }
        self.writer.into_inner()?.persist(self.path)?;
        Ok(())
    }

    fn rows(&self) -> usize {
        self.columns[0].present.len()
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for column in &mut self.columns {
            std::mem::take(column).write(group.next_column()?.context("too many columns")?)?;
        }
        group.close()?;
        Ok(())
    }
}

impl Column {
    fn push(&mut self, cell: Cell) {
        self.present.push(i16::from(!matches!(
            cell,
            Cell::Integer(None) | Cell::Real(None) | Cell::Text(None)
        )));
        match cell {
            Cell::Integer(number) => self.integers.extend(number),
            Cell::Real(number) => self.reals.extend(number),
            Cell::Text(None) => {}
            Cell::Text(Some(text)) => {
                let known = self.known.get(text).cloned();
                let learn = || self.known.entry(text.to_owned()).or_insert(text.into()).clone();
                self.texts.push(known.unwrap_or_else(learn));
            }
        }
    }

    fn write(self, mut writer: SerializedColumnWriter) -> Result<()> {
        use parquet::column::writer::ColumnWriter::*;
        let present = Some(&self.present[..]);
        match writer.untyped() {
            Int64ColumnWriter(typed) => typed.write_batch(&self.integers, present, None)?,
            DoubleColumnWriter(typed) => typed.write_batch(&self.reals, present, None)?,
            _ => writer.typed::<ByteArrayType>().write_batch(&self.texts, present, None)?,
        };
        Ok(writer.close()?)
    }
}

/// `None` for a file that mpilens did not write.
pub fn job_of(path: &Path) -> Option<String> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).ok()?).ok()?;
    let pairs = metadata.file_metadata().key_value_metadata()?;
    pairs.iter().find(|pair| pair.key == JOB_KEY)?.value.clone()
}
