//! Questions to the JSON report.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use serde_json::Value;

/// `mpilens report --format json`. It derefs to the JSON, so `report["ranks"][0]` works.
#[derive(Debug)]
pub struct Report(pub Value);

impl Report {
    #[track_caller]
    pub fn of(folder: &Path) -> Report {
        Report(crate::mpilens(["report", "--format", "json"]).arg(folder).run().json())
    }

    pub fn sites(&self) -> Sites<'_> {
        Sites(self.list("sites").collect())
    }

    /// The sites of one routine, by its C name.
    pub fn function(&self, name: &str) -> Sites<'_> {
        self.sites().with("function", name)
    }

    /// The findings that are errors or warnings.
    pub fn alarms(&self) -> Vec<&Value> {
        self.list("findings").filter(|finding| finding["severity"] != "remark").collect()
    }

    /// The warnings, except those on placement, which tests running in parallel cause.
    pub fn warnings(&self) -> Vec<&Value> {
        self.list("warnings").filter(|warning| warning["kind"] != "placement").collect()
    }

    fn list(&self, field: &str) -> impl Iterator<Item = &Value> {
        self[field].as_array().unwrap_or_else(|| panic!("the report has no {field}")).iter()
    }
}

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

/// Some of a report's sites.
#[derive(Clone, Debug)]
pub struct Sites<'a>(pub Vec<&'a Value>);

impl<'a> Sites<'a> {
    /// Those whose `field` has this value.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Sites<'a> {
        let value = value.into();
        self.0.retain(|site| site[field] == value);
        self
    }

    pub fn line(self, line: u64) -> Sites<'a> {
        self.with("line", line)
    }

    #[track_caller]
    pub fn only(&self) -> &'a Value {
        assert!(self.0.len() == 1, "expected one site, found {:#?}", self.0);
        self.0[0]
    }

    pub fn calls(&self) -> u64 {
        self.sum("calls")
    }

    /// Bytes sent and bytes received.
    pub fn bytes(&self) -> (u64, u64) {
        (self.sum("bytes_sent"), self.sum("bytes_received"))
    }

    pub fn calls_by_function(&self) -> BTreeMap<&'a str, u64> {
        let mut calls = BTreeMap::new();
        for &site in &self.0 {
            let function = site["function"].as_str().expect("a site names its function");
            *calls.entry(function).or_default() += number(site, "calls");
        }
        calls
    }

    fn sum(&self, field: &str) -> u64 {
        self.0.iter().map(|site| number(site, field)).sum()
    }
}

fn number(site: &Value, field: &str) -> u64 {
    site[field].as_u64().unwrap_or_else(|| panic!("no number {field} in {site}"))
}
