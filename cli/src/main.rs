//! The `mpilens` command.

fn main() {}
