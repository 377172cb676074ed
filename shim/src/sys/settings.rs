//! Reads the `MPILENS_` variables, once, at the process's first call.

use super::clock;
use mpilens_format::{
    ClockReading,
    settings::{self, BadValue, Settings},
};
use std::{env, path::PathBuf, sync::LazyLock};

/// Turns the cycle counter off, for a machine that wrongly claims a steady one.
const MONOTONIC_CLOCK: &str = "MPILENS_MONOTONIC_CLOCK";

pub struct Startup {
    pub settings: Settings,
    /// Absolute where possible, since the program may change its folder.
    pub output: PathBuf,
    /// Warnings about ignored values, held until it is known which rank should print them.
    pub complaints: Vec<String>,
    pub time: ClockReading,
}

pub static STARTUP: LazyLock<Startup> = LazyLock::new(|| {
    let mut complaints = Vec::new();
    let defaults = Settings::default();
    let settings = Settings {
        max_size: read(
            settings::MAX_SIZE,
            settings::parse_size,
            defaults.max_size,
            &mut complaints,
        ),
        depth: read(settings::DEPTH, settings::parse_depth, defaults.depth, &mut complaints),
        repair: read(settings::REPAIR, settings::parse_switch, false, &mut complaints),
        check_buffers: read(
            settings::CHECK_BUFFERS,
            settings::parse_switch,
            false,
            &mut complaints,
        ),
        samples: read(settings::SAMPLES, settings::parse_switch, true, &mut complaints),
        check_uninitialized: read(
            settings::CHECK_UNINITIALIZED,
            settings::parse_switch,
            false,
            &mut complaints,
        ),
    };
    clock::choose(!read(MONOTONIC_CLOCK, settings::parse_switch, false, &mut complaints));
    let output = env::var_os(settings::OUTPUT).filter(|output| !output.is_empty());
    let output = PathBuf::from(output.unwrap_or(settings::DEFAULT_OUTPUT.into()));
    let output = std::path::absolute(&output).unwrap_or(output);
    Startup { settings, output, complaints, time: clock::reading() }
});

#[inline]
pub fn get() -> &'static Settings {
    &STARTUP.settings
}

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

fn read<T>(
    name: &str,
    parse: fn(&str) -> Result<T, BadValue>,
    default: T,
    complaints: &mut Vec<String>,
) -> T {
    let Some(text) = variable(name) else { return default };
    parse(&text).unwrap_or_else(|remedy| {
        complaints.push(format!("{name}={text:?} is not valid, so its default is used: {remedy}"));
        default
    })
}
