//! Converts a run's single records for other tools.
//!
//! A run may be far larger than memory and have more files than may be open, so each format takes
//! the ranks in turn and writes as it reads. Names come from the profile alone, where `--redact`
//! has replaced them, and never from a run file.

mod destination;
mod nesting;
mod otf2;
mod perfetto;
mod tables;
mod trace;

pub use trace::Trace;

use std::path::Path;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    /// A trace for Vampir and Scalasca
    Otf2,
    /// A trace for ui.perfetto.dev
    Perfetto,
    /// One row for each call, for a spreadsheet
    Csv,
    /// Tables split by rank, for DuckDB, Spark and Dask
    Parquet,
}

pub fn write(trace: &Trace, format: Format, path: &Path) -> anyhow::Result<()> {
    match format {
        Format::Otf2 => otf2::write(trace, path),
        Format::Perfetto => perfetto::write(trace, path),
        Format::Csv => tables::csv::write(trace, path),
        Format::Parquet => tables::parquet::write(trace, path),
    }
}
