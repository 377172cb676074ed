//! The run file: one for each process, written by the shim and read by the analysis.
//!
//! A file is a signature followed by checksummed blocks, each of which can be decoded without
//! its neighbours. The process may die at any byte, and the reader trusts nothing it reads.
//!
//! Fields and variants are stored under their numbers, which never change. A reader skips the
//! fields, kinds of definition and kinds of block that it does not know. To add a field, give it
//! the next number, and make it an `Option` or mark it `#[cbor(default)]`.

#![forbid(unsafe_code)]

mod access;
mod activity;
pub mod batch;
pub mod block;
pub mod calls;
mod copy;
pub mod counters;
mod definitions;
mod digest;
mod epoch_fault;
mod finding_name;
mod header;
mod layout;
pub mod limits;
pub mod live;
pub mod live_file;
mod machine_type;
mod payload;
mod reader;
mod recorded_name;
pub mod settings;
mod slot;
mod totals;
mod v1;
mod violation;
mod writer;

pub use access::*;
pub use activity::*;
pub use definitions::*;
pub use digest::Digest;
pub use epoch_fault::EpochFault;
pub use finding_name::{Name, Severity, UnknownName};
pub use header::*;
pub use layout::{Blocks, Layout, LayoutId};
pub use machine_type::{Family, MachineType};
pub use reader::*;
pub use recorded_name::RecordedName;
pub use settings::Settings;
pub use totals::*;
pub use violation::Violation;
pub use writer::*;

/// The first bytes of a run file. The version follows, then its complement, as 32-bit words.
pub const SIGNATURE: [u8; 8] = *b"MPILENS\0";
pub const VERSION: u32 = 2;
pub const EXTENSION: &str = "mpilens";
