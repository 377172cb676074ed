//! One level of a call stack.

use mpilens_format::{Module, ScriptFrame};
use std::path::PathBuf;

#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(default)]
pub struct Frame {
    /// Readable, such as `message_passing::mp_sum_d`.
    pub procedure: Option<String>,
    /// As the debug information names it: relative to the compiler's folder, if it lies there.
    pub file: Option<String>,
    /// Where the file was when it was compiled.
    #[serde(serialize_with = "lossy")]
    pub path: Option<PathBuf>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// Whether the compiler merged this procedure into the next frame's.
    pub inlined: bool,
    pub is_main_program: bool,
    /// How many source lines of the procedure have code. Counting stops at about 100.
    pub procedure_lines: Option<u32>,
    /// The file name of the program or library.
    pub binary: Option<String>,
    /// The return address within it.
    pub offset: u64,
    /// When the binary was written, in seconds since 1970.
    pub built: Option<u64>,
}

fn lossy<S: serde::Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&path.as_deref().map(std::path::Path::to_string_lossy), out)
}

impl Frame {
    /// A frame of which only the address is known.
    pub(super) fn at(module: Option<&Module>, offset: u64) -> Self {
        Self {
            binary: module.map(super::file_name),
            offset,
            built: module.map(|module| module.modified).filter(|&seconds| seconds != 0),
            ..Self::default()
        }
    }

    /// A script that changed after the job was `launched` no longer has these lines.
    pub(crate) fn of_script(frame: &ScriptFrame, launched: u64) -> Self {
        let is_file = !frame.file.starts_with('<');
        Self {
            procedure: Some(frame.function.clone()),
            file: Some(frame.file.clone()),
            path: is_file.then(|| frame.file.clone().into()),
            line: Some(frame.line).filter(|&line| line > 0),
            is_main_program: frame.function == "<module>",
            built: Some(launched),
            ..Self::default()
        }
    }

    /// What views lead with: the line, or else the procedure, or else the address.
    pub fn label(&self) -> String {
        self.name_in_place_of_line().map_or_else(|| self.place(), str::to_owned)
    }

    /// The same without folders, and with only the innermost class, namespace or module.
    pub fn short_label(&self) -> String {
        let Some(name) = self.name_in_place_of_line() else {
            return self.place().rsplit('/').next().unwrap_or_default().to_owned();
        };
        let is_nested =
            |text: &str| text.matches(['<', '(']).count() != text.matches(['>', ')']).count();
        let mut separators = name.rmatch_indices("::").filter(|&(at, _)| !is_nested(&name[..at]));
        separators.nth(1).map_or(name, |(at, _)| &name[at + "::".len()..]).to_owned()
    }

    fn name_in_place_of_line(&self) -> Option<&str> {
        self.procedure.as_deref().filter(|_| self.line.is_none())
    }

    /// `halo.f90:22`, or `app+0x11d4` where there is no line.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.binary) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (.., Some(binary)) => format!("{binary}+{:#x}", self.offset),
            _ => format!("{:#x}", self.offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_label_keeps_one_qualifier() {
        for (name, short) in [
            ("md::Comm::reverse", "Comm::reverse"),
            ("mesh::Grid<std::complex<double> >::swap", "Grid<std::complex<double> >::swap"),
            ("grid::sweep", "grid::sweep"),
            ("operator/", "operator/"),
        ] {
            let frame = Frame { procedure: Some(name.into()), ..Frame::default() };
            assert_eq!((&*frame.label(), &*frame.short_label()), (name, short));
        }
    }
}
