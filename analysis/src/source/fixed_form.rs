//! Splits fixed-form Fortran into statements.

use super::statement::{Builder, Letter, Statement, Syntax, lines};

/// Columns 7 to 72.
const STANDARD_WIDTH: usize = 66;

enum Line<'a> {
    Comment,
    Directive(&'a [u8]),
    Code {
        code: &'a [u8],
        continues: bool,
    },
    /// Something other than a label stands in the first five columns.
    Illegal,
}

fn classify(line: &[u8]) -> Line<'_> {
    let visible = line.trim_ascii_start();
    let is_in_column_six = line.starts_with(b"     ") && line.len() - visible.len() == 5;
    // OpenMP compiles what follows `!$`, `C$` and `*$`.
    let is_conditional = line.get(1..3) == Some(b"$ ");
    let is_comment = visible.is_empty()
        || b"cC*dD".contains(&line[0])
        || (visible.starts_with(b"!") && !is_in_column_six);
    if is_comment && !is_conditional {
        return Line::Comment;
    }
    if let Some(directive) = visible.strip_prefix(b"#").filter(|_| !is_in_column_six) {
        return Line::Directive(directive);
    }
    for (column, &mark) in line.iter().enumerate() {
        let code = &line[column + 1..];
        match (column, mark) {
            (_, b'\t') => {
                let continued = matches!(code, [b'1'..=b'9', ..]).then(|| &code[1..]);
                return Line::Code {
                    code: continued.unwrap_or(code),
                    continues: continued.is_some(),
                };
            }
            (5, _) => return Line::Code { code, continues: !matches!(mark, b' ' | b'0') },
            (0 | 1, _) if is_conditional => {}
            (0, b'&') => return Line::Code { code, continues: true },
            (_, b' ' | b'0'..=b'9') => {}
            _ => return Line::Illegal,
        }
    }
    Line::Comment
}

/// The first `width` bytes of a line's code, and the rest.
fn cut(code: &[u8], width: usize) -> (&[u8], &[u8]) {
    code.split_at(width.min(code.len()))
}

/// Whether the text could be fixed form: it has nothing that is valid only in free form.
pub fn is_possible(text: &[u8]) -> bool {
    let mut in_directive = false;
    lines(text).all(|(_, line)| {
        let kind = if in_directive { Line::Directive(line) } else { classify(line) };
        in_directive = matches!(kind, Line::Directive(_)) && line.ends_with(b"\\");
        match kind {
            Line::Illegal => false,
            Line::Code { code, .. } => {
                let standard = cut(code, STANDARD_WIDTH).0;
                let before_comment =
                    standard.split(|&byte| byte == b'!').next().unwrap_or_default();
                before_comment.iter().any(|byte| b"\"'".contains(byte))
                    || !before_comment.trim_ascii_end().ends_with(b"&")
            }
            Line::Comment | Line::Directive(_) => true,
        }
    })
}

/// Whether text beyond column 72 is code depends on a compiler flag. It is taken as code if
/// brackets then match better, or if it continues a list.
pub fn statements(text: &[u8]) -> Vec<Statement> {
    let unmatched = |statements: &[Statement]| {
        let depth = |it: &Statement| it.letters.iter().map(Letter::nesting).sum::<i32>();
        statements.iter().filter(|statement| depth(statement) != 0).count()
    };
    let list_runs_on = lines(text).any(|(_, line)| match classify(line) {
        Line::Code { code, .. } => {
            !code.contains(&b'!') && cut(code, STANDARD_WIDTH).1.contains(&b',')
        }
        _ => false,
    });
    let (standard, wide) = (split(text, STANDARD_WIDTH), split(text, usize::MAX));
    if unmatched(&wide) < unmatched(&standard) + usize::from(list_runs_on) {
        wide
    } else {
        standard
    }
}

fn split(text: &[u8], width: usize) -> Vec<Statement> {
    let mut builder = Builder::new(Syntax::FixedForm);
    // Only the next line of code tells whether these lie inside a statement.
    let mut directives = Vec::new();
    let mut code_end = 0;
    for (start, line) in lines(text) {
        match classify(line) {
            Line::Comment | Line::Illegal => {}
            Line::Directive(directive) => directives.push((start, directive)),
            Line::Code { code, continues } => {
                if !continues {
                    builder.end(code_end);
                }
                for (start, directive) in directives.drain(..) {
                    builder.directive(start, directive);
                }
                code_end = start + line.len();
                builder.push_fortran(code_end - code.len(), cut(code, width).0.trim_ascii_end());
            }
        }
    }
    builder.finish(code_end)
}
