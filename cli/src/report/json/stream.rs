//! Writes a JSON object piece by piece, with a line for each field and each entry of a list.
//!
//! No list is held in memory, and `grep` finds whole entries.

use serde::Serialize;
use std::io::Write;

pub struct Object<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

pub fn write_object(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut Object) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    write!(out, "{{")?;
    fill(&mut Object { out, is_empty: true })?;
    Ok(writeln!(out, "\n}}")?)
}

impl Object<'_> {
    pub fn field(&mut self, name: &'static str, value: impl Serialize) -> anyhow::Result<()> {
        self.name(name)?;
        Ok(serde_json::to_writer(&mut self.out, &value)?)
    }

    pub fn list(
        &mut self,
        name: &'static str,
        entries: impl IntoIterator<Item = impl Serialize>,
    ) -> anyhow::Result<()> {
        self.name(name)?;
        write!(self.out, "[")?;
        let mut line = Vec::new();
        for entry in entries {
            let separator: &[u8] = if line.is_empty() { b"\n    " } else { b",\n    " };
            line.clear();
            line.extend(separator);
            serde_json::to_writer(&mut line, &entry)?;
            self.out.write_all(&line)?;
        }
        Ok(write!(self.out, "{}]", if line.is_empty() { "" } else { "\n  " })?)
    }

    fn name(&mut self, name: &'static str) -> std::io::Result<()> {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        write!(self.out, "{comma}\n  \"{name}\": ")
    }
}
