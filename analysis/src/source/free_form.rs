//! Splits free-form Fortran into statements.

use super::statement::{Builder, Statement, Syntax, lines};

pub fn statements(text: &str) -> Vec<Statement> {
    let mut builder = Builder::new(Syntax::FreeForm);
    let mut in_directive = false;
    for (start, line) in lines(text) {
        let end = start + line.len();
        let code = line.trim_start();
        if in_directive || code.starts_with('#') {
            if !in_directive {
                builder.directive(start, &code[1..]);
            }
            in_directive = line.ends_with('\\');
            continue;
        }
        // OpenMP compiles what follows `!$`.
        let code = code.strip_prefix("!$ ").map_or(code, str::trim_start);
        if code.is_empty() || code.starts_with('!') {
            continue;
        }
        let code = code.strip_prefix('&').unwrap_or_else(|| {
            builder.push(start, ' ');
            code
        });
        if !builder.push_fortran(end - code.len(), code) {
            builder.end(end);
        }
    }
    builder.finish(text.len())
}
