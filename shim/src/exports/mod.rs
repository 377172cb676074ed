//! Every symbol that the library defines.

#![allow(non_snake_case)]

mod api;
mod loading;

use crate::arch::stub;

include!(concat!(env!("OUT_DIR"), "/stubs.rs"));
