use super::*;
use proptest::prelude::*;
use std::fs;

const REST: &str = "n, MPI_REAL, 1, 0, comm, ierr)";
const C_REST: &str = "n, MPI_INT, 1, 0, comm)";

fn frame(path: &Path, line: u32, column: Option<u32>) -> Frame {
    Frame { path: Some(path.to_owned()), line: Some(line), column, ..Frame::default() }
}

/// The buffer of the `MPI_Send` at a line and column.
fn buffer_at(name: &str, text: impl AsRef<[u8]>, line: u32, column: Option<u32>) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    let binding = if name.contains(".c") { Binding::C } else { Binding::F08 };
    Sources::new(&[]).expression(&frame(&path, line, column), "MPI_Send", binding, "buf")
}

/// The same at the last line, which is the one that gfortran names.
fn buffer(name: &str, text: &str) -> Option<String> {
    let text = text.replace("C_REST", C_REST).replace("REST", REST);
    buffer_at(name, &text, text.lines().count() as u32, None)
}

#[track_caller]
fn assert_reads(name: &str, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(buffer(name, text).as_deref(), Some(*expected), "{text}");
        assert_eq!(buffer(name, &text.replace('\n', "\r\n")).as_deref(), Some(*expected), "{text}");
    }
}

#[test]
fn free_form_is_read() {
    assert_reads(
        "a.f90",
        &[
            ("call MPI_Send(u(nx, 1:ny), REST", "u(nx, 1:ny)"),
            ("10\tCALL\tmpi_SEND\t(\tU(1,\t:) , REST ! MPI_Send(no", "U(1, :)"),
            ("if (f(a, b)) call mpi_send(p%x, REST", "p%x"),
            ("call MPI_Send(u(1, & ! it's (open\n\n  ! aside\n     2), &\n & REST", "u(1, 2)"),
            ("call MPI_Se&\n  &nd(lo&\n  &ng, REST", "long"),
            ("call MPI_Send('a, b! ''c&\n  &)', REST", "'a, b! ''c)'"),
            ("print *, 'call MPI_Send(x'; call MPI_Send([1, 2], REST", "[1, 2]"),
            ("call MPI_Send(count=n, BUF = a(:), datatype=t, dest=1, tag=0, comm=c)", "a(:)"),
            ("call MPI_Send(a == b, REST", "a == b"),
            ("!$ call MPI_Send(a, REST", "a"),
            ("#define X \\\n  (&\n#ifdef X\ncall MPI_Send(a, REST", "a"),
            ("call MPI_Send(a, &\n#if X\n 1, &\n#else\n 2, &\n#endif\n t, 1, 0, c)", "a"),
        ],
    );
}

#[test]
fn fixed_form_is_read() {
    let numbered =
        format!("{:72}SND00010\n{:72}SND00020", "      CALL MPI_SEND(", "     1A, N, T,");
    let wide = format!("      CALL MPI_SEND({:50}FAR(1), REST", "");
    let both_forms = format!("{:72}&\n     &A, REST", "      CALL MPI_SEND(");
    assert_reads(
        "a.f",
        &[
            ("C     CALL MPI_SEND(X,\n   10 CALL MPI_SEND(A(1,\n* it's\n     $2), REST", "A(1,2)"),
            ("      CALLMPI_ SEND(BU\n     !F, REST", "BUF"),
            ("      X = 1\n     0IF (X) CALL MPI_SEND(A, ! why\n     #REST", "A"),
            ("\tCALL MPI_SEND(A(I),\n\t1 REST", "A(I)"),
            (&(numbered + "\n     2 1, 0, C, IERR)"), "A"),
            (&wide, "FAR(1)"),
            (&both_forms, "A"),
            ("module free\ncall MPI_Send(a, &\n REST", "a"),
        ],
    );
}

#[test]
fn c_is_read() {
    assert_reads(
        "a.c",
        &[
            ("MPI_Send(&grid[at(i, j)], C_REST;", "&grid[at(i, j)]"),
            ("/* MPI_Send(x,\n */ rc = MPI_Send_c(/* , */ a + 1, // )\n C_REST;", "a + 1"),
            ("CHECK(MPI_Send(\"a,\\\");//\", C_REST);", "\"a,\\\");//\""),
            ("if (c == '\"') MPI_Send((int[]){1, 2}, C_REST;", "(int[]){1, 2}"),
            ("#define S MPI_Send(x, \\\n C_REST\nMPI_Send(p = q + 1'000, C_REST;", "p = q + 1'000"),
        ],
    );
}

#[test]
fn what_could_be_read_in_two_ways_is_unknown() {
    for (name, text) in [
        ("a.f90", "call MPI_Send(a, REST; call MPI_Send(b, REST"),
        ("a.f90", "call my_mpi_send(a, REST"),
        ("a.f90", "call MPI_Send(a, REST\nx = 1"),
        ("a.f90", "call MPI_Send(a, n,"),
        ("a.F90", "call MPI_Send( &\n#if X\n a, &\n#else\n b, &\n#endif\n n, t, 1, 0, c)"),
        ("a.F90", "#if X\ncall MPI_Send(a, &\n#else\ncall MPI_Send(b, &\n#endif\n REST"),
        ("a.c", "MPI_Send(BUFFER_AND_COUNT, MPI_INT, 1, 0, comm);"),
        ("a.c", "#define SEND(b) MPI_Send(b, C_REST\nSEND(a);"),
    ] {
        assert_eq!(buffer(name, text), None, "{text}");
    }
}

#[test]
fn the_column_tells_calls_on_one_line_apart() {
    let text = format!("SEND(x); c ? MPI_Send(a, {C_REST} : MPI_Send(b, {C_REST};");
    let at = |part| buffer_at("a.c", &text, 1, Some(text.find(part).unwrap() as u32 + 1));
    assert_eq!(at("MPI_Send(a").as_deref(), Some("a"));
    assert_eq!(at("MPI_Send(b").as_deref(), Some("b"));
    assert_eq!(at("SEND"), None);
}

#[test]
fn any_encoding_and_a_byte_order_mark_are_read() {
    let latin1 = [b"call MPI_Send('\xe9', ", REST.as_bytes()].concat();
    assert_eq!(buffer_at("a.f90", latin1, 1, None).as_deref(), Some("'\u{fffd}'"));
    // Columns count bytes, however many of them are no characters.
    let line = [b"/* \xe9\xe9 \xc3\xa9 */ MPI_Send(a, ", C_REST.as_bytes(), b";"].concat();
    let two = [&line[..], b"MPI_Send(\xc3\xa9, ", C_REST.as_bytes(), b";"].concat();
    assert_eq!(buffer_at("a.c", &two, 1, Some(line.len() as u32)).as_deref(), Some("a"));
    assert_eq!(buffer_at("a.c", &two, 1, Some(line.len() as u32 + 1)).as_deref(), Some("é"));
    assert_eq!(buffer("a.f", "\u{feff}      CALL MPI_SEND(A,\n     &REST").as_deref(), Some("A"));
}

#[test]
fn a_moved_tree_is_found_and_newer_source_is_named() {
    let tree = tempfile::tempdir().unwrap();
    fs::create_dir(tree.path().join("ocean")).unwrap();
    fs::write(tree.path().join("io.f90"), "another file of that name").unwrap();
    fs::write(tree.path().join("ocean/io.f90"), "the one").unwrap();
    let sources = Sources::new(&[tree.path().to_owned()]);
    let built = |built| Frame { built, ..frame(Path::new("/gone/src/ocean/io.f90"), 1, None) };

    assert_eq!(sources.file(&built(Some(u64::MAX))).unwrap().line(1).as_deref(), Some("the one"));
    assert!(sources.warnings().is_empty());
    sources.file(&built(Some(1)));
    assert!(sources.warnings()[0].contains("ocean/io.f90 is newer than"));
}

#[test]
fn pipes_folders_and_huge_files_are_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let (pipe, huge) = (folder.path().join("pipe.c"), folder.path().join("huge.c"));
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    fs::File::create(&huge).unwrap().set_len(1 << 30).unwrap();
    for path in [&pipe, &huge, folder.path()] {
        assert!(Sources::new(&[]).file(&frame(path, 1, None)).is_none());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_spans_inside_it(
        parts in prop::collection::vec(prop::sample::select(&[
            "MPI_Send(", "call ", "a, b, c, ", "é", ")", "(", "'", "\"", "&", "!", "\n", "\r\n",
            "\t", "     ", "#if", "\\", "/*", "*/", ";", "=", "c$ ",
        ][..]), 0..40),
        column in prop::option::of(0..40_u32),
    ) {
        for (name, binding) in [("a.c", Binding::C), ("a.f", Binding::F08), ("a.f90", Binding::F08)] {
            let file = SourceFile::new(Path::new(name), parts.concat().as_bytes());
            for line in 0..8 {
                for call in file.calls(&frame(file.path(), line, column), "MPI_Send", binding) {
                    prop_assert!(file.text(call.name_span.clone()).starts_with("MPI"));
                    let span = call.argument(binding, "buf").map_or(0..0, |it| it.span);
                    prop_assert!(parts.concat().get(span).is_some());
                }
            }
        }
    }
}
