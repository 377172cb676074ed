//! What the text of a buffer argument names, by the debug information.

use crate::{
    source::{Actual, Part, Pointer, Step, Subscript},
    symbols::{Declaration, Language, Scope, Type},
};

pub struct Named<'u, 'a> {
    /// The first name in the text.
    pub name: String,
    pub variable: Declaration<'u, 'a>,
    /// The type of the buffer's elements.
    pub element: Type<'u, 'a>,
    /// Whether the buffer is the variable's own memory: not a pointer's target, and not a copy.
    pub is_direct: bool,
    /// The size of the component that is named, if one is.
    pub component_bytes: Option<u64>,
}

impl<'u, 'a> Named<'u, 'a> {
    pub fn of(text: &str, scope: &Scope<'u, 'a>) -> Option<Self> {
        match scope.language() {
            Language::Fortran => match Actual::parse(text)? {
                Actual::Designator(parts) => Self::in_fortran(&parts, scope),
                Actual::Expression => None,
            },
            _ => Self::in_c(Pointer::parse(text)?, scope),
        }
    }

    fn in_fortran(parts: &[Part], scope: &Scope<'u, 'a>) -> Option<Self> {
        let names = || parts.iter().map(|part| &*part.name);
        let (path, name) = (scope.path(names())?, parts.first()?.name.clone());
        let variable = scope.declaration(&name)?;
        // Older programs pass data of any type to a dummy array `a(*)` or `a(1)`.
        let is_open_ended = path[0].dimensions.last().is_some_and(|last| last.extent() == Some(1))
            || variable.declared_type()?.is_assumed_size();
        if variable.is_parameter() && is_open_ended {
            return None;
        }
        let is_element = |part: &Part| part.subscripts.iter().flatten().all(is_one_index);
        let is_whole_component = parts.len() > 1 && !path[0].dimensions.is_empty();
        Some(Self {
            name,
            variable,
            element: scope.element(names())?,
            is_direct: path.iter().all(|it| !it.is_indirect && !it.may_have_gaps)
                && parts.iter().all(is_element)
                && !is_whole_component,
            component_bytes: path[1..].last().and_then(|it| it.bytes()),
        })
    }

    fn in_c(Pointer { name, mut steps }: Pointer, scope: &Scope<'u, 'a>) -> Option<Self> {
        let found = scope.declaration(&name);
        let this = scope.declaration("this").filter(|_| scope.language() != Language::C);
        let has_member = |this: &Declaration| {
            let class = this.declared_type().and_then(Type::target);
            !found.is_some_and(|it| it.is_local) && class.and_then(|it| it.member(&name)).is_some()
        };
        let variable = match this.filter(has_member) {
            Some(this) => {
                steps.splice(..0, [Step::Element, Step::Member(name.clone())]);
                this
            }
            None => found?,
        };
        let element = variable.declared_type()?;
        let mut named = Self { name, variable, element, is_direct: true, component_bytes: None };
        // The buffer is what the argument points to.
        let mut is_address = false;
        for step in steps.iter().chain([&Step::Element]) {
            if named.element.is_reference() {
                named.follow(named.element.target()?);
            }
            match (step, std::mem::replace(&mut is_address, *step == Step::Address)) {
                (Step::Address, false) | (Step::Element, true) => {}
                (Step::Element, false) if named.element.is_array() => {
                    named.element = named.element.target()?;
                }
                (Step::Element, false) => {
                    named.follow(named.element.target().or_else(|| named.element.contained())?);
                }
                (Step::Member(member), false) => {
                    named.element = named.element.member(member)?;
                    named.component_bytes = named.element.bytes();
                }
                (_, true) => return None,
            }
        }
        Some(Self { element: named.element.innermost()?, ..named })
    }

    fn follow(&mut self, target: Type<'u, 'a>) {
        (self.element, self.is_direct, self.component_bytes) = (target, false, None);
    }
}

/// An index that holds a name may be an array of indices, for which the compiler makes a copy.
fn is_one_index(subscript: &Subscript) -> bool {
    matches!(subscript, Subscript::Index(text) if text.parse::<i64>().is_ok())
}
