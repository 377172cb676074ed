//! Takes apart the text of a Fortran actual argument. What its names stand for is not known here.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actual {
    /// Such as `grid(level)%u(1, :)`. A function reference looks the same.
    Designator(Vec<Part>),
    /// An operation, a value in parentheses, or an array constructor.
    Expression,
}

/// A name with what its parentheses hold, in lower case and without blanks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub subscripts: Option<Vec<Subscript>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subscript {
    /// One index, or an array of them.
    Index(String),
    /// A bound or stride that is left out is empty.
    Triplet { first: String, last: String, stride: String },
}

impl Actual {
    /// `None` for constants, strings, and extensions such as `%VAL(address)`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase().replace(' ', "");
        if text.contains(['"', '\'']) || text.starts_with('%') {
            return None;
        }
        let is_operator =
            |(_, value, depth): (usize, char, i32)| depth == 0 && "+-*/".contains(value);
        if text.starts_with(['(', '[']) || depths(&text).any(is_operator) {
            return Some(Self::Expression);
        }
        split(&text, '%').into_iter().map(Part::parse).collect::<Option<_>>().map(Self::Designator)
    }
}

impl Part {
    fn parse(text: &str) -> Option<Self> {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        let subscripts = match rest {
            "" => None,
            _ => {
                // Nothing may follow, as a substring or a coindex would.
                let (close, ..) = depths(rest).skip(1).find(|&(.., depth)| depth == 0)?;
                let list = rest.strip_prefix('(')?.strip_suffix(')');
                let list = list.filter(|_| close + 1 == rest.len())?;
                Some(split(list, ',').into_iter().map(Subscript::parse).collect())
            }
        };
        Some(Self { name: name.to_owned(), subscripts })
    }
}

impl Subscript {
    /// `:`
    pub const ALL: Self =
        Self::Triplet { first: String::new(), last: String::new(), stride: String::new() };

    fn parse(text: &str) -> Self {
        let parts = split(text, ':');
        let part = |at: usize| parts.get(at).copied().unwrap_or_default().to_owned();
        match parts.len() {
            1 => Self::Index(part(0)),
            _ => Self::Triplet { first: part(0), last: part(1), stride: part(2) },
        }
    }

    pub fn is_triplet(&self) -> bool {
        matches!(self, Self::Triplet { .. })
    }
}

/// Each character with its bracket depth. A bracket itself has the outer depth.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    text.char_indices().scan(0, |depth, (at, value)| {
        *depth -= i32::from(matches!(value, ')' | ']'));
        let own = *depth;
        *depth += i32::from(matches!(value, '(' | '['));
        Some((at, value, own))
    })
}

/// Splits at each `separator` that is outside brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = depths(text).filter(|&(_, value, depth)| value == separator && depth == 0);
    let mut start = 0;
    let ends = cuts.map(|(at, ..)| at).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn designators_are_taken_apart() {
        let Some(Actual::Designator(parts)) = Actual::parse("Grid(f(1, 2)) % u(i - 1, ::2, :)")
        else {
            panic!("not a designator")
        };
        let every_other =
            Subscript::Triplet { first: String::new(), last: String::new(), stride: "2".into() };
        assert_eq!([&parts[0].name, &parts[1].name], ["grid", "u"]);
        assert_eq!(parts[0].subscripts, Some(vec![Subscript::Index("f(1,2)".into())]));
        let expected = vec![Subscript::Index("i-1".into()), every_other, Subscript::ALL];
        assert_eq!(parts[1].subscripts, Some(expected));
    }

    #[test]
    fn expressions_are_told_from_the_rest() {
        for text in ["2*v", "-v", "(v)", "a(1) + b%c", "[i, j]", "(/i, j/)"] {
            assert_eq!(Actual::parse(text), Some(Actual::Expression), "{text}");
        }
        for text in ["%VAL(p + 8)", "'a' // b", "1", "words(i)(2:5)", "a[2]", "a(", "a)", ""] {
            assert_eq!(Actual::parse(text), None, "{text}");
        }
    }
}
