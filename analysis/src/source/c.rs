//! Splits C and C++ into statements.

use super::statement::{Builder, Statement, Syntax, lines};

pub fn statements(text: &[u8]) -> Vec<Statement> {
    let mut scanner = Scanner { builder: Builder::new(Syntax::C), in_comment: false, depth: 0 };
    let mut in_directive = false;
    for (start, line) in lines(text) {
        let spliced = line.strip_suffix(b"\\");
        let directive = line.trim_ascii_start().strip_prefix(b"#").filter(|_| !scanner.in_comment);
        if in_directive || directive.is_some() {
            scanner.builder.directive(start, directive.unwrap_or_default());
            in_directive = spliced.is_some();
            continue;
        }
        scanner.scan(start, spliced.unwrap_or(line));
        if spliced.is_none() {
            scanner.builder.quote = None;
            scanner.builder.push(start + line.len(), b' ');
        }
    }
    scanner.builder.finish(text.len())
}

struct Scanner {
    builder: Builder,
    in_comment: bool,
    /// Open parentheses. Braces inside them belong to an argument.
    depth: u32,
}

impl Scanner {
    fn scan(&mut self, start: usize, line: &[u8]) {
        let mut letters = line.iter().copied().enumerate().peekable();
        while let Some((at, value)) = letters.next() {
            let offset = start + at;
            let mut takes = |wanted| letters.next_if(|&(_, next)| next == wanted).is_some();
            if self.in_comment {
                self.in_comment = !(value == b'*' && takes(b'/'));
            } else if self.builder.quote.is_some() {
                self.builder.push(offset, value);
                if let Some((at, escaped)) = letters.next_if(|_| value == b'\\') {
                    self.builder.push_escaped(start + at, escaped);
                }
            } else if value == b'/' && takes(b'/') {
                return;
            } else if value == b'/' && takes(b'*') {
                self.in_comment = true;
                self.builder.push(offset, b' ');
            } else if value == b'\'' && line[..at].last().is_some_and(u8::is_ascii_digit) {
                // As in 1'000.
                self.builder.push_escaped(offset, value);
            } else {
                self.code(offset, value);
            }
        }
    }

    fn code(&mut self, offset: usize, value: u8) {
        match value {
            b'(' => self.depth += 1,
            b')' => self.depth = self.depth.saturating_sub(1),
            b';' => self.depth = 0,
            _ => {}
        }
        if matches!(value, b';' | b'{' | b'}') && self.depth == 0 {
            self.builder.end(offset);
        } else {
            self.builder.push(offset, value);
        }
    }
}
