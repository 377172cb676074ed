//! Checks what `bindings` says of MPI's C interface against each real `mpi.h`.

use std::fs;
use std::path::PathBuf;

use mpilens_bindings::abi::{self, Abi, Constant};
use mpilens_bindings::signature::Signature;
use mpilens_bindings::symbol::{self, Binding, Symbol};
use mpilens_bindings::table::{Kind, Returns};
use mpilens_fortran_tests::{Cmd, Language, Mpi, python, repository, scratch};
use quote::ToTokens;

#[test]
fn the_generator_reproduces_the_table() {
    let generated = Cmd::new(python()).arg(repository().join("scripts/generate_table.py")).run();
    let committed = fs::read_to_string(repository().join("bindings/src/table/generated.rs"));
    assert!(generated.stdout == committed.unwrap(), "run scripts/generate_table.py again");
}

#[test]
fn constants_and_status_layouts_are_the_headers() {
    for mpi in Mpi::chosen_for_c() {
        let mut text = format!("#include <stddef.h>\n{}", include_line(mpi));
        for claim in claims(abi_of(mpi)) {
            text += &format!("_Static_assert({claim}, \"{mpi}: {claim}\");\n");
        }
        let folder = scratch();
        let file = folder.path().join("claims.c");
        fs::write(&file, text).unwrap();
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut build = cc::Build::new();
        build.host(&target).target(&target).opt_level(0).debug(false).cargo_metadata(false);
        build.includes(include_folders(mpi)).out_dir(&folder).file(file).compile_intermediates();
    }
}

#[test]
fn signatures_are_the_headers_prototypes() {
    for mpi in Mpi::chosen_for_c() {
        let prototypes = prototypes(mpi);
        let pairs: Vec<_> = symbol::exported()
            .filter_map(|ours| Some((prototypes.iter().find(|p| p.ident == ours.name)?, ours)))
            .collect();
        assert!(pairs.len() > 400, "{mpi}: only {} prototypes were compared", pairs.len());
        let differing: Vec<_> = pairs
            .iter()
            .filter(|(theirs, ours)| !agree(ours, theirs))
            .map(|(theirs, _)| theirs.to_token_stream().to_string())
            .collect();
        assert!(differing.is_empty(), "{mpi}: {differing:#?}");
    }
}

fn abi_of(mpi: Mpi) -> Abi {
    match mpi {
        Mpi::StandardAbi => Abi::Standard,
        _ if mpi.is_open_mpi() => Abi::OpenMpi,
        _ => Abi::Mpich,
    }
}

fn include_line(mpi: Mpi) -> &'static str {
    if mpi == Mpi::StandardAbi { "#include <mpi_abi.h>\n" } else { "#include <mpi.h>\n" }
}

fn include_folders(mpi: Mpi) -> Vec<PathBuf> {
    let line = mpi.command(mpi.compiler(Language::C)).arg("-show").run().stdout.replace('"', "");
    line.split_whitespace().filter_map(|word| word.strip_prefix("-I")).map(Into::into).collect()
}

/// C conditions that hold if our constants for `abi` are right.
fn claims(abi: Abi) -> Vec<String> {
    let constants = abi.constants();
    let status = &constants.status;
    let numbers = [
        ("sizeof(MPI_Comm)", constants.handle_bytes as i64),
        ("sizeof(MPI_Datatype)", constants.handle_bytes as i64),
        ("sizeof(MPI_Request)", constants.handle_bytes as i64),
        ("sizeof(MPI_Message)", constants.handle_bytes as i64),
        ("sizeof(MPI_Win)", constants.handle_bytes as i64),
        ("sizeof(MPI_Op)", constants.handle_bytes as i64),
        ("(long)MPI_IN_PLACE", constants.in_place as i64),
        ("(long)MPI_STATUS_IGNORE", constants.status_ignore as i64),
        ("(long)MPI_STATUSES_IGNORE", constants.status_ignore as i64),
        ("MPI_PROC_NULL", constants.proc_null.into()),
        ("MPI_ANY_SOURCE", constants.any_source.into()),
        ("MPI_ANY_TAG", constants.any_tag.into()),
        ("MPI_ROOT", constants.root.into()),
        ("MPI_ERR_IN_STATUS", constants.error_in_status.into()),
        ("MPI_ERR_PENDING", constants.error_pending.into()),
        ("MPI_CART", constants.cartesian.into()),
        ("MPI_GRAPH", constants.graph.into()),
        ("MPI_DIST_GRAPH", constants.distributed_graph.into()),
        ("MPI_TAG_UB", constants.tag_ub.into()),
        ("MPI_UNDEFINED", abi::UNDEFINED.into()),
        ("sizeof(MPI_Status)", 4 * status.words as i64),
        ("offsetof(MPI_Status, MPI_SOURCE)", 4 * status.source as i64),
        ("offsetof(MPI_Status, MPI_TAG)", 4 * status.tag as i64),
        ("offsetof(MPI_Status, MPI_ERROR)", 4 * status.error as i64),
    ];
    let handles = [
        ("MPI_COMM_WORLD", constants.comm_world),
        ("MPI_COMM_SELF", constants.comm_self),
        ("MPI_COMM_NULL", constants.comm_null),
        ("MPI_REQUEST_NULL", constants.request_null),
        ("MPI_DATATYPE_NULL", constants.datatype_null),
        ("MPI_OP_NULL", constants.op_null),
        ("MPI_GROUP_NULL", constants.group_null),
        ("MPI_WIN_NULL", constants.win_null),
        ("MPI_BYTE", constants.byte),
    ];
    let operators = abi.operators().map(|(it, constant)| (it.name().unwrap(), constant));
    let handles = handles.into_iter().chain(operators).map(|(name, constant)| match constant {
        Constant::Value(value) => format!("(long){name} == {value}"),
        Constant::Address(at, offset) => format!("(char *){name} == (char *)&{at} + {offset}"),
    });
    numbers.iter().map(|(name, value)| format!("{name} == {value}")).chain(handles).collect()
}

fn prototypes(mpi: Mpi) -> Vec<syn::Signature> {
    let bindings = bindgen::builder()
        .header_contents("wanted.h", include_line(mpi))
        .clang_args(include_folders(mpi).iter().map(|folder| format!("-I{}", folder.display())))
        .allowlist_function("MPI_.*")
        .formatter(bindgen::Formatter::None)
        .generate()
        .unwrap();
    let mut prototypes = Vec::new();
    for item in syn::parse_file(&bindings.to_string()).unwrap().items {
        if let syn::Item::ForeignMod(block) = item
            && let [syn::ForeignItem::Fn(function)] = &block.items[..]
        {
            prototypes.push(function.sig.clone());
        }
    }
    prototypes
}

fn agree(ours: &Symbol, theirs: &syn::Signature) -> bool {
    let signature = Signature::new(ours.routine, Binding::C, ours.large_count);
    let returns_double = theirs.output.to_token_stream().to_string().ends_with("f64");
    let mut pairs = signature.parameters().iter().zip(&theirs.inputs);
    signature.words() == theirs.inputs.len() + usize::from(theirs.variadic.is_some())
        && returns_double == (ours.routine.returns == Returns::Double)
        && pairs.all(|(ours, theirs)| fits(ours.kind, &theirs.to_token_stream().to_string()))
}

/// Whether a parameter of this kind may be declared so.
fn fits(kind: Kind, declaration: &str) -> bool {
    let (is_pointer, of) = (declaration.contains('*'), declaration.rsplit(' ').next().unwrap());
    match kind {
        Kind::Buffer => is_pointer && of == "c_void",
        Kind::Text => is_pointer && of == "c_char",
        Kind::Status => is_pointer && of == "MPI_Status",
        Kind::Datatype => of == "MPI_Datatype",
        Kind::Communicator => of == "MPI_Comm",
        Kind::Window => of == "MPI_Win",
        Kind::File => of == "MPI_File",
        Kind::Request => of == "MPI_Request",
        Kind::Message => of == "MPI_Message",
        Kind::NewDatatype => is_pointer && of == "MPI_Datatype",
        Kind::NewCommunicator => is_pointer && of == "MPI_Comm",
        Kind::NewWindow => is_pointer && of == "MPI_Win",
        Kind::NewFile => is_pointer && of == "MPI_File",
        Kind::NewRequest => is_pointer && of == "MPI_Request",
        Kind::NewMessage => is_pointer && of == "MPI_Message",
        // Only integer registers and the stack are forwarded.
        Kind::Other => is_pointer || !matches!(of, "f32" | "f64"),
    }
}
