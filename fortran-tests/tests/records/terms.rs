//! Capacities, type signatures, operators and target ranges in the single records.

use crate::{each_call, files};
use mpilens_bindings::abi::Operator;
use mpilens_format::{RunFile, SignatureId, calls::Terms};
use mpilens_fortran_tests::Mpi;

/// The terms of one call. Each is empty or 0 where the call has none.
#[derive(Debug, Default, PartialEq)]
struct Said {
    capacity: u64,
    sent: String,
    received: String,
    operator: u32,
    target: (u64, u64),
}

fn recorded(file: &RunFile, routine: &str) -> Vec<Said> {
    let text = |id: SignatureId| {
        let runs = (id != 0).then(|| &file.definitions.signatures[&id].0).into_iter().flatten();
        Vec::from_iter(runs.map(|it| format!("{} {}/{}", it.count, it.datatype, it.bytes)))
            .join(", ")
    };
    let mut calls = Vec::new();
    each_call(file, |name, call| {
        // Sendrecv has two transfers, each with the terms of its own half.
        let of = |term: fn(&Terms) -> u64| call.transfers.iter().map(|it| term(&it.terms)).sum();
        let id = |term| of(term) as u32;
        calls.extend((name == routine).then(|| Said {
            capacity: of(|it| it.capacity),
            sent: text(id(|it| it.sent_type.into())),
            received: text(id(|it| it.received_type.into())),
            operator: id(|it| it.operator.into()),
            target: (of(|it| it.target_start), of(|it| it.target_bytes)),
        }));
    });
    calls
}

/// What `terms.c` passes to `routine` in round `i`.
fn expected(routine: &str, i: u64) -> Said {
    const DOUBLE: &str = "1 MPI_DOUBLE/8";
    let types = |sent: &str, received: &str| Said {
        sent: sent.into(),
        received: received.into(),
        ..Said::default()
    };
    let record = format!("{} MPI_INT/4, 6 MPI_DOUBLE/8", 1 + i);
    let in_turn = |operators: [Operator; 3]| operators[i as usize] as u32;
    match routine {
        "MPI_Irecv" => Said { capacity: (10 + i) * 8, ..types("", DOUBLE) },
        "MPI_Send" => types(DOUBLE, ""),
        "MPI_Isend" => types(&record, ""),
        "MPI_Recv" => Said { capacity: 2 * ((1 + i) * 4 + 48), ..types("", &record) },
        "MPI_Sendrecv" => Said { capacity: 20 + i, ..types("1 MPI_FLOAT/4", "1 MPI_BYTE/1") },
        "MPI_Allreduce" => Said {
            operator: in_turn([Operator::Max, Operator::Bxor, Operator::User]),
            ..types("1 MPI_INT/4", "1 MPI_INT/4")
        },
        "MPI_Gather" => types(DOUBLE, DOUBLE),
        // A column spans 9 doubles.
        "MPI_Put" => Said { target: (1 + i, 2 * 9 * 8), ..types(DOUBLE, "") },
        "MPI_Get" => Said { target: (30, (1 + i) * 8), ..types("", DOUBLE) },
        "MPI_Accumulate" => Said {
            operator: in_turn([Operator::Replace, Operator::Sum, Operator::Sum]),
            target: (40 + i, 16),
            ..types(DOUBLE, "")
        },
        "MPI_Fetch_and_op" => Said {
            operator: Operator::Min as u32,
            target: (50 + i, 8),
            ..types("1 MPI_LONG/8", "1 MPI_LONG/8")
        },
        _ => Said::default(),
    }
}

#[test]
fn records_hold_what_the_arguments_said() {
    let routines =
        "Irecv Send Isend Recv Sendrecv Allreduce Gather Put Get Accumulate Fetch_and_op";
    for mpi in Mpi::chosen_for_c() {
        let run = mpi.compile("records/terms.c").job(1).preloaded().run();
        let file = &files(&run)[0];
        for routine in routines.split(' ').map(|name| format!("MPI_{name}")) {
            let expected = [0, 1, 2].map(|round| expected(&routine, round));
            assert_eq!(recorded(file, &routine), expected, "{routine} on {mpi}");
        }
    }
}
