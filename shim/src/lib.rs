//! `libmpilens.so`.

mod checks;
mod loader;
mod repair;
mod unwind;
