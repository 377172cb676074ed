//! The reference program on every library, and set B over Open MPI's ABI.

use mpilens_fortran_tests::{Mpi, line_of, source};
use serde_json::{Value, json};

const HALO: &str = "reference/halo.f90";

/// The element size, extents, strides and contiguity of each buffer of a site.
fn shapes(site: &Value) -> Value {
    let shape = |buffer: &Value| {
        let fields = ["argument", "element_bytes", "extents", "byte_strides", "contiguous"];
        Value::from_iter(fields.map(|field| buffer[field].clone()))
    };
    site["buffers"].as_array().unwrap().iter().map(shape).collect()
}

#[test]
fn halo_has_the_counts_bytes_and_shapes_in_its_header() {
    for mpi in Mpi::chosen() {
        let report = mpi.compile(HALO).job(3).run_same_as_bare().report();
        assert_eq!(report.alarms(), [] as [&Value; 0], "{mpi}");
        let calls = report.sites().calls_by_function();
        let once = ["MPI_Init", "MPI_Comm_rank", "MPI_Comm_size", "MPI_Finalize"].map(|f| (f, 3));
        let repeated = [("MPI_Sendrecv", 600), ("MPI_Allreduce", 30)];
        assert_eq!(calls, once.into_iter().chain(repeated).collect(), "{mpi}");
        assert_eq!(report.function("MPI_Allreduce").bytes(), (240, 240), "{mpi}");

        for (received, elements, stride) in [("u(1:nx, 0)", 512, 8), ("u(0, 1:ny)", 256, 4112)] {
            let sites = report.function("MPI_Sendrecv").line(line_of(HALO, received));
            assert_eq!((sites.calls(), sites.bytes()), (300, (2400 * elements, 2400 * elements)));
            let site = sites.only();
            let shape = |argument| match mpi.passes_descriptors() {
                true => json!([argument, 8, [elements], [stride], stride == 8]),
                false => json!([argument, null, null, null, null]),
            };
            assert_eq!(shapes(site), json!([shape("sendbuf"), shape("recvbuf")]), "{mpi}");
            assert_eq!(site["buffers"][1]["expression"], received, "{mpi}");
            assert_eq!(site["binding"], if mpi.passes_descriptors() { "f08ts" } else { "f08" });
            assert_eq!(
                (&site["file"], &site["stack"][0]["procedure"]),
                (&json!(source(HALO)), &json!("halo"))
            );
        }
        let ranks = report["ranks"].as_array().unwrap();
        assert!(ranks.len() == 3 && ranks.iter().all(|rank| rank["complete"] == true), "{mpi}");
    }
}

#[test]
fn descriptors_are_read_over_open_mpis_abi() {
    for mpi in Mpi::chosen_if(|mpi| mpi.is_open_mpi() && !mpi.passes_descriptors()) {
        // As in a real Fortran layer, the runtime library tells whose descriptors these are.
        let runtime = ["-Wl,--no-as-needed", "-lgfortran"];
        let layer = mpi.build().file("set_b/layer.c").link(runtime).shared_library();
        for binding in ["f08ts", "fts"] {
            let names =
                ["SENDRECV", "ALLGATHER"].map(|name| format!("-D{name}=MPI_{name}_{binding}"));
            let program =
                mpi.build().file("set_b/caller.F90").flags(names).link([&layer]).program();
            let run = program.job(2).run();
            assert_eq!(run.stdout, "1 1 1 0 0 0 0 0 1 1 1\n");
            let report = run.report();
            assert_eq!(report.sites().0.len(), 5, "the layer's calls were counted: {report:?}");
            let sites = report.sites().with("binding", binding);
            let exchange = sites.clone().with("function", "MPI_Sendrecv");
            assert_eq!((exchange.calls(), exchange.bytes()), (2, (48, 48)), "{mpi} {binding}");
            let expected =
                json!([["sendbuf", 8, [3], [40], false], ["recvbuf", 8, [4], [8], true]]);
            assert_eq!(shapes(exchange.only()), expected, "{mpi} {binding}");
            assert_eq!(
                sites.with("function", "MPI_Allgather").bytes(),
                (24, 24),
                "{mpi} {binding}"
            );
        }
    }
}
