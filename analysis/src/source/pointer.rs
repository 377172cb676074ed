//! Takes apart the text of a buffer argument in C or C++. What its names stand for is not known here.

/// A variable, and the steps that lead from it to the buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub name: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `a[i]` or `*a`, and the first half of `a->b`.
    Element,
    Member(String),
    /// `&a`
    Address,
}

const MAX_NESTING: u32 = 16;

impl Pointer {
    /// `None` for anything else, such as a condition, a call of a function or macro, or a cast. A
    /// cast to `void *` is accepted, since the compiler would do it implicitly.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser { rest: text };
        let pointer = match parser.takes_void_cast() {
            true => parser.unary(MAX_NESTING),
            false => parser.sum(MAX_NESTING),
        };
        pointer.filter(|_| parser.rest.trim().is_empty())
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// What is added to a pointer does not change its type.
    fn sum(&mut self, depth: u32) -> Option<Pointer> {
        let pointer = self.unary(depth)?;
        if self.takes("+") || self.takes("-") {
            self.skip_to_closing_bracket().filter(|skipped| !skipped.contains(['?', ',', '=']))?;
        }
        Some(pointer)
    }

    fn unary(&mut self, depth: u32) -> Option<Pointer> {
        let depth = depth.checked_sub(1)?;
        let step = match () {
            () if self.takes("&") => Step::Address,
            () if self.takes("*") => Step::Element,
            () => return self.postfix(depth),
        };
        let mut pointer = self.unary(depth)?;
        pointer.steps.push(step);
        Some(pointer)
    }

    fn postfix(&mut self, depth: u32) -> Option<Pointer> {
        let mut pointer = match self.takes("(") {
            true => self.sum(depth).filter(|_| self.takes(")"))?,
            false => Pointer { name: self.name()?, steps: Vec::new() },
        };
        loop {
            if self.takes("[") {
                self.skip_to_closing_bracket().filter(|_| self.takes("]"))?;
                pointer.steps.push(Step::Element);
            } else if self.takes(".data()") {
                pointer.steps.extend([Step::Element, Step::Address]);
            } else if self.takes("->") {
                pointer.steps.extend([Step::Element, Step::Member(self.name()?)]);
            } else if self.takes(".") {
                pointer.steps.push(Step::Member(self.name()?));
            } else {
                return Some(pointer);
            }
        }
    }

    fn takes_void_cast(&mut self) -> bool {
        let cast = self
            .rest
            .split_once(')')
            .filter(|(cast, _)| ["(void*", "(constvoid*"].contains(&&*cast.replace(' ', "")));
        cast.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn takes(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn name(&mut self) -> Option<String> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        self.rest = &text[end..];
        text.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| text[..end].to_owned())
    }

    /// Stops before the bracket, or at the end. Gives what stood outside inner brackets.
    fn skip_to_closing_bracket(&mut self) -> Option<String> {
        let (mut depth, mut skipped, mut end) = (0, String::new(), self.rest.len());
        for (at, letter) in self.rest.char_indices() {
            match letter {
                '"' | '\'' => return None,
                '(' | '[' => depth += 1,
                ')' | ']' if depth == 0 => {
                    end = at;
                    break;
                }
                ')' | ']' => depth -= 1,
                _ if depth == 0 => skipped.push(letter),
                _ => {}
            }
        }
        self.rest = &self.rest[end..];
        Some(skipped)
    }
}

#[cfg(test)]
mod tests {
    use super::{Step::*, *};

    #[test]
    fn pointers_are_taken_apart() {
        let member = |name: &str| Member(name.into());
        for (text, steps) in [
            ("a", vec![]),
            ("a + f(i, j) * n - 1", vec![]),
            ("&a[at(i, j)][c ? 0 : 1]", vec![Element, Element, Address]),
            ("&(a->b.c)", vec![Element, member("b"), member("c"), Address]),
            ("(*a)[0]", vec![Element, Element]),
            ("*(a + 1)", vec![Element]),
            ("a.data() + 1", vec![Element, Address]),
            ("(const void*) &a", vec![Address]),
            ("a.data", vec![member("data")]),
        ] {
            assert_eq!(Pointer::parse(text), Some(Pointer { name: "a".into(), steps }), "{text}");
        }
    }

    #[test]
    fn what_may_change_the_type_is_unknown() {
        for text in [
            "(void *)a + 4",
            "(void *)(int *)a",
            "(void **)a",
            "(T)a",
            "(T)&a",
            "(T)(a)",
            "static_cast<T *>(a)",
            "f(a)",
            "&A(i, j)",
            "c ? a : b",
            "c + 1 ? a : b",
            "p = a",
            "n::a",
            "\"a\"",
            "0",
            "a[",
            "a)",
            "",
        ] {
            assert_eq!(Pointer::parse(text), None, "{text}");
        }
    }
}
