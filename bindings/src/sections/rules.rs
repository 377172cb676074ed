//! How each library treats sections, as data.

use super::Form::{self, *};
use crate::abi::Abi;
use crate::descriptor::Layout;
use crate::library::{Family, Release};

/// The behaviour of one release, which also stands in for its nearest relatives.
#[derive(Debug, PartialEq, Eq)]
pub struct Rules {
    pub release: Release,
    /// Whether generated cases were run on this release, rather than its code being read.
    is_measured: bool,
    /// The buffers whose sections it turns into a derived datatype.
    pub(super) converts: &'static [Form],
    /// The buffers that it refuses unless contiguous. For all others it ignores the strides.
    pub(super) refuses: &'static [Form],
    /// Whether it also looks at the buffers that a gather or scatter ignores on this rank.
    pub(super) looks_at_ignored_buffers: bool,
    /// Whether it treats an outer dimension as contiguous from its stride alone.
    pub(super) merges_tiles: bool,
    /// Whether it goes on with a count of 1 after failing to build the datatype.
    pub(super) ignores_failure: bool,
    /// Whether it aborts unless the datatype has the size of one element.
    pub(super) asserts_item_size: bool,
    /// Whether `MPI_Isendrecv` frees the datatype of its sent section too soon.
    pub(super) isendrecv_frees_early: bool,
    /// The routines that build a datatype, set the count to 1, and then use the program's datatype.
    pub(super) drops_datatype: &'static [&'static str],
    /// The routines that build a datatype, and then use the program's datatype and count.
    pub(super) ignores_datatype: &'static [&'static str],
    pub(super) core: Core,
    /// Whether the request of a one-sided call completes at once if a datatype has gaps.
    pub completes_early: bool,
}

/// The C library under the Fortran layer, which decides what becomes of the datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Core {
    /// With ROMIO for file access.
    Mpich,
    /// With OMPIO for file access.
    OpenMpi,
}

const MPICH_4: Rules = Rules {
    release: Release { family: Family::Mpich, version: [4, 0, 2] },
    is_measured: true,
    converts: &[Single, PerPeer, ReductionResult],
    refuses: &[],
    looks_at_ignored_buffers: true,
    merges_tiles: true,
    ignores_failure: true,
    asserts_item_size: false,
    isendrecv_frees_early: true,
    drops_datatype: &[],
    ignores_datatype: &[],
    core: Core::Mpich,
    completes_early: true,
};

const MPICH_4_3: Rules = Rules {
    release: Release { family: Family::Mpich, version: [4, 3, 2] },
    ignores_failure: false,
    isendrecv_frees_early: false,
    completes_early: false,
    ..MPICH_4
};

const MPICH_5: Rules =
    Rules { release: Release { family: Family::Mpich, version: [5, 0, 2] }, ..MPICH_4_3 };

const MVAPICH_4: Rules = Rules {
    release: Release { family: Family::Mvapich, version: [4, 1, 0] },
    asserts_item_size: true,
    ..MPICH_4_3
};

const INTEL: Rules = Rules {
    release: Release { family: Family::Intel, version: [2021, 18, 0] },
    is_measured: false,
    converts: &[Single, PerPeer, ReductionResult, Partitioned, Unpacked],
    merges_tiles: false,
    ..MPICH_5
};

const OPEN_MPI_6: Rules = Rules {
    release: Release { family: Family::OpenMpi, version: [6, 0, 0] },
    is_measured: true,
    converts: &[Single, Partitioned, Unpacked],
    refuses: &[PerPeer, Varying, ReductionInput, ReductionResult, ScatteredReduction, Packed],
    looks_at_ignored_buffers: false,
    merges_tiles: true,
    ignores_failure: false,
    asserts_item_size: false,
    isendrecv_frees_early: false,
    drops_datatype: &[
        "MPI_Iallgather",
        "MPI_Iallgatherv",
        "MPI_Ineighbor_allgather",
        "MPI_Ineighbor_allgatherv",
        "MPI_Neighbor_allgather_init",
        "MPI_Precv_init",
        "MPI_Psend_init",
    ],
    ignores_datatype: &["MPI_File_write"],
    core: Core::OpenMpi,
    completes_early: false,
};

/// The measured ones first.
static KNOWN: [&Rules; 6] = [&MPICH_4, &MPICH_4_3, &MPICH_5, &MVAPICH_4, &OPEN_MPI_6, &INTEL];

/// The rules that apply to the library in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Library {
    pub rules: &'static Rules,
    /// When false, a prediction is only likely.
    pub is_measured: bool,
}

impl Library {
    /// A derivative, whose `release` is `None`, is treated as the newest library with its `abi`.
    pub fn identify(release: Option<Release>, abi: Abi, layout: Layout) -> Self {
        let rules = match release.map(|release| (release.family, release.version)) {
            // MPICH 4.1.3 and 4.2.1 began to report a failed conversion.
            Some((Family::Mpich, [0..4, ..] | [4, 0, _] | [4, 1, 0..3] | [4, 2, 0])) => &MPICH_4,
            Some((Family::Mpich, [4, ..])) => &MPICH_4_3,
            // MVAPICH 3 descends from MPICH 3.4.
            Some((Family::Mvapich, [0..4, ..])) => &MPICH_4,
            Some((Family::Mvapich, _)) => &MVAPICH_4,
            Some((Family::Intel, _)) => &INTEL,
            _ if abi == Abi::OpenMpi => &OPEN_MPI_6,
            Some((Family::OpenMpi, _)) => &OPEN_MPI_6,
            Some((Family::Mpich, _)) | None => &MPICH_5,
        };
        // Another compiler brings its own test of contiguity.
        let is_same_build = release == Some(rules.release) && layout == Layout::Gfortran;
        Self { rules, is_measured: rules.is_measured && is_same_build }
    }

    /// The other libraries whose behaviour is known, the measured ones first.
    pub fn others(self) -> impl Iterator<Item = Self> {
        let others = KNOWN.into_iter().filter(move |rules| rules.release != self.rules.release);
        others.map(|rules| Self { rules, is_measured: rules.is_measured })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_very_releases_that_were_run_count_as_measured() {
        let identify = |text, abi| {
            let library = Library::identify(Release::parse(text), abi, Layout::Gfortran);
            (library.rules, library.is_measured)
        };
        assert_eq!(identify("MPICH Version: 4.0.2", Abi::Mpich), (&MPICH_4, true));
        assert_eq!(identify("MPICH Version: 5.0.2", Abi::Mpich), (&MPICH_5, true));
        assert_eq!(identify("MPICH Version: 3.4.1", Abi::Mpich), (&MPICH_4, false));
        assert_eq!(identify("MPICH Version: 4.2.0", Abi::Mpich), (&MPICH_4, false));
        assert_eq!(identify("MPICH Version: 4.1.3", Abi::Mpich), (&MPICH_4_3, false));
        assert_eq!(identify("MPICH Version: 4.3.2", Abi::Mpich), (&MPICH_4_3, true));
        assert_eq!(identify("MPICH Version: 6.1.0", Abi::Mpich), (&MPICH_5, false));
        assert_eq!(identify("MVAPICH Version: 3.0", Abi::Mpich), (&MPICH_4, false));
        assert_eq!(identify("MVAPICH Version: 4.1", Abi::Mpich), (&MVAPICH_4, true));
        assert_eq!(identify("A vendor's MPI 2.0", Abi::Mpich), (&MPICH_5, false));
        assert_eq!(identify("Intel(R) MPI Library 2021.18", Abi::Mpich), (&INTEL, false));
        assert_eq!(identify("Open MPI v6.0.0a1", Abi::OpenMpi), (&OPEN_MPI_6, true));
        assert!(!Library::identify(Some(MPICH_4.release), Abi::Mpich, Layout::Flang).is_measured);
    }
}
