//! Matches sends to receives, and collective calls across ranks.
