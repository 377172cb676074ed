//! Splits fixed-form Fortran into statements.

use super::statement::{Builder, Letter, Statement, Syntax, lines};

/// Columns 7 to 72.
const STANDARD_WIDTH: usize = 66;

enum Line<'a> {
    Comment,
    Directive(&'a str),
    Code {
        code: &'a str,
        continues: bool,
    },
    /// Something other than a label stands in the first five columns.
    Illegal,
}

fn classify(line: &str) -> Line<'_> {
    let visible = line.trim_start();
    let is_in_column_six = line.starts_with("     ") && line.len() - visible.len() == 5;
    // OpenMP compiles what follows `!$`, `C$` and `*$`.
    let is_conditional = line.get(1..3) == Some("$ ");
    let is_comment = visible.is_empty()
        || line.starts_with(['c', 'C', '*', 'd', 'D'])
        || (visible.starts_with('!') && !is_in_column_six);
    if is_comment && !is_conditional {
        return Line::Comment;
    }
    if let Some(directive) = visible.strip_prefix('#').filter(|_| !is_in_column_six) {
        return Line::Directive(directive);
    }
    for (column, (at, mark)) in line.char_indices().enumerate() {
        let code = &line[at + mark.len_utf8()..];
        match (column, mark) {
            (_, '\t') => {
                let continued = code.strip_prefix(|c| matches!(c, '1'..='9'));
                return Line::Code {
                    code: continued.unwrap_or(code),
                    continues: continued.is_some(),
                };
            }
            (5, _) => return Line::Code { code, continues: !matches!(mark, ' ' | '0') },
            (0 | 1, _) if is_conditional => {}
            (0, '&') => return Line::Code { code, continues: true },
            (_, ' ' | '0'..='9') => {}
            _ => return Line::Illegal,
        }
    }
    Line::Comment
}

/// The first `width` characters of a line's code, and the rest.
fn cut(code: &str, width: usize) -> (&str, &str) {
    code.split_at(code.char_indices().nth(width).map_or(code.len(), |(at, _)| at))
}

/// Whether nothing in the text belongs to free form alone.
pub fn is_possible(text: &str) -> bool {
    let mut in_directive = false;
    lines(text).all(|(_, line)| {
        let kind = if in_directive { Line::Directive(line) } else { classify(line) };
        in_directive = matches!(kind, Line::Directive(_)) && line.ends_with('\\');
        match kind {
            Line::Illegal => false,
            Line::Code { code, .. } => {
                let standard = cut(code, STANDARD_WIDTH).0;
                let before_comment = standard.split('!').next().unwrap_or_default();
                before_comment.contains(['"', '\'']) || !before_comment.trim_end().ends_with('&')
            }
            Line::Comment | Line::Directive(_) => true,
        }
    })
}

/// Whether text beyond column 72 is code depends on a compiler flag. It is taken as code if
/// brackets then match better, or if it continues a list.
pub fn statements(text: &str) -> Vec<Statement> {
    let unmatched = |statements: &[Statement]| {
        let depth = |it: &Statement| it.letters.iter().map(Letter::nesting).sum::<i32>();
        statements.iter().filter(|statement| depth(statement) != 0).count()
    };
    let list_runs_on = lines(text).any(|(_, line)| match classify(line) {
        Line::Code { code, .. } => !code.contains('!') && cut(code, STANDARD_WIDTH).1.contains(','),
        _ => false,
    });
    let (standard, wide) = (split(text, STANDARD_WIDTH), split(text, usize::MAX));
    if unmatched(&wide) < unmatched(&standard) + usize::from(list_runs_on) {
        wide
    } else {
        standard
    }
}

fn split(text: &str, width: usize) -> Vec<Statement> {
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
                builder.push_fortran(code_end - code.len(), cut(code, width).0.trim_end());
            }
        }
    }
    builder.finish(code_end)
}
