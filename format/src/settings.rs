//! The environment variables that control a recording, which `run` sets and the shim reads.

use crate::limits;
use minicbor::{Decode, Encode};

pub const OUTPUT: &str = "MPILENS_OUTPUT";
pub const JOB: &str = "MPILENS_JOB";
pub const MAX_SIZE: &str = "MPILENS_MAX_SIZE";
pub const DEPTH: &str = "MPILENS_DEPTH";
pub const REPAIR: &str = "MPILENS_REPAIR";
pub const CHECK_BUFFERS: &str = "MPILENS_CHECK_BUFFERS";
pub const CHECK_UNINITIALIZED: &str = "MPILENS_CHECK_UNINITIALIZED";
pub const SAMPLES: &str = "MPILENS_SAMPLES";

pub const DEFAULT_OUTPUT: &str = "mpilens-out";

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Settings {
    /// The budget for single records, in bytes.
    #[n(0)]
    pub max_size: u64,
    #[n(1)]
    pub depth: u32,
    #[n(2)]
    pub repair: bool,
    #[n(3)]
    pub check_uninitialized: bool,
    #[n(4)]
    #[cbor(default)]
    pub check_buffers: bool,
    #[cbor(n(5), default)]
    pub samples: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_size: 64 << 20,
            depth: 16,
            repair: false,
            check_uninitialized: false,
            check_buffers: false,
            samples: true,
        }
    }
}

impl Settings {
    /// The part of the budget that is kept for windows, once the unbroken records have ended.
    pub fn window_bytes(&self) -> u64 {
        self.max_size / 4
    }

    pub fn unbroken_bytes(&self) -> u64 {
        self.max_size - self.window_bytes()
    }
}

/// An invalid setting. The message says what is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadValue {
    #[error("give a number of bytes with an optional K, M, G or T, such as 64M")]
    Size,
    #[error("give a number of frames from 1 to {}", limits::STACK_DEPTH)]
    Depth,
    #[error("give 1 or 0")]
    Switch,
}

/// Units are powers of 1,024, in either case, with or without `B` or `iB`.
pub fn parse_size(text: &str) -> Result<u64, BadValue> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|&known| known == prefix);
    let bytes = number.trim_end().parse::<f64>().ok().zip(power);
    let bytes = bytes.map(|(number, power)| number * (1u64 << (10 * power)) as f64);
    bytes
        .filter(|bytes| (0.0..u64::MAX as f64).contains(bytes))
        .map(|b| b as u64)
        .ok_or(BadValue::Size)
}

/// 0 means 1: the call's own frame is always kept.
pub fn parse_depth(text: &str) -> Result<u32, BadValue> {
    let depth =
        text.trim().parse().ok().filter(|&depth: &u32| depth as usize <= limits::STACK_DEPTH);
    depth.map(|depth| depth.max(1)).ok_or(BadValue::Depth)
}

pub fn parse_switch(text: &str) -> Result<bool, BadValue> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Ok(true),
        "0" | "off" | "no" | "false" => Ok(false),
        _ => Err(BadValue::Switch),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [("0", 0), ("64M", 64 << 20), ("1.5 gib", 3 << 29), ("4kB", 4096)] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "M", "-1", "12Q", "1e9", "nan", "99999999999T"] {
            assert_eq!(parse_size(text), Err(BadValue::Size), "{text}");
        }
    }
}
