//! Passes an array round a ring of ranks, and asserts what that costs in messages and bytes.

use mpi_sys as mpi;
use mpilens_api::{Counts, Direction, Region};
use std::{
    ffi::{c_char, c_int},
    ptr,
};

const VALUES: usize = 100;
const LAPS: u64 = 3;

/// `libmpilens.so` defines every `MPI_` name, and rustc links with `--as-needed`. Naming a
/// routine that only MPI defines keeps MPI in the program.
#[used]
static KEEPS_MPI: unsafe extern "C" fn(*mut c_int, *mut *mut *mut c_char) -> c_int = mpi::PMPI_Init;

fn main() {
    let (mut rank, mut size) = (0, 0);
    // SAFETY: MPI_Init takes null arguments, and the other pointers are to live integers.
    unsafe {
        mpi::MPI_Init(ptr::null_mut(), ptr::null_mut());
        mpi::MPI_Comm_rank(mpi::RSMPI_COMM_WORLD, &mut rank);
        mpi::MPI_Comm_size(mpi::RSMPI_COMM_WORLD, &mut size);
    }

    let mut values = [f64::from(rank); VALUES];
    mpilens_api::reset();
    for _ in 0..LAPS {
        let _lap = Region::begin("lap");
        shift(&mut values, (rank + 1) % size, (rank + size - 1) % size);
    }

    let bytes = LAPS * size_of_val(&values) as u64;
    let expected = Counts {
        calls: LAPS,
        messages_sent: LAPS,
        messages_received: LAPS,
        bytes_sent: bytes,
        bytes_received: bytes,
        strided_buffers: 0,
    };
    assert_eq!(mpilens_api::counts(), expected);
    assert_eq!(mpilens_api::counts_of("MPI_Sendrecv_replace"), expected);
    assert_eq!(mpilens_api::last_buffer(Direction::Sent), None, "the C binding has no descriptors");
    println!("rank {rank} sent {LAPS} messages, {bytes} bytes in all");

    // SAFETY: MPI has started, and no operation is open.
    unsafe { mpi::MPI_Finalize() };
}

fn shift(values: &mut [f64], to: c_int, from: c_int) {
    let tag = 0;
    // SAFETY: the count and the datatype describe `values`.
    unsafe {
        mpi::MPI_Sendrecv_replace(
            values.as_mut_ptr().cast(),
            values.len() as c_int,
            mpi::RSMPI_DOUBLE,
            to,
            tag,
            from,
            tag,
            mpi::RSMPI_COMM_WORLD,
            mpi::RSMPI_STATUS_IGNORE,
        );
    }
}
