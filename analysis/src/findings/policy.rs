//! Which findings are shown, and how severe they are: the `-W` and `-R` flags, as in Clang.

use super::{Finding, Name, Severity, Unchecked, UnknownName};
use rustc_hash::FxHashMap;

/// By default, errors and warnings are shown and remarks are not. A later flag wins.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    shown: FxHashMap<Name, bool>,
    /// `-Werror=NAME` and `-Wno-error=NAME`, which outrank `-Werror`.
    fatal: FxHashMap<Name, bool>,
    warnings_are_errors: bool,
    hides_warnings: bool,
}

impl Policy {
    /// Takes what follows `-W`.
    pub fn warning_flag(&mut self, flag: &str) -> Result<(), UnknownName> {
        let (is_on, flag) = polarity(flag);
        if flag == "error" {
            self.warnings_are_errors = is_on;
        } else if let Some(name) = flag.strip_prefix("error=") {
            let name = name.parse()?;
            self.fatal.insert(name, is_on);
            self.shown.extend(is_on.then_some((name, true)));
        } else {
            self.show(flag, is_on, |severity| severity != Severity::Remark)?;
        }
        Ok(())
    }

    /// Takes what follows `-R`.
    pub fn remark_flag(&mut self, flag: &str) -> Result<(), UnknownName> {
        let (is_on, flag) = polarity(flag);
        self.show(flag, is_on, |severity| severity == Severity::Remark)
    }

    /// `-w`.
    pub fn hide_warnings(&mut self) {
        self.hides_warnings = true;
    }

    /// The findings that are shown, with their final severities, worst first.
    pub fn apply(&self, findings: &[Finding]) -> Vec<Finding> {
        let judged = |finding: &Finding| {
            let severity = self.severity(finding.name, finding.severity)?;
            Some(Finding { severity, ..finding.clone() })
        };
        let mut shown: Vec<_> = findings.iter().filter_map(judged).collect();
        shown.sort_by_key(|finding| finding.severity);
        shown
    }

    /// Leaves out the names that would not be shown anyway.
    pub fn narrow(&self, unchecked: &[Unchecked]) -> Vec<Unchecked> {
        let mut shown = unchecked.to_vec();
        shown.retain_mut(|it| {
            it.names.retain(|&name| self.severity(name, name.severity()).is_some());
            !it.names.is_empty()
        });
        shown
    }

    fn show(
        &mut self,
        flag: &str,
        is_on: bool,
        is_in_group: fn(Severity) -> bool,
    ) -> Result<(), UnknownName> {
        if matches!(flag, "all" | "extra" | "everything") {
            let group = Name::ALL.iter().filter(|name| is_in_group(name.severity()));
            self.shown.extend(group.map(|&name| (name, is_on)));
        } else {
            self.shown.insert(flag.parse()?, is_on);
        }
        Ok(())
    }

    fn severity(&self, name: Name, own: Severity) -> Option<Severity> {
        let is_shown = self.shown.get(&name).copied().unwrap_or(own != Severity::Remark);
        let severity = match (own, self.fatal.get(&name)) {
            (Severity::Warning, _) if self.hides_warnings => own,
            (_, Some(true)) => Severity::Error,
            (Severity::Error, Some(false)) => Severity::Warning,
            (Severity::Warning, None) if self.warnings_are_errors => Severity::Error,
            _ => own,
        };
        let is_hidden = self.hides_warnings && severity == Severity::Warning;
        (is_shown && !is_hidden).then_some(severity)
    }
}

fn polarity(flag: &str) -> (bool, &str) {
    flag.strip_prefix("no-").map_or((true, flag), |rest| (false, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The initials of what becomes of an error, a warning and a remark.
    fn outcome(flags: &str) -> String {
        let mut policy = Policy::default();
        for flag in flags.split_whitespace() {
            match flag.split_at(2) {
                ("-W", rest) => policy.warning_flag(rest).unwrap(),
                ("-R", rest) => policy.remark_flag(rest).unwrap(),
                _ => policy.hide_warnings(),
            }
        }
        [Name::OverlappingReceives, Name::RequestLeak, Name::Polling]
            .map(|name| policy.severity(name, name.severity()).map_or("-", |it| &it.as_str()[..1]))
            .concat()
    }

    #[test]
    fn flags_work_as_in_clang() {
        for (flags, expected) in [
            ("", "ew-"),
            ("-Werror -Rpolling", "eer"),
            ("-Werror -Wno-error", "ew-"),
            ("-Wno-error=request-leak -Werror", "ew-"),
            ("-Wno-request-leak -Werror", "e--"),
            ("-Wno-request-leak -Wrequest-leak", "ew-"),
            ("-Wno-request-leak -Werror=request-leak", "ee-"),
            ("-Wno-error=overlapping-receives", "ww-"),
            ("-Wno-everything -Wrequest-leak", "-w-"),
            ("-Wall -Reverything", "ewr"),
            ("-Reverything -Rno-polling", "ew-"),
            ("-Werror=polling", "ewe"),
            ("-w -Werror", "e--"),
        ] {
            assert_eq!(outcome(flags), expected, "{flags}");
        }
    }
}
