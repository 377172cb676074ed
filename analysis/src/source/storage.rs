//! Tells from its text and the declarations that a Fortran argument is not contiguous memory.

use super::{
    scopes::{Variable, View},
    syntax::{Reference, is_in_name, split},
};

/// Intrinsic functions whose results are sent.
const FUNCTIONS: &[&str] = &[
    "abs",
    "aimag",
    "cmplx",
    "conjg",
    "cshift",
    "dble",
    "int",
    "matmul",
    "merge",
    "pack",
    "real",
    "reshape",
    "spread",
    "sum",
    "transfer",
    "transpose",
    "trim",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A section with gaps, such as `u(i, :)`.
    Strided,
    /// One component of each element, such as `points%x`.
    Components,
    /// An expression, or a section with a vector subscript.
    Computed,
}

impl Storage {
    /// `None` if it is contiguous, or might be.
    pub(super) fn of(expression: &str, view: View) -> Option<Self> {
        if expression.contains(['"', '\'']) {
            return None;
        }
        let expression = expression.to_ascii_lowercase().replace(' ', "");
        let parts = split(&expression, '%').into_iter().map(Reference::parse);
        let is_substring = |rest: &str| rest.starts_with('(') && split(rest, ':').len() == 1;
        match parts.collect::<Option<Vec<_>>>() {
            Some(parts) if parts.iter().all(|it| it.rest.is_empty() || is_substring(it.rest)) => {
                designator(&parts, view)
            }
            _ => has_variable(&expression, view).then_some(Self::Computed),
        }
    }
}

/// Compilers keep the value of a constant expression in static memory.
fn has_variable(expression: &str, view: View) -> bool {
    let inquires = ["size(", "len(", "bound(", "kind("].iter().any(|it| expression.contains(it));
    let mut names = expression.split(|c| !is_in_name(c)).filter_map(|name| view.variable(name));
    !inquires && names.any(|variable| variable.constant.is_none())
}

fn designator(parts: &[Reference], view: View) -> Option<Storage> {
    let mut variable = view.variable(parts[0].name);
    if let ([Reference { name, list: Some(list), .. }], None) = (parts, variable)
        && FUNCTIONS.contains(name)
    {
        return has_variable(&list.join(","), view).then_some(Storage::Computed);
    }
    for (index, part) in parts.iter().enumerate() {
        let next = parts.get(index + 1);
        let is_array = variable.is_some_and(|variable| !variable.dimensions.is_empty());
        let subscripts = part.list.as_deref().unwrap_or_default();
        if is_array && subscripts.iter().any(|subscript| is_vector(subscript, view)) {
            return Some(Storage::Computed);
        }
        let selections = selections(part, variable, view);
        let Some(next) = next else { return has_gaps(&selections).then_some(Storage::Strided) };
        if selections.iter().any(|selection| selection.is_several) {
            return Some(Storage::Components);
        }
        variable = variable.and_then(|variable| view.component(variable, next.name));
    }
    None
}

fn is_vector(subscript: &str, view: View) -> bool {
    let is_array = |name| view.variable(name).is_some_and(|it| !it.dimensions.is_empty());
    let is_section = |list: Vec<&str>| list.iter().any(|it| split(it, ':').len() > 1);
    subscript.starts_with('[')
        || subscript.starts_with("(/")
        || Reference::parse(subscript).is_some_and(|reference| {
            reference.rest.is_empty()
                && is_array(reference.name)
                && reference.list.is_none_or(is_section)
        })
}

/// What a subscript takes from its dimension.
struct Selection {
    /// A range that is not known to hold just one element.
    is_several: bool,
    /// Known to leave elements out, or a single index in a dimension not known to be of one.
    is_partial: bool,
    skips: bool,
}

fn has_gaps(selections: &[Selection]) -> bool {
    selections.iter().enumerate().any(|(index, selection)| {
        let follows_a_part = selections[..index].iter().any(|inner| inner.is_partial);
        selection.is_several && (selection.skips || follows_a_part)
    })
}

fn selections(part: &Reference, variable: Option<&Variable>, view: View) -> Vec<Selection> {
    let declared = variable.map_or(&[][..], |variable| &variable.dimensions);
    let is_deferred = variable.is_some_and(|variable| variable.is_deferred);
    let allocated = view.allocated_bounds(part.name).filter(|it| it.len() == declared.len());
    let dimensions = if is_deferred { allocated.unwrap_or_default() } else { declared };
    let subscripts = part.list.clone().unwrap_or_else(|| vec![":"; declared.len()]);

    let select = |(index, subscript): (usize, &&str)| {
        let bound = |text: &str| Bound::of(text, view);
        let (lower, upper) = match dimensions.get(index).map(|it| split(it, ':')).as_deref() {
            Some([upper]) | Some(["", upper]) => (bound("1"), bound(upper)),
            Some([lower, upper]) => (bound(lower), bound(upper)),
            _ => (None, None),
        };
        let triplet = split(subscript, ':');
        let given = |at: usize| triplet.get(at).copied().filter(|text| !text.is_empty());
        let first = given(0).map_or(lower.clone(), bound);
        let last = given(1).map_or(upper.clone(), bound);
        let is_single = triplet.len() == 1 || distance(&first, &last) == Some(0);
        let differ = |a, b| distance(a, b).is_some_and(|distance| distance != 0);
        Selection {
            is_several: !is_single,
            is_partial: match is_single {
                true => distance(&lower, &upper) != Some(0),
                false => differ(&lower, &first) || differ(&last, &upper),
            },
            skips: differ(&bound("1"), &given(2).and_then(bound)),
        }
    };
    subscripts.iter().enumerate().map(select).collect()
}

/// Some unknown text plus a number, so that `n+1` and `n` can be compared.
#[derive(Clone)]
struct Bound {
    unknown: String,
    number: i64,
}

impl Bound {
    fn of(text: &str, view: View) -> Option<Self> {
        let value = |text: &str| {
            let constant = view.variable(text).and_then(|variable| variable.constant.as_deref());
            constant.unwrap_or(text).parse::<i32>().ok().map(i64::from)
        };
        let (head, tail) = text.split_at(text.rfind(['+', '-']).unwrap_or(text.len()));
        let added =
            tail.get(1..).and_then(value).map(|it| if tail.starts_with('-') { -it } else { it });
        let (head, number) = added.map_or((text, 0), |added| (head, added));
        match value(head) {
            _ if matches!(text, "" | "*") => None,
            Some(known) => Some(Self { unknown: String::new(), number: known + number }),
            None => Some(Self { unknown: head.to_owned(), number }),
        }
    }
}

fn distance(from: &Option<Bound>, to: &Option<Bound>) -> Option<i64> {
    let (from, to) = (from.as_ref()?, to.as_ref()?);
    (from.unknown == to.unknown).then_some(to.number - from.number)
}

#[cfg(test)]
mod tests {
    use super::{Storage::*, *};
    use crate::source::SourceFile;
    use std::path::Path;

    const PROGRAM: &str = "
        module shapes
          type point
            real :: x, array(3)
          end type
          type, public :: cloud
            type(point), allocatable :: points(:)
          end type cloud
          type(point) :: shared(9)
        contains
          real(8) function other(p)
            type(point) :: p(5), elsewhere(5)
          end function
        end module
        subroutine exchange(shaped, sized, lda, m)
          use shapes
          use far, only: imported
          integer, parameter :: n = 8, one = 1
          real*8 a(n, n), flat
          dimension flat(1, n)
          real(kind=8), dimension(0:m+1, 0:m+1) :: haloed
          double precision sized(lda, *), shaped(:, :), cube(4, 4, 4), v(n)
          real, allocatable :: u(:, :), unseen(:, :)
          real, pointer :: view(:, :)
          character(9) :: word, words(4)
          type(point) :: p, points(n), hidden(n)
          class(cloud) :: c
          integer :: i, j, list(3)
          if (m > 0) allocate (u(0:m + 1, m), stat=i)
          associate (hidden => p)
          HERE";

    #[track_caller]
    fn assert_storage(expressions: &str, expected: Option<Storage>) {
        let file = SourceFile::new(Path::new("a.f90"), PROGRAM.as_bytes());
        let view = file.scopes().view(PROGRAM.find("HERE").unwrap());
        for expression in expressions.split_whitespace() {
            assert_eq!(Storage::of(expression, view), expected, "{expression}");
        }
    }

    #[test]
    fn what_is_or_may_be_contiguous_raises_no_alarm() {
        assert_storage(
            "a a(:,j) a(2:5,j) a(i,j) a(:,2:3) a(1:n,1:n) a(1:8,:) a(i,j:j) v(i) v(1:n:1) v(1:n:one)
             v(1:n:i) v(2:2:2) flat(1,:) haloed(0:m+1,1:m) haloed(1:m,m) sized(1:m,1:m) shaped(1:m,:)
             cube(:,:,i) cube(:,2:3,i) cube(2:3,i:i,j) u(:,1:2) u(0:m+1,:) unseen(2:m,:) view(2:,:)
             p%array p%array(1:2) p%x points points(i)%array points(2:5) c%points c%points(i)%x
             hidden%x elsewhere%x imported%x word(2:5) words(i)(2:5) v(list(i)) v(size(list)) a(:,i+1)
             unknown(list) 1 -1 n+1 1.0e-3 size(v)+1 'text' [1,2] real(n) MPI_IN_PLACE",
            None,
        );
    }

    #[test]
    fn gaps_are_found() {
        assert_storage(
            "a(i,:) A(1,1:N) a(2:n,:) a(1:n-1,1:2) a(:,::2) v(1:n:2) v(n:1:-1) haloed(1:m,1:m)
             haloed(0:m,:) shaped(2:,:) sized(1,1:m) cube(:,i,:) cube(i:i,:,j) u(1:m,:) unseen(i,:)
             unknown(i,:) p%array(::2)",
            Some(Strided),
        );
    }

    #[test]
    fn components_and_computed_values_are_found() {
        assert_storage(
            "points%x points(:)%x points(2:5)%array(1) shared%x c%points%x unknown(1:m)%x",
            Some(Components),
        );
        assert_storage(
            "2*v v+1 -v (v) i+1 v(list) a(list(1:2),1) v([1,3]) transpose(a)",
            Some(Computed),
        );
    }
}
