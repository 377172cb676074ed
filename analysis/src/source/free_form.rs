//! Splits free-form Fortran into statements.

use super::statement::{Builder, Statement, Syntax, lines};

pub fn statements(text: &[u8]) -> Vec<Statement> {
    let mut builder = Builder::new(Syntax::FreeForm);
    let mut in_directive = false;
    for (start, line) in lines(text) {
        let end = start + line.len();
        let code = line.trim_ascii_start();
        if in_directive || code.starts_with(b"#") {
            if !in_directive {
                builder.directive(start, &code[1..]);
            }
            in_directive = line.ends_with(b"\\");
            continue;
        }
        // OpenMP compiles what follows `!$`.
        let code = code.strip_prefix(b"!$ ").map_or(code, <[u8]>::trim_ascii_start);
        if code.is_empty() || code.starts_with(b"!") {
            continue;
        }
        let code = code.strip_prefix(b"&").unwrap_or_else(|| {
            builder.push(start, b' ');
            code
        });
        if !builder.push_fortran(end - code.len(), code) {
            builder.end(end);
        }
    }
    builder.finish(text.len())
}
