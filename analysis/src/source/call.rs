//! Finds MPI calls in statements, and matches their arguments to the standard's names.

use super::statement::{Letter, Statement, Syntax, text};
use mpilens_bindings::{
    signature::Signature,
    symbol::Binding,
    table::{self, Routine},
};
use rustc_hash::FxHashMap;
use std::{ops::Range, sync::LazyLock};

/// Spans are ranges of bytes in the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// On one line, without comments or a keyword.
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub struct Call {
    pub routine: &'static Routine,
    pub name_span: Range<usize>,
    /// From the name to the closing parenthesis.
    pub span: Range<usize>,
    pub statement: Range<usize>,
    large_count: bool,
    list: List,
}

/// What stands between the parentheses of a call.
#[derive(Debug)]
struct List {
    /// With their keywords. Those that depend on a preprocessor condition are left out.
    arguments: Vec<(Option<String>, Argument)>,
    /// After the closing parenthesis. `None` if any argument was left out.
    end: Option<usize>,
}

impl Call {
    pub fn all_in(statement: &Statement) -> impl Iterator<Item = Self> {
        opens(statement).filter_map(|open| Self::at(statement, open))
    }

    fn at(statement: &Statement, open: usize) -> Option<Self> {
        let (name, name_span) = name_before(&statement.letters[..open], statement.syntax)?;
        let (routine, large_count) = routine_named(&name)?;
        let list = List::at(statement, open)?;
        Some(Self {
            routine,
            span: name_span.start..list.end.unwrap_or(statement.span.end),
            name_span,
            statement: statement.span.clone(),
            large_count,
            list,
        })
    }

    /// The argument that the standard calls `name`.
    pub fn argument(&self, binding: Binding, name: &str) -> Option<Argument> {
        let signature = Signature::new(self.routine, binding, self.large_count);
        let expected = signature.parameters().len();
        // Any other argument count means that a macro or template hides where arguments begin.
        let fewest = expected + usize::from(matches!(binding, Binding::Fortran | Binding::Fts));
        let most = expected + usize::from(binding.is_fortran());
        if self.list.end.is_some() && !(fewest..=most).contains(&self.list.arguments.len()) {
            return None;
        }
        let position = signature.parameters().iter().position(|it| it.name == name)?;
        self.list.argument(position, name)
    }
}

/// The argument at `position`, or with the keyword `name`, in a statement's call of `subroutine`.
pub fn passed(
    statement: &Statement,
    subroutine: &str,
    position: usize,
    name: &str,
) -> Option<Argument> {
    let is_called = |&open: &usize| {
        let before = text(&statement.letters[..open]).to_ascii_lowercase().replace(' ', "");
        before.strip_suffix(subroutine).is_some_and(|before| before.ends_with("call"))
    };
    List::at(statement, opens(statement).find(is_called)?)?.argument(position, name)
}

fn opens(statement: &Statement) -> impl Iterator<Item = usize> {
    (0..statement.letters.len()).filter(|&at| statement.letters[at].code() == Some(b'('))
}

impl List {
    fn at(statement: &Statement, open: usize) -> Option<Self> {
        let letters = &statement.letters[open + 1..];
        let (mut arguments, mut depth, mut first) = (Vec::new(), 0, 0);
        for (at, letter) in letters.iter().enumerate() {
            if statement.conditional_from.is_some_and(|from| letter.offset >= from) {
                return Some(Self { arguments, end: None });
            }
            depth += letter.nesting();
            if depth < 0 || (depth == 0 && letter.code() == Some(b',')) {
                arguments.extend(argument(&letters[first..at], statement.syntax));
                first = at + 1;
            }
            if depth < 0 {
                return Some(Self { arguments, end: Some(letter.offset + 1) });
            }
        }
        None
    }

    fn argument(&self, position: usize, name: &str) -> Option<Argument> {
        let by_keyword =
            self.arguments.iter().find(|(keyword, _)| keyword.as_deref() == Some(name));
        let by_position = self.arguments.get(position).filter(|(keyword, _)| keyword.is_none());
        by_keyword.or(by_position).map(|(_, argument)| argument.clone())
    }
}

pub fn is_in_name(letter: &Letter) -> bool {
    letter.code().is_some_and(|code| code.is_ascii_alphanumeric() || code == b'_')
}

/// The name with which `letters` end, in lower case.
fn name_before(letters: &[Letter], syntax: Syntax) -> Option<(String, Range<usize>)> {
    let is_fixed = syntax == Syntax::FixedForm;
    let backwards = trim(letters).iter().rev();
    let taken =
        backwards.take_while(|letter| is_in_name(letter) || (is_fixed && letter.is_blank()));
    let mut name: Vec<Letter> = taken.filter(|letter| !letter.is_blank()).copied().collect();
    name.reverse();
    let text = text(&name).to_ascii_lowercase();
    let first = if is_fixed && text.starts_with("call") { "call".len() } else { 0 };
    Some((text[first..].to_owned(), span(&name[first..])?))
}

/// The routine, and whether this is its large-count form.
fn routine_named(name: &str) -> Option<(&'static Routine, bool)> {
    static ROUTINES: LazyLock<FxHashMap<String, &Routine>> = LazyLock::new(|| {
        table::routines().iter().map(|routine| (routine.name.to_lowercase(), routine)).collect()
    });
    let name = name.trim_end_matches('_');
    let small = name.strip_suffix("_c");
    Some((ROUTINES.get(small.unwrap_or(name))?, small.is_some()))
}

fn argument(letters: &[Letter], syntax: Syntax) -> Option<(Option<String>, Argument)> {
    let name_end = letters.iter().position(|letter| !is_in_name(letter) && !letter.is_blank());
    let code = |at: usize| letters.get(at).and_then(Letter::code);
    let equals = name_end
        .filter(|&at| syntax != Syntax::C && code(at) == Some(b'=') && code(at + 1) != Some(b'='));
    let keyword = equals.map(|at| text(&letters[..at]).replace(' ', "").to_ascii_lowercase());
    let value = trim(&letters[equals.map_or(0, |at| at + 1)..]);
    Some((keyword, Argument { text: text(value), span: span(value)? }))
}

fn trim(letters: &[Letter]) -> &[Letter] {
    let first = letters.iter().position(|letter| !letter.is_blank()).unwrap_or(0);
    let end = letters.iter().rposition(|letter| !letter.is_blank()).map_or(0, |last| last + 1);
    &letters[first..end]
}

fn span(letters: &[Letter]) -> Option<Range<usize>> {
    let last = letters.last()?;
    Some(letters[0].offset..last.offset + 1)
}
