//! Descriptors that real compilers made, against the shapes that the source text implies.

use std::fs;

use fastrand::Rng;
use mpilens_bindings::descriptor::{Compiler, Descriptor, ElementType, Layout, MAX_RANK, decode};
use mpilens_fortran_tests::{Cmd, scratch, source};

use crate::Toolchain;

const SECTIONS_PER_RANK: usize = 6;

const TYPES: [(&str, ElementType, i64); 10] = [
    ("integer(1)", ElementType::Integer, 1),
    ("integer(8)", ElementType::Integer, 8),
    ("logical", ElementType::Logical, 4),
    ("logical(1)", ElementType::Logical, 1),
    ("real", ElementType::Real, 4),
    ("real(8)", ElementType::Real, 8),
    ("complex(8)", ElementType::Complex, 16),
    ("character", ElementType::Character, 1),
    ("character(len=7)", ElementType::Character, 7),
    ("type(point)", ElementType::Derived, 16),
];

const OPENING: &str = "module shown
  use iso_c_binding
  type point
    real(8) :: x
    integer :: tag
  end type
  interface
    subroutine show_own(a, rank, parent)
      import
      type(*), dimension(..) :: a
      integer :: rank
      type(c_ptr), value :: parent
    end subroutine
    subroutine show_pointer(a, rank, parent)
      import
      integer, pointer :: a(:)
      integer :: rank
      type(c_ptr), value :: parent
    end subroutine
    subroutine show_c(a, rank, parent) bind(C)
      import
      type(*), dimension(..) :: a
      integer(c_int) :: rank
      type(c_ptr), value :: parent
    end subroutine
  end interface
  integer :: one = 1
contains
";

/// An expression that is cut from an array named `a`, and what its descriptor must say.
struct Case {
    /// Declarations, then statements.
    setup: String,
    expression: String,
    element: (ElementType, i64),
    /// The bytes from the start of `a` to the first element, where there is one.
    start: Option<i64>,
    /// Extents and byte strides.
    dimensions: Vec<(Option<u64>, i64)>,
}

fn random(rng: &mut Rng, rank: usize) -> Case {
    let (declaration, element_type, element_bytes) = TYPES[rng.usize(..TYPES.len())];
    let parent_rank = (rank + rng.usize(..3)).clamp(1, MAX_RANK);
    let mut is_kept: Vec<_> = (0..parent_rank).map(|index| index < rank).collect();
    rng.shuffle(&mut is_kept);
    let (mut bounds, mut subscripts, mut dimensions) = (vec![], vec![], vec![]);
    let (mut start, mut stride) = (0, element_bytes);
    for is_kept in is_kept {
        let (lower, extent) = (rng.i64(-3..3), rng.i64(2..=(20 / parent_rank as i64).max(2)));
        let [first, last] = [(); 2].map(|()| lower + rng.i64(0..extent));
        let step = rng.i64(1..3) * if last < first { -1 } else { 1 };
        bounds.push(format!("{lower}:{}", lower + extent - 1));
        subscripts.push(if is_kept { format!("{first}:{last}:{step}") } else { first.to_string() });
        dimensions
            .extend(is_kept.then_some((Some(((last - first) / step + 1) as u64), stride * step)));
        start += (first - lower) * stride;
        stride *= extent;
    }
    Case {
        setup: format!("{declaration}, target, save :: a({})", bounds.join(", &\n")),
        expression: format!("a({})", subscripts.join(", &\n")),
        element: (element_type, element_bytes),
        start: Some(start),
        dimensions,
    }
}

fn special_cases() -> Vec<Case> {
    let case = |setup: &str, expression: &str, start, dimensions: &[_]| Case {
        setup: setup.into(),
        expression: expression.into(),
        element: (ElementType::Integer, 4),
        start,
        dimensions: dimensions.to_vec(),
    };
    let matrix = "integer, target :: a(4, 6)";
    let points = "type(point), target :: a(5); integer, pointer :: p(:); p => ";
    vec![
        case("integer, target :: a(-5:-1)", "a", Some(0), &[(Some(5), 4)]),
        case(
            "integer, target, allocatable :: a(:); allocate(a(-5:-1))",
            "a",
            Some(0),
            &[(Some(5), 4)],
        ),
        case(matrix, "a(2, 2:one)", None, &[(Some(0), 16)]),
        case(matrix, "a(2, 3:one)", None, &[(Some(0), 16)]),
        case(matrix, "a(2, 6:one)", None, &[(Some(0), 16)]),
        case(matrix, "a(4:one, :)", None, &[(Some(0), 4), (Some(6), 16)]),
        case("integer, target :: a(*)", "a", Some(0), &[(None, 4)]),
        case("integer, target :: a(0:*)", "a", Some(0), &[(None, 4)]),
        case("integer, target :: a(4, -3:*)", "a", Some(0), &[(Some(4), 4), (None, 16)]),
        case(&format!("{points}a%tag"), "p", Some(8), &[(Some(5), 16)]),
        case(&format!("{points}a(5:1:-2)%tag"), "p", Some(72), &[(Some(3), -32)]),
    ]
}

/// Shows each case through both kinds of routine, and at last an unallocated array.
fn program(cases: &[Case]) -> String {
    let mut text = OPENING.to_owned();
    let mut calls = String::new();
    for (index, Case { setup, expression, dimensions, .. }) in cases.iter().enumerate() {
        let (dummy, actual) = if setup.contains('*') { ("a", "whole") } else { ("", "") };
        text += &format!("subroutine case{index}({dummy})\n{setup}\n");
        // gfortran copies components unless the dummy is a pointer too.
        let own = if setup.contains("pointer") { "show_pointer" } else { "show_own" };
        for routine in [own, "show_c"] {
            text += &format!("call {routine}({expression}, {}, c_loc(a))\n", dimensions.len());
        }
        text += "end subroutine\n";
        calls += &format!("call case{index}({actual})\n");
    }
    text + &format!(
        "end module\nuse shown\ninteger :: whole(24)\ninteger, allocatable :: none(:, :)\n{calls}\
         call show_own(none, 2, c_null_ptr)\ncall show_c(none, 2, c_null_ptr)\nend\n"
    )
}

/// Each descriptor that the program showed, with the address of its parent array.
fn descriptors(toolchain: &Toolchain, program: &str) -> Vec<(i64, Descriptor)> {
    let folder = scratch();
    fs::write(folder.path().join("main.f90"), program).unwrap();
    let own_header_words = if toolchain.layouts[0] == Layout::Gfortran { 5 } else { 3 };
    let printer = Cmd::new("gcc").arg(format!("-DOWN_HEADER_WORDS={own_header_words}"));
    printer.arg("-c").arg(source("descriptors/show.c")).current_dir(&folder).run();
    toolchain.build(folder.path(), "main.f90".as_ref()).args(["show.o", "-o", "main"]).run();
    let parse = |line: &str| {
        let numbers: Vec<i64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let word = |index: usize| numbers[1 + index] as u64;
        let decoded = decode(toolchain.compiler, word).expect(line);
        // flang leaves no mark in its objects, so they must also decode when taken for gfortran's.
        assert_eq!(decode(Compiler::Gfortran, word).as_ref(), Some(&decoded));

        let vector = decoded.layout.describe_vector(word, 0x7000, 9);
        let vector = decode(toolchain.compiler, |index| vector[index]).unwrap();
        let kind = |it: &Descriptor| (it.layout, it.shape.element_type, it.shape.element_bytes);
        assert_eq!((kind(&vector), vector.base), (kind(&decoded), 0x7000));
        assert!(vector.shape.elements() == Some(9) && vector.passes_as_contiguous());
        (numbers[0], decoded)
    };
    Cmd::new(folder.path().join("main")).run().stdout.lines().map(parse).collect()
}

#[test]
fn decoded_shapes_are_those_of_the_source_text() {
    check_shapes(Toolchain::all());
}

#[test]
#[ignore = "needs a current flang: scripts/test --all-libraries runs it"]
fn current_flang_gives_the_shapes_of_the_source_text() {
    check_shapes(vec![Toolchain::current_flang()]);
}

fn check_shapes(toolchains: Vec<Toolchain>) {
    let mut rng = Rng::with_seed(1);
    let ranks = (0..=MAX_RANK).flat_map(|rank| [rank; SECTIONS_PER_RANK]);
    let cases: Vec<_> = ranks.map(|rank| random(&mut rng, rank)).chain(special_cases()).collect();
    for toolchain in toolchains {
        let shown = descriptors(&toolchain, &program(&cases));
        let (unallocated, shown) = shown.as_chunks::<2>().0.split_last().unwrap();
        assert_eq!(shown.len(), cases.len());
        for (_, Descriptor { shape, .. }) in unallocated {
            assert!(!shape.allocated && shape.elements().is_none(), "{shape:?}");
        }
        for (case, pair) in cases.iter().zip(shown) {
            for ((parent, decoded), layout) in pair.iter().zip(toolchain.layouts) {
                let context = format!("{layout:?}: {} of {}", case.expression, case.setup);
                let shape = &decoded.shape;
                let dimensions: Vec<_> =
                    shape.dimensions.iter().map(|d| (d.extent, d.byte_stride)).collect();
                assert_eq!((decoded.layout, &dimensions), (layout, &case.dimensions), "{context}");
                assert_eq!(
                    (shape.element_type, shape.element_bytes as i64),
                    case.element,
                    "{context}"
                );
                assert!(
                    case.start.is_none_or(|start| decoded.base as i64 == parent + start),
                    "{context}"
                );
            }
        }
    }
}
