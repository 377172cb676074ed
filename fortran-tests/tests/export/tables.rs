//! CSV and Parquet, in DuckDB.

use super::*;
use serde_json::json;
use std::fs;

#[test]
fn the_tables_add_up_to_what_the_program_did() {
    let run = traffic(Mpi::Mpich4);
    export(run.folder(), "csv", "calls.csv").run();
    export(run.folder(), "parquet", "tables").run();
    for table in ["calls.csv", "tables/calls/*.parquet"] {
        let queries = [
            "SELECT sum(count) FROM _ WHERE function = 'MPI_Test'",
            "SELECT rank, peer, tag, bytes_sent FROM _ WHERE function = 'MPI_Isend' ORDER BY rank",
            "SELECT DISTINCT line, region, bytes_received FROM _ WHERE function = 'MPI_Waitall'",
        ];
        let queries = queries.map(|query| query.replace(" _ ", &format!(" '{table}' ")));
        let expected = json!([
            [[150]],
            [[0, 1, 2, 32], [1, 2, 2, 32], [2, 0, 2, 32]],
            [[line_of("export/traffic.c", "MPI_Waitall"), "pcontrol-3/pcontrol-4", 32]],
        ]);
        assert_eq!(in_python(run.folder(), "query.py", &queries), expected);
    }
}

#[test]
fn the_manuals_queries_give_the_right_answers() {
    let folder = written(Stencil { ranks: 3, slow: Some((1, 0.005)), ..Stencil::default() }.play());
    export(folder.path(), "parquet", "tables").run();
    let manual = fs::read_to_string(repository().join("docs/exports.md")).unwrap();
    let blocks = manual.split("```sql").skip(1);
    let queries: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    let answers = in_python(folder.path(), "query.py", &queries);
    let [lines, pairs, latecomers] = &answers.as_array().unwrap()[..] else { panic!("{answers}") };

    // The slow rank's neighbours wait for its halo in each of 10 steps.
    assert_eq!((&lines[0][0], &lines[0][2]), (&json!("MPI_Waitall"), &json!(30)));
    assert!((lines[0][3].as_f64().unwrap() - 2.0 * 10.0 * 0.005).abs() < 0.005, "{lines}");
    assert!(lines[0][1].is_string(), "code without lines has no place: {lines}");
    let each_way = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)];
    assert_eq!(*pairs, json!(each_way.map(|(from, to)| [from, to, 10, 40_960])));
    assert_eq!(latecomers[0][0], 1);
}

#[test]
fn hosts_that_export_alone_give_the_same_tables() {
    let run = traffic(Mpi::Mpich4);
    export(run.folder(), "parquet", "whole").run();
    for (index, entry) in fs::read_dir(run.out()).unwrap().enumerate() {
        let (entry, host) = (entry.unwrap(), run.folder().join(format!("host{index}")));
        if entry.path().extension().is_some_and(|it| it == mpilens_format::EXTENSION) {
            fs::create_dir(&host).unwrap();
            fs::copy(entry.path(), host.join(entry.file_name())).unwrap();
            export(run.folder(), "parquet", "pieces").arg(host).run();
        }
    }
    let [whole, pieces] = ["whole", "pieces"].map(|folder| {
        let tables = ["calls", "transfers", "sites"];
        // Only the export of a whole job has waits.
        let queries = tables.map(|it| {
            format!("SELECT * NOT LIKE 'late%' FROM '{folder}/{it}/*.parquet' ORDER BY ALL")
        });
        in_python(run.folder(), "query.py", &queries)
    });
    assert_eq!(whole, pieces);
    let shared = "SELECT count(DISTINCT site), count(DISTINCT rank) FROM 'pieces/calls/*.parquet' \
                  JOIN 'pieces/sites/*.parquet' s USING (rank, site) WHERE s.function = 'MPI_Isend'";
    assert_eq!(in_python(run.folder(), "query.py", &[shared]), json!([[[1, 3]]]));
}

#[test]
fn csv_keeps_awkward_names_in_their_cells_and_formulas_as_text() {
    let mut run = mpilens_synthetic::Run::new(1);
    let region = run.region("=HYPERLINK(\"x\",\n\"é\")", None);
    let site = run.site_in(Some(region), "MPI_Barrier");
    run.call(0, site, 0.0, &[]);
    run.finalize();
    let folder = written(run);
    export(folder.path(), "csv", "calls.csv").run();
    let query = "SELECT region FROM 'calls.csv' WHERE function = 'MPI_Barrier'";
    let cell = "'=HYPERLINK(\"x\",\n\"é\")";
    assert_eq!(in_python(folder.path(), "query.py", &[query]), json!([[[cell]]]));
}
