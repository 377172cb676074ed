//! The library that is loaded into the program.
