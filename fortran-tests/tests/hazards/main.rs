//! Ways in which a preloaded profiler can harm a program, lose its data or misreport it.
//!
//! Tests that can be scaled run small, unless `MPILENS_TEST_SCALE` is `full`.

mod bindings;
mod callbacks;
mod completions;
mod coroutines;
mod crowds;
mod endings;
mod failures;
mod growth;
mod handles;
mod integers;
mod jobs;
mod libraries;
mod lifetime;
mod live_file;
mod loading;
mod process;
mod reuse;
mod sources;
mod stacks;
mod storage;
mod support;
mod threads;
