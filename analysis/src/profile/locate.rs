//! Gives each site its source lines, and each buffer its expression.

use super::{Address, Frame, Options, Profile};
use crate::Progress;

pub fn fill_in(profile: &mut Profile, _: &Options, _: Progress) {
    for site in &mut profile.sites {
        let frame = |&(module, address): &Address| Frame { module, address, ..Frame::default() };
        site.stack = site.addresses.iter().map(frame).collect();
    }
}
