//! From run files to one model of the job. Nothing here prints.

#![forbid(unsafe_code)]
