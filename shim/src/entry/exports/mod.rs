//! Every symbol that the library defines.

#![allow(non_snake_case)]

mod api;
mod loading;

use crate::sys::arch::{stub, trampoline};

trampoline!(to_word, super::enter);
trampoline!(to_double, super::enter_for_double);

include!(concat!(env!("OUT_DIR"), "/stubs.rs"));
