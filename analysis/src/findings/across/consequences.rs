//! Ties the way in which a job ended to a disagreement that came before.

use crate::{
    findings::{Finding, Name},
    profile::{Profile, SiteIndex},
};
use mpilens_bindings::operation::Operation;

/// Whether `finding` explains an abort in the call at `site`. Libraries detect an error in a
/// request only in the call that completes it.
pub fn explains_abort(profile: &Profile, finding: &Finding, site: SiteIndex) -> bool {
    let is_completion = matches!(profile.sites[site].operation, Operation::Complete(_));
    match finding.name {
        Name::MessageTruncated => is_completion,
        Name::CollectiveMismatch => {
            is_completion || finding.related.iter().any(|it| it.site == site)
        }
        _ => false,
    }
}

/// Members that disagree often hang in a later, correct call, so point to the mismatch.
pub fn point_to_cause(endings: &mut [Finding], others: &[Finding]) {
    for ending in endings.iter_mut().filter(|it| it.name != Name::MissingFinalize) {
        let shares_rank = |it: &&Finding| ending.ranks.iter().any(|rank| it.ranks.contains(rank));
        let mut causes = others.iter().filter(|it| it.name == Name::CollectiveMismatch);
        if let Some(cause) = causes.find(shares_rank) {
            ending.help =
                Some(format!("mend the {} first: this may only follow from it", cause.name));
        }
    }
}
