//! Puts the findings about array sections into words.

use super::{Description, Evidence};

pub(super) fn describe(evidence: &Evidence) -> Description {
    Description::new(evidence.name.summary())
}
