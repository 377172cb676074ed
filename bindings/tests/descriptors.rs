//! The descriptor decoders where no compiler is at hand: Intel's layout, and arbitrary words.

use mpilens_bindings::descriptor::{Compiler, ElementType, Layout, MAX_RANK, MAX_WORDS, decode};
use proptest::{prelude::*, test_runner::RngSeed};

const BASE: i64 = 0x7000;

/// By Intel's "Handle Fortran Array Descriptors": base, element size, offset, flags, rank and a
/// reserved word, then each dimension's extent, byte stride and lower bound.
fn intel(base: i64, element_bytes: i64, dimensions: &[[i64; 3]]) -> Vec<u64> {
    let offset = -dimensions.iter().map(|[_, stride, lower]| stride * lower).sum::<i64>();
    let header = [base, element_bytes, offset, (base != 0).into(), dimensions.len() as i64, 0];
    header.iter().chain(dimensions.as_flattened()).map(|&word| word as u64).collect()
}

fn intel_dimensions(words: &[u64]) -> Vec<(Option<u64>, i64, i64)> {
    let shape = decode(Compiler::Intel, |index| words[index]).unwrap().shape;
    shape.dimensions.iter().map(|d| (d.extent, d.byte_stride, d.lower_bound)).collect()
}

#[test]
fn intels_layout_gives_extents_strides_and_bounds() {
    // p => a(9:1:-2, 1:9:3), where a is a 10 by 10 array of integers.
    let words = intel(BASE, 4, &[[5, -8, 1], [3, 120, 1]]);
    assert_eq!(intel_dimensions(&words), [(Some(5), -8, 1), (Some(3), 120, 1)]);
    let decoded = decode(Compiler::Intel, |index| words[index]).unwrap();
    assert_eq!((decoded.layout, decoded.base), (Layout::Intel, BASE as u64));
    assert_eq!(
        (decoded.shape.element_bytes, decoded.shape.element_type),
        (4, ElementType::Unknown)
    );

    assert_eq!(intel_dimensions(&intel(BASE, 8, &[])), []);
    assert_eq!(intel_dimensions(&intel(BASE, 8, &[[0, 8, 1]])), [(Some(0), 8, 1)]);
    let assumed_size = intel(BASE, 8, &[[4, 8, -2], [-1, 32, 1]]);
    assert_eq!(intel_dimensions(&assumed_size), [(Some(4), 8, -2), (None, 32, 1)]);
    assert_eq!(intel_dimensions(&intel(0, 8, &[[77, 77, 77]])), []);
    assert_eq!(intel_dimensions(&intel(BASE, 8, &[[2, 16, 0]; MAX_RANK])).len(), MAX_RANK);
}

#[test]
fn an_unknown_layout_is_not_guessed() {
    let too_deep = intel(BASE, 8, &[[2, 16, 0]; MAX_RANK + 1]);
    assert_eq!(decode(Compiler::Intel, |index| too_deep[index]), None);
    assert_eq!(decode(Compiler::Unknown, |_| 1), None);
    let future_cfi = [BASE as u64, 4, 0x0009_0000_0000_0000 | 20_300_101];
    assert_eq!(decode(Compiler::Flang, |index| future_cfi[index]), None);
}

/// Words that get past the header's checks often enough, among arbitrary ones.
fn word() -> impl Strategy<Value = u64> {
    let header = (prop::sample::select(vec![0, 1, 20_180_515]), 0..18u64, 0..1u64 << 24);
    prop_oneof![
        any::<u64>(),
        (-3..20i64).prop_map(|small| small as u64),
        prop::sample::select(vec![i64::MAX as u64, i64::MIN as u64]),
        header.prop_map(|(version, rank, kind)| version | rank << 32 | kind << 40),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
    })]

    #[test]
    fn any_words_decode_without_a_panic_or_a_read_past_the_rank(
        words in prop::collection::vec(word(), MAX_WORDS),
    ) {
        for compiler in [Compiler::Gfortran, Compiler::Flang, Compiler::Intel] {
            let Some(decoded) = decode(compiler, |index| words[index]) else { continue };
            let rank = decoded.layout.rank(|index| words[index]).unwrap();
            let own = &words[..decoded.layout.shape_words(rank).end];
            prop_assert_eq!(decode(compiler, |index| own[index]), Some(decoded.clone()));
            prop_assert!(decoded.shape.is_contiguous() || decoded.shape.bytes() != Some(0));
        }
    }
}
