//! The CFI layouts and type codes, against each compiler's own `ISO_Fortran_binding.h`.

use std::collections::BTreeMap;

use mpilens_bindings::descriptor::{Compiler, Dimension, ElementType, MAX_RANK, decode};
use mpilens_fortran_tests::Cmd;

use crate::Toolchain;

const TYPES: [(ElementType, &str); 6] = [
    (
        ElementType::Integer,
        "signed_char short int long long_long size_t int8_t int16_t int32_t int64_t intptr_t",
    ),
    (ElementType::Logical, "Bool"),
    (ElementType::Real, "float double long_double"),
    (ElementType::Complex, "float_Complex double_Complex long_double_Complex"),
    (ElementType::Character, "char"),
    (ElementType::Derived, "struct"),
];

/// What the header says, as bindgen evaluates it.
fn constants(toolchain: &Toolchain) -> BTreeMap<String, i64> {
    let header = match toolchain.compiler {
        Compiler::Flang => {
            format!("{}/flang/ISO_Fortran_binding.h", toolchain.flang_headers().display())
        }
        _ => {
            Cmd::new(&toolchain.path)
                .arg("-print-file-name=include/ISO_Fortran_binding.h")
                .run()
                .stdout
        }
    };
    let mut text = format!("#include \"{}\"\nenum {{\n", header.trim());
    let fields =
        [("cdesc", "base_addr elem_len version rank type dim"), ("dim", "lower_bound extent sm")];
    for (structure, names) in fields {
        for name in names.split(' ') {
            text += &format!("q_at_{name} = offsetof(CFI_{structure}_t, {name}),\n");
            let member = name.replace("dim", "dim[0]");
            text += &format!("q_size_{name} = sizeof(((CFI_{structure}_t *)0)->{member}),\n");
        }
    }
    for name in TYPES.iter().flat_map(|(_, names)| names.split(' ')) {
        text += &format!("q_type_{name} = CFI_type_{name},\n");
    }
    text += "q_version = CFI_VERSION, q_max_rank = CFI_MAX_RANK };\n";
    let bindings = bindgen::builder().header_contents("questions.h", &text).allowlist_var("q_.*");
    let file: syn::File = syn::parse_str(&bindings.generate().unwrap().to_string()).unwrap();
    let constant = |item| {
        let syn::Item::Const(syn::ItemConst { ident, expr, .. }) = item else { return None };
        let value = quote::quote!(#expr).to_string().replace(' ', "").parse().ok()?;
        Some((ident.to_string().strip_prefix("q_")?.to_owned(), value))
    };
    file.items.into_iter().filter_map(constant).collect()
}

#[test]
fn a_descriptor_laid_out_by_the_header_decodes_to_its_fields() {
    check_headers(Toolchain::all());
}

#[test]
#[ignore = "needs a current flang: scripts/test --all-libraries runs it"]
fn current_flang_lays_a_descriptor_out_as_it_is_decoded() {
    check_headers(vec![Toolchain::current_flang()]);
}

fn check_headers(toolchains: Vec<Toolchain>) {
    for toolchain in toolchains {
        let header = constants(&toolchain);
        assert_eq!(header["max_rank"], MAX_RANK as i64);
        let names =
            TYPES.iter().flat_map(|&(kind, names)| names.split(' ').map(move |name| (kind, name)));
        for (element_type, name) in names {
            let mut bytes = [0; 128];
            let mut set = |start: i64, field: &str, value: i64| {
                let [at, size] =
                    ["at", "size"].map(|what| header[&format!("{what}_{field}")] as usize);
                bytes[start as usize + at..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            };
            set(0, "base_addr", 0x7000);
            set(0, "elem_len", 12);
            set(0, "version", header["version"]);
            set(0, "rank", 2);
            set(0, "type", header[&format!("type_{name}")]);
            let dimensions = [(-2, 5, 24), (7, 3, -480)];
            for (index, (lower_bound, extent, stride)) in (0..).zip(dimensions) {
                let start = header["at_dim"] + index * header["size_dim"];
                set(start, "lower_bound", lower_bound);
                set(start, "extent", extent);
                set(start, "sm", stride);
            }

            let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
            let decoded = decode(toolchain.compiler, word).unwrap();
            let expected = dimensions.map(|(lower_bound, extent, byte_stride)| Dimension {
                lower_bound,
                extent: Some(extent as u64),
                byte_stride,
            });
            let shape = decoded.shape;
            assert_eq!((decoded.layout, decoded.base), (toolchain.layouts[1], 0x7000));
            assert_eq!((shape.element_type, shape.element_bytes), (element_type, 12), "{name}");
            assert_eq!(shape.dimensions, expected);
        }
    }
}
