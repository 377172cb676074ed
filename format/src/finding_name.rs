//! The catalogue of findings. Scripts depend on these names.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

macro_rules! catalogue {
    ($($variant:ident $name:literal $severity:ident $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        pub enum Name {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Unless flags or the evidence change it.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

catalogue! {
    SectionMistransfer "section-mistransfer" Error
        "the library moves the wrong elements of an array section",
    SectionUnsupported "section-unsupported" Error
        "the library refuses an array section, or crashes on it",
    CountExceedsBuffer "count-exceeds-buffer" Error
        "the count and datatype reach past the end of the array",
    TemporaryInNonblocking "temporary-in-nonblocking" Error
        "a compiler temporary is given to a call that outlives it",
    OverlappingReceives "overlapping-receives" Error
        "two open receives share memory",
    BufferInUse "buffer-in-use" Error
        "a call uses bytes that an open operation owns, or its two buffers overlap",
    SendBufferChanged "send-buffer-changed" Error
        "the data of an open send changed",
    SignatureMismatch "signature-mismatch" Error
        "a send and its receive disagree on the types",
    MessageTruncated "message-truncated" Error
        "a message is longer than its receive",
    CollectiveMismatch "collective-mismatch" Error
        "the members of a collective disagree on the routine, root, operator or data",
    InvalidArgument "invalid-argument" Error
        "a call is given something that the standard forbids",
    RmaEpoch "rma-epoch" Error
        "a one-sided call lies outside an epoch, or an epoch is opened twice or left open",
    RmaConflict "rma-conflict" Error
        "one-sided accesses to the same bytes conflict, or leave the window",
    ThreadLevel "thread-level" Error
        "threads call MPI beyond the level provided",
    Deadlock "deadlock" Error
        "ranks wait for each other, and none can go on",
    Unfinished "unfinished" Error
        "a rank aborted, crashed or was killed",
    MissingFinalize "missing-finalize" Error
        "a rank exited without MPI_Finalize",
    TypeMismatch "type-mismatch" Warning
        "the datatype disagrees with the array's elements",
    RequestLeak "request-leak" Warning
        "a request is never completed or freed",
    PotentialDeadlock "potential-deadlock" Warning
        "the run ended only by luck of buffering or timing, and may hang at another size",
    UnreceivedMessage "unreceived-message" Warning
        "a message is never received",
    HandleLeak "handle-leak" Warning
        "handles are made and never freed",
    CallFailed "call-failed" Warning
        "a call returned an error",
    UninitializedSend "uninitialized-send" Warning
        "data that was never set is sent",
    SectionPortability "section-portability" Remark
        "an array section works here and fails on another library",
    MessageRace "message-race" Remark
        "a wildcard receive could have taken another message",
    Strided "strided" Remark
        "a buffer has gaps, so its elements are gathered one by one",
    SmallMessages "small-messages" Remark
        "many messages are so small that latency sets their cost",
    Polling "polling" Remark
        "many polls find nothing",
    TypeChurn "type-churn" Remark
        "datatypes are made and freed over and over",
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    given: String,
    nearest: Option<Name>,
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "no finding is called `{}`; ", self.given)?;
        match self.nearest {
            Some(name) => write!(f, "did you mean `{name}`?"),
            None => write!(f, "`mpilens explain` lists them"),
        }
    }
}

impl FromStr for Name {
    type Err = UnknownName;

    fn from_str(given: &str) -> Result<Self, UnknownName> {
        let exact = Self::ALL.iter().copied().find(|name| name.as_str() == given);
        exact.ok_or_else(|| UnknownName { given: given.to_owned(), nearest: nearest(given) })
    }
}

fn nearest(given: &str) -> Option<Name> {
    const ALIKE: f64 = 0.55;
    let given = given.to_lowercase();
    let likeness = |name: &Name| {
        let is_part = given.len() >= 4 && name.as_str().contains(&given);
        strsim::normalized_damerau_levenshtein(&given, name.as_str()) + f64::from(is_part)
    };
    let best = Name::ALL.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().filter(|name| likeness(name) >= ALIKE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_name_gets_the_nearest_and_nonsense_gets_none() {
        for (given, meant) in [
            ("request-leek", Some(Name::RequestLeak)),
            ("uninitialised_send", Some(Name::UninitializedSend)),
            ("Overlap", Some(Name::OverlappingReceives)),
            ("unused-variable", None),
            ("", None),
        ] {
            assert_eq!(given.parse::<Name>().unwrap_err().nearest, meant, "{given}");
        }
    }
}
