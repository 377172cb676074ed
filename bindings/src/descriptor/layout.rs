//! Where each compiler keeps the parts of a descriptor.

use super::{ElementType, MAX_RANK, VECTOR_WORDS};

/// The compiler that built an MPI's Fortran library, and so the programs that call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// Version 8 or later.
    Gfortran,
    Flang,
    Intel,
    Unknown,
}

impl Compiler {
    /// Tells the compiler from a shared object's `DT_NEEDED` names and `.comment` section.
    pub fn identify(needed: &[impl AsRef<str>], comment: &str) -> Self {
        let needs = |start: &str| needed.iter().any(|name| name.as_ref().starts_with(start));
        let other_runtimes = ["libnvf", "libpgf", "libflang.", "libf.so", "libnagfor", "libxlf"];
        let gfortran_8 = needed.iter().any(|name| {
            name.as_ref().starts_with("libgfortran") && name.as_ref().contains(".so.5")
        });
        // Every object names GCC, whose start files are linked in, so GCC is tried last.
        if gfortran_8 {
            Self::Gfortran
        } else if needs("libgfortran") || other_runtimes.into_iter().any(needs) {
            Self::Unknown
        } else if needs("libifcore") || comment.contains("Intel(R)") {
            Self::Intel
        } else if needs("libFortranRuntime") || needs("libflang_rt") || comment.contains("flang") {
            Self::Flang
        } else if comment.split('\0').all(|line| line.is_empty() || line.starts_with("GCC")) {
            Self::Gfortran
        } else {
            Self::Unknown
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// gfortran's own, for routines that are not `BIND(C)`.
    Gfortran,
    /// gfortran's `CFI_cdesc_t`.
    GfortranCfi,
    /// flang's `CFI_cdesc_t`, which it uses for all routines.
    Flang,
    Intel,
}

const GFORTRAN_CFI_VERSION: u32 = 1;
const FLANG_19_CFI_VERSION: u32 = 20_180_515;
/// The last byte of the header now also names an allocator.
const FLANG_20_CFI_VERSION: u32 = 20_240_719;

fn byte(word: u64, index: u32) -> u8 {
    (word >> (8 * index)) as u8
}

impl Layout {
    /// The layout in use, where `compiler` has one that is known.
    #[inline]
    pub fn of(compiler: Compiler, word: impl Fn(usize) -> u64) -> Option<Self> {
        match compiler {
            Compiler::Intel => Some(Self::Intel),
            Compiler::Unknown => None,
            Compiler::Gfortran | Compiler::Flang => {
                // Word 2 is an element's length in gfortran's own layout. In a CFI_cdesc_t its top
                // bytes hold a type that is never 0, which as a length would be a terabyte or
                // more. So the whole word tells them apart, although its low half does not.
                let third = word(2);
                match (third >> 40, third as u32) {
                    (0, _) => (compiler == Compiler::Gfortran).then_some(Self::Gfortran),
                    (_, GFORTRAN_CFI_VERSION) => Some(Self::GfortranCfi),
                    (_, FLANG_19_CFI_VERSION | FLANG_20_CFI_VERSION) => Some(Self::Flang),
                    _ => None,
                }
            }
        }
    }

    /// `None` if the header is not one that this layout allows.
    #[inline]
    pub fn rank(self, word: impl Fn(usize) -> u64) -> Option<usize> {
        let rank = match self {
            Self::Gfortran if word(3) as u32 != 0 => return None,
            Self::Gfortran => byte(word(3), 4).into(),
            Self::GfortranCfi | Self::Flang => byte(word(2), 4).into(),
            Self::Intel => word(4),
        };
        (rank <= MAX_RANK as u64).then_some(rank as usize)
    }

    /// The words that decide the shape of an allocated array, and hold no address or junk.
    #[inline]
    pub fn shape_words(self, rank: usize) -> std::ops::Range<usize> {
        match self {
            // A scalar's span may be unset.
            Self::Gfortran if rank == 0 => 2..4,
            Self::Gfortran => 2..self.first_dimension() + 3 * rank,
            _ => 1..self.first_dimension() + 3 * rank,
        }
    }

    fn first_dimension(self) -> usize {
        match self {
            Self::Gfortran => 5,
            Self::GfortranCfi | Self::Flang => 3,
            Self::Intel => 6,
        }
    }

    pub(super) fn element(self, word: impl Fn(usize) -> u64) -> (u64, ElementType) {
        use ElementType::*;
        let listed = |code: u8, types: [ElementType; 6]| {
            types.get(usize::from(code).wrapping_sub(1)).copied().unwrap_or(Unknown)
        };
        match self {
            Self::Gfortran => {
                let types = [Integer, Logical, Real, Complex, Derived, Character];
                (word(2), listed(byte(word(3), 5), types))
            }
            Self::GfortranCfi => {
                let types = [Integer, Logical, Real, Complex, Character, Derived];
                (word(1), listed(byte(word(2), 6), types))
            }
            Self::Flang => {
                let element_type = match byte(word(2), 5) {
                    // flang writes LOGICAL of 2, 4 and 8 bytes as int_least16_t and its kin.
                    13..=15 | 39 => Logical,
                    1..=24 | 45..=49 => Integer,
                    25..=31 => Real,
                    32..=38 => Complex,
                    40 | 43 | 44 => Character,
                    41 | 42 => Derived,
                    _ => Unknown,
                };
                (word(1), element_type)
            }
            Self::Intel => (word(1), Unknown),
        }
    }

    pub(super) fn dimension(self, word: impl Fn(usize) -> u64, index: usize) -> Option<Stated> {
        let [first, second, third] =
            [0, 1, 2].map(|part| word(self.first_dimension() + 3 * index + part) as i64);
        let (lower_bound, extent, byte_stride, is_open) = match self {
            Self::Gfortran => {
                let span = if word(4) == 0 { word(2) } else { word(4) };
                let extent = third.checked_sub(second)?.checked_add(1)?;
                (second, extent, first.checked_mul(span.try_into().ok()?)?, third == -1)
            }
            Self::GfortranCfi | Self::Flang => (first, second, third, second == -1),
            Self::Intel => (third, first, second, first == -1),
        };
        Some(Stated { lower_bound, extent, byte_stride, is_open })
    }

    /// Whether each stride is the previous stride times the previous extent, even where an extent
    /// of 0 or 1 makes the stride irrelevant. Only for an allocated array.
    #[inline]
    pub fn has_whole_array_strides(self, word: impl Fn(usize) -> u64, rank: usize) -> bool {
        let follow = |expected: i64, index| {
            let Stated { extent, byte_stride, .. } = self.dimension(&word, index)?;
            (byte_stride == expected).then(|| expected.wrapping_mul(extent))
        };
        (0..rank).try_fold(self.element(&word).0 as i64, follow).is_some()
    }

    /// A descriptor in this layout for `elements` adjacent elements at `base`, of the same type as
    /// those that `word` describes.
    pub fn describe_vector(
        self,
        word: impl Fn(usize) -> u64,
        base: u64,
        elements: u64,
    ) -> [u64; VECTOR_WORDS] {
        const INTEL_CONTIGUOUS: u64 = 4;
        let with_byte = |word: u64, index: u32, value: u64| {
            word & !(0xff << (8 * index)) | value << (8 * index)
        };
        let (bytes, _) = self.element(&word);
        let cfi = |header| [base, bytes, with_byte(header, 4, 1), 0, elements, bytes, 0, 0, 0];
        match self {
            Self::Gfortran => {
                let offset = -1i64 as u64;
                [base, offset, bytes, with_byte(word(3), 4, 1), bytes, 1, 1, elements, 0]
            }
            Self::GfortranCfi => cfi(word(2)),
            // The last byte announces an addendum or an allocator, and the copy has neither.
            Self::Flang => cfi(with_byte(word(2), 7, 0)),
            Self::Intel => {
                let (offset, flags) = (bytes.wrapping_neg(), word(3) | INTEL_CONTIGUOUS);
                [base, bytes, offset, flags, 1, word(5), elements, bytes, 1]
            }
        }
    }
}

/// One dimension in the descriptor's own terms.
pub(super) struct Stated {
    pub lower_bound: i64,
    pub extent: i64,
    pub byte_stride: i64,
    /// Whether it is marked as the last dimension of an assumed-size array.
    pub is_open: bool,
}
