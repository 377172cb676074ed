//! Which MPI library, and which release of it, a version string names.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    OpenMpi,
    Mpich,
    Intel,
    Mvapich,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Release {
    pub family: Family,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

impl Release {
    /// Parses what `MPI_Get_library_version` returns. Other derivatives give `None`.
    pub fn parse(text: &str) -> Option<Self> {
        let (family, rest) = [
            (Family::OpenMpi, "Open MPI"),
            (Family::Mpich, "MPICH Version"),
            (Family::Intel, "Intel(R) MPI Library"),
            (Family::Mvapich, "MVAPICH Version"),
        ]
        .into_iter()
        .find_map(|(family, start)| Some((family, text.trim_start().strip_prefix(start)?)))?;
        let digits = &rest[rest.find(|c: char| c.is_ascii_digit())?..];
        let end = digits.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(digits.len());
        let mut numbers = digits[..end].split('.').map(|number| number.parse().unwrap_or(0));
        Some(Self { family, version: [(); 3].map(|()| numbers.next().unwrap_or(0)) })
    }

    /// A parameter of the standard that this release's mpi_f08 `routine` does not take.
    pub fn missing_f08_parameter(self, routine: &str) -> Option<&'static str> {
        let partitioned = matches!(routine, "MPI_Psend_init" | "MPI_Precv_init");
        (self.family == Family::OpenMpi && self.version[0] == 5 && partitioned).then_some("info")
    }

    /// Whether its mpi_f08 Waitany and related routines return 0-based indices.
    pub fn counts_f08_indices_from_zero(self) -> bool {
        self.family == Family::Mpich && self.version[..2] == [4, 0]
    }

    /// Whether this mpi_f08 `routine` leaves its index and flag as they were if nothing finished.
    pub fn keeps_f08_outputs(self, routine: &str) -> bool {
        self.family == Family::OpenMpi && self.version[0] >= 6 && routine == "MPI_Testany"
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
            Self::Intel => "Intel MPI",
            Self::Mvapich => "MVAPICH",
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch] = self.version;
        write!(f, "{} {major}.{minor}.{patch}", self.family)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_strings_name_their_release() {
        let parse = |text| Release::parse(text).map(|release| release.to_string());
        assert_eq!(parse("Open MPI v6.0.0a1, package: x").unwrap(), "Open MPI 6.0.0");
        assert_eq!(parse("MPICH Version:\t4.0.2\nMPICH Release").unwrap(), "MPICH 4.0.2");
        assert_eq!(parse("Intel(R) MPI Library 2021.18 for Linux").unwrap(), "Intel MPI 2021.18.0");
        assert_eq!(parse("MVAPICH Version:        4.1\nMVAPICH").unwrap(), "MVAPICH 4.1.0");
        assert_eq!(parse("MPI VERSION : CRAY MPICH version 8.1.28"), None);
    }
}
