//! Shows where the ranks of a job are. The wording of each wait reflects how certain it is.

mod json;
mod text;

pub use json::json;
pub use text::text;

use mpilens_analysis::status::Life;

fn life_name(life: Life) -> &'static str {
    match life {
        Life::Running => "running",
        Life::Stopped => "stopped",
        Life::Silent => "silent",
        Life::Dead => "dead",
        Life::Unknown => "unknown",
        Life::Finished => "finished",
    }
}
