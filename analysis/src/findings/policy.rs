//! Which findings are shown, and how severe they are: the `-W` and `-R` flags, as in Clang.

use super::{Finding, Name, Severity, Unchecked, UnknownName};
use rustc_hash::FxHashMap;

/// By default, errors and warnings are shown and remarks are not. A later flag wins.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// By name, and by whether the finding is a remark.
    shown: FxHashMap<(Name, bool), bool>,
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
            self.shown.extend(is_on.then_some(((name, name.severity() == Severity::Remark), true)));
        } else {
            self.show(flag, is_on, false)?;
        }
        Ok(())
    }

    /// Takes what follows `-R`.
    pub fn remark_flag(&mut self, flag: &str) -> Result<(), UnknownName> {
        let (is_on, flag) = polarity(flag);
        self.show(flag, is_on, true)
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

    fn show(&mut self, flag: &str, is_on: bool, of_remarks: bool) -> Result<(), UnknownName> {
        if matches!(flag, "all" | "extra" | "everything") {
            self.shown.extend(Name::ALL.iter().map(|&name| ((name, of_remarks), is_on)));
        } else {
            // `-W` and `-R` are interchangeable, unless the name is both a warning and a remark.
            let name: Name = flag.parse()?;
            let is_remark =
                name.severity() == Severity::Remark || name == Name::HandleLeak && of_remarks;
            self.shown.insert((name, is_remark), is_on);
        }
        Ok(())
    }

    fn severity(&self, name: Name, own: Severity) -> Option<Severity> {
        let is_remark = own == Severity::Remark;
        let is_shown = self.shown.get(&(name, is_remark)).copied().unwrap_or(!is_remark);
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
    fn the_warnings_and_the_remarks_of_one_name_have_their_own_flags() {
        let shown = |policy: &Policy| {
            [Severity::Warning, Severity::Remark]
                .map(|it| policy.severity(Name::HandleLeak, it).is_some())
        };
        let mut policy = Policy::default();
        policy.warning_flag("all").unwrap();
        assert_eq!(shown(&policy), [true, false]);
        policy.remark_flag("everything").unwrap();
        assert_eq!(shown(&policy), [true, true]);
        policy.warning_flag("no-handle-leak").unwrap();
        assert_eq!(shown(&policy), [false, true]);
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
