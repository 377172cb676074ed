//! What a designator selects from its variable, by its subscripts and the variable's bounds.

use super::Reason;
use crate::{
    source::{Actual, Part, Subscript},
    symbols::{Bounds, Home, Scope, Variable},
};

/// An argument that a compiler may have to copy.
#[derive(Clone, Debug)]
pub struct Section {
    pub reason: Reason,
    /// Whether the elements are known at compile time to be noncontiguous.
    pub is_scattered: bool,
    /// Where the argument would be if it were not copied.
    pub home: Home,
    /// The dimensions that have one index and come before a triplet.
    pub indices: Vec<(usize, Integer)>,
}

/// Some unknown text plus a number, so that `n+1` and `n` can be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Integer {
    unknown: String,
    number: i64,
}

impl Section {
    /// `None` if it is contiguous whatever the bounds, or if its names are unknown.
    pub fn of(parts: &[Part], scope: &Scope) -> Option<Self> {
        let path = scope.path(parts.iter().map(|part| &*part.name))?;
        let last = path.last()?;
        let section = |reason, is_scattered| {
            Some(Self { reason, is_scattered, home: last.home.clone(), indices: Vec::new() })
        };
        for (index, (part, variable)) in parts.iter().zip(&path).enumerate() {
            let rank = variable.dimensions.len();
            let subscripts = part.subscripts.clone().unwrap_or(vec![Subscript::ALL; rank]);
            if subscripts.len() != rank {
                return None;
            }
            if subscripts.iter().any(|subscript| is_vector(subscript, scope)) {
                return section(Reason::Computed, true);
            }
            let Some(outermost) = subscripts.iter().rposition(Subscript::is_triplet) else {
                continue;
            };
            let select = |(subscript, &bounds)| Selection::of(subscript, bounds, scope);
            let taken: Vec<_> = subscripts.iter().zip(&variable.dimensions).map(select).collect();
            if index + 1 < parts.len() {
                let sizes = last.element_bytes.zip(variable.element_bytes);
                let is_smaller = sizes.is_some_and(|(component, whole)| component < whole);
                return section(
                    Reason::Components,
                    is_smaller && taken.iter().any(|it| it.is_several),
                );
            }
            let has_stride = |it: &Subscript| matches!(it, Subscript::Triplet { stride, .. } if !stride.is_empty());
            let is_simply_contiguous = !variable.may_have_gaps
                && subscripts[..outermost].iter().all(|it| *it == Subscript::ALL)
                && !has_stride(&subscripts[outermost]);
            let indices = subscripts[..outermost].iter().enumerate().filter_map(|(at, it)| {
                let Subscript::Index(text) = it else { return None };
                Some((at, Integer::of(text, scope)))
            });
            let found =
                section(Reason::Gaps, has_gaps(&taken)).filter(|_| !is_simply_contiguous)?;
            return Some(Self { indices: indices.collect(), ..found });
        }
        None
    }
}

/// The size of a section of several elements, if that is fixed at compile time.
pub fn section_bytes(parts: &[Part], scope: &Scope) -> Option<i64> {
    let path = scope.path(parts.iter().map(|part| &*part.name))?;
    let (subscripts, variable) = (parts.last()?.subscripts.as_ref()?, path.last()?);
    let is_regular = subscripts.len() == variable.dimensions.len()
        && !subscripts.iter().any(|subscript| is_vector(subscript, scope));
    // The elements of a polymorphic array may be larger than its declared type.
    if variable.is_indirect {
        scope.element(parts.iter().map(|part| &*part.name))?.scalar()?;
    }
    let mut dimensions = subscripts.iter().zip(&variable.dimensions);
    let elements = dimensions.try_fold(1i64, |elements, (subscript, &bounds)| {
        let count = match subscript {
            // The index may be a function or an expression whose result is an array.
            Subscript::Index(text) if text.contains(['(', '%']) => return None,
            Subscript::Index(text) if has_array(text, scope) => return None,
            _ => Selection::of(subscript, bounds, scope).count?,
        };
        elements.checked_mul(count.max(0))
    })?;
    let bytes = elements.checked_mul(variable.element_bytes?.try_into().ok()?);
    bytes.filter(|_| is_regular && elements > 1)
}

fn has_array(expression: &str, scope: &Scope) -> bool {
    let mut names = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    names.any(|name| scope.variable(name).is_some_and(|it| !it.dimensions.is_empty()))
}

fn is_vector(subscript: &Subscript, scope: &Scope) -> bool {
    let Subscript::Index(text) = subscript else { return false };
    let Some(Actual::Designator(parts)) = Actual::parse(text) else {
        return text.starts_with('[') || text.starts_with("(/");
    };
    let path = scope.path(parts.iter().map(|part| &*part.name)).unwrap_or_default();
    parts.iter().zip(&path).any(|(part, variable): (_, &Variable)| {
        let is_several = |list: &Vec<Subscript>| list.iter().any(Subscript::is_triplet);
        !variable.dimensions.is_empty() && part.subscripts.as_ref().is_none_or(is_several)
    })
}

/// What a subscript is known to take from its dimension.
struct Selection {
    count: Option<i64>,
    is_several: bool,
    is_partial: bool,
    skips: bool,
}

impl Selection {
    fn of(subscript: &Subscript, bounds: Bounds, scope: &Scope) -> Self {
        let value = |text: &str, default: Option<i64>| match text {
            "" => default,
            _ => Integer::of(text, scope).known(),
        };
        let (first, last, stride) = match subscript {
            Subscript::Index(index) => (value(index, None), value(index, None), Some(1)),
            Subscript::Triplet { first, last, stride } => {
                (value(first, bounds.lower), value(last, bounds.upper), value(stride, Some(1)))
            }
        };
        let count = match subscript {
            Subscript::Index(_) => Some(1),
            _ => (|| last?.checked_sub(first?)?.checked_add(stride?)?.checked_div(stride?))(),
        };
        let is_less = |a: Option<i64>, b: Option<i64>| a.zip(b).is_some_and(|(a, b)| a < b);
        Self {
            count,
            is_several: is_less(Some(1), count),
            is_partial: is_less(count, bounds.extent())
                || (stride == Some(1)
                    && (is_less(bounds.lower, first) || is_less(last, bounds.upper))),
            skips: stride.is_some_and(|stride| stride != 1),
        }
    }
}

fn has_gaps(selections: &[Selection]) -> bool {
    selections.iter().enumerate().any(|(index, selection)| {
        let follows_a_part = selections[..index].iter().any(|inner| inner.is_partial);
        selection.is_several && (selection.skips || follows_a_part)
    })
}

impl Integer {
    fn of(text: &str, scope: &Scope) -> Self {
        let value = |text: &str| {
            let constant = || i32::try_from(scope.variable(text)?.value?).ok();
            text.parse().ok().or_else(constant).map(i64::from)
        };
        let (head, tail) = text.split_at(text.rfind(['+', '-']).unwrap_or(text.len()));
        let added =
            tail.get(1..).and_then(value).map(|it| if tail.starts_with('-') { -it } else { it });
        let (head, number) = added.map_or((text, 0), |added| (head, added));
        match if head.is_empty() { Some(0) } else { value(head) } {
            Some(known) => Self { unknown: String::new(), number: known + number },
            None => Self { unknown: head.to_owned(), number },
        }
    }

    fn known(&self) -> Option<i64> {
        self.unknown.is_empty().then_some(self.number)
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.unknown == other.unknown && self.number != other.number
    }
}
