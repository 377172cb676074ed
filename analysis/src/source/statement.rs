//! Statements without their comments and continuation marks, whatever the language.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    C,
    FreeForm,
    /// Blanks mean nothing, even inside a name.
    FixedForm,
}

/// One byte of a statement. All syntax is ASCII, so the encoding does not matter.
#[derive(Clone, Copy, Debug)]
pub struct Letter {
    pub value: u8,
    /// Where it stands in the file.
    pub offset: usize,
    pub is_quoted: bool,
}

impl Letter {
    /// The byte, unless it is part of a string.
    pub fn code(&self) -> Option<u8> {
        (!self.is_quoted).then_some(self.value)
    }

    pub fn is_blank(&self) -> bool {
        self.code() == Some(b' ')
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> i32 {
        match self.code() {
            Some(b'(' | b'[' | b'{') => 1,
            Some(b')' | b']' | b'}') => -1,
            _ => 0,
        }
    }
}

#[derive(Debug)]
pub struct Statement {
    pub syntax: Syntax,
    /// Never empty. A run of white space is one blank.
    pub letters: Vec<Letter>,
    /// From the first letter to whatever ends the statement, inclusive.
    pub span: Range<usize>,
    /// The offset from which it depends on a preprocessor condition.
    pub conditional_from: Option<usize>,
}

/// Collects letters into statements.
pub struct Builder {
    syntax: Syntax,
    done: Vec<Statement>,
    letters: Vec<Letter>,
    conditional_from: Option<usize>,
    /// The mark that opened the string we are in.
    pub quote: Option<u8>,
}

impl Builder {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, done: Vec::new(), letters: Vec::new(), conditional_from: None, quote: None }
    }

    pub fn push(&mut self, offset: usize, value: u8) {
        let is_quoted = self.quote.is_some() || matches!(value, b'"' | b'\'');
        self.quote = match self.quote {
            None => is_quoted.then_some(value),
            open => open.filter(|&open| open != value),
        };
        if is_quoted || !value.is_ascii_whitespace() {
            self.letters.push(Letter { value, offset, is_quoted });
        } else if self.letters.last().is_some_and(|last| !last.is_blank()) {
            self.letters.push(Letter { value: b' ', offset, is_quoted });
        }
    }

    /// Adds a byte that cannot open or close a string.
    pub fn push_escaped(&mut self, offset: usize, value: u8) {
        self.letters.push(Letter { value, offset, is_quoted: true });
    }

    /// Adds a line of Fortran up to its comment, and says whether an `&` continues it.
    pub fn push_fortran(&mut self, start: usize, code: &[u8]) -> bool {
        for (at, &value) in code.iter().enumerate() {
            let in_string = self.quote.is_some();
            match value {
                b'!' if !in_string => break,
                b';' if !in_string => self.end(start + at),
                b'&' if !in_string || code[at + 1..].trim_ascii().is_empty() => return true,
                _ => self.push(start + at, value),
            }
        }
        false
    }

    /// Notes a preprocessor line, given without its `#`.
    pub fn directive(&mut self, offset: usize, directive: &[u8]) {
        let starts = |words: &[&str]| {
            words.iter().any(|it| directive.trim_ascii_start().starts_with(it.as_bytes()))
        };
        if self.letters.is_empty() || self.conditional_from.is_some() {
            return;
        }
        if starts(&["if", "include"]) {
            self.conditional_from = Some(offset);
        } else if starts(&["el", "endif"]) {
            self.conditional_from = Some(0);
        }
    }

    pub fn end(&mut self, offset: usize) {
        self.quote = None;
        let letters = std::mem::take(&mut self.letters);
        let conditional_from = self.conditional_from.take();
        if let Some(first) = letters.first() {
            let span = first.offset..offset + 1;
            self.done.push(Statement { syntax: self.syntax, letters, span, conditional_from });
        }
    }

    pub fn finish(mut self, offset: usize) -> Vec<Statement> {
        self.end(offset);
        self.done
    }
}

/// Each line without its ending, after the offset at which it starts.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.split_inclusive(|&byte| byte == b'\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, without_ending(line)))
    })
}

pub fn without_ending(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)]
}

/// For display. A byte that is not UTF-8 becomes U+FFFD.
pub fn text(letters: &[Letter]) -> String {
    String::from_utf8_lossy(&Vec::from_iter(letters.iter().map(|it| it.value))).into_owned()
}
