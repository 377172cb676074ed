//! Tells the user what went wrong with the recording itself.

use parking_lot::Mutex;
use std::fmt::Display;

const MAX_WARNINGS: usize = 64;
const TOO_MANY: &str = "the recording had further warnings, which are not listed";

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Writes one line to standard error, in one piece and without the program's own buffers.
pub fn warn(text: impl Display) {
    let text = text.to_string().replace(char::is_control, "?");
    let line = format!("mpilens: {text}\n");
    // SAFETY: the bytes are valid for their length.
    let write = || unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    super::keeping_errno(|| super::signals::held_back(write));
}

/// Saves a sentence for the report. Returns whether it is new.
#[cold]
pub fn save_warning(text: &str) -> bool {
    let mut saved = WARNINGS.lock();
    let is_known = |text: &str| saved.iter().any(|known| known == text);
    let text = if saved.len() < MAX_WARNINGS || is_known(text) { text } else { TOO_MANY };
    let is_new = !is_known(text);
    if is_new {
        saved.push(text.to_owned());
    }
    is_new
}

pub fn saved_warnings() -> Vec<String> {
    WARNINGS.lock().clone()
}
