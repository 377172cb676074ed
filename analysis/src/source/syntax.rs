//! Takes apart Fortran statements and expressions that are given as lower-case text.

/// Each character with the depth of brackets around it. A bracket lies outside itself.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    text.char_indices().scan(0, |depth, (at, value)| {
        *depth -= i32::from(matches!(value, ')' | ']'));
        let own = *depth;
        *depth += i32::from(matches!(value, '(' | '['));
        Some((at, value, own))
    })
}

/// Splits at each `separator` that is outside brackets, and trims the parts.
pub fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = depths(text).filter(|&(_, value, depth)| value == separator && depth == 0);
    let mut start = 0;
    let ends = cuts.map(|(at, ..)| at).chain([text.len()]);
    ends.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim()).collect()
}

/// The text with its brackets emptied: `real() function f()`.
pub fn outline(text: &str) -> String {
    depths(text).filter(|&(.., depth)| depth == 0).map(|(_, value, _)| value).collect()
}

pub fn is_in_name(value: char) -> bool {
    value.is_ascii_alphanumeric() || value == '_'
}

/// A name with what its parentheses hold, as in `u(0:n, m)`.
#[derive(Debug)]
pub struct Reference<'a> {
    pub name: &'a str,
    pub list: Option<Vec<&'a str>>,
    /// What follows.
    pub rest: &'a str,
}

impl<'a> Reference<'a> {
    /// The reference with which `text` starts.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text =
            Some(text.trim()).filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()))?;
        let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
        let rest = rest.trim_start();
        if !rest.starts_with('(') {
            return Some(Self { name, list: None, rest });
        }
        let (close, ..) = depths(rest).find(|&(_, value, depth)| value == ')' && depth == 0)?;
        let list = Some(split(&rest[1..close], ','));
        Some(Self { name, list, rest: rest[close + 1..].trim_start() })
    }
}
