//! What a Fortran file declares, and where each name can be seen.
//!
//! This is no compiler. It knows the usual declarations, and of the rest it knows nothing.

use super::{
    statement::Statement,
    syntax::{Reference, is_in_name, outline, split},
};
use rustc_hash::FxHashMap;

const TYPES: &[&str] =
    &["integer", "real", "double", "complex", "logical", "character", "type", "class"];
const ATTRIBUTES: &[&str] = &["dimension", "allocatable", "pointer", "target"];
const SCOPES: &[&str] =
    &["program", "module", "submodule", "subroutine", "function", "type", "block"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// As written, such as `0:n+1`. Empty for a scalar.
    pub dimensions: Vec<String>,
    /// Whether it is allocatable or a pointer, so that `:` says nothing of its bounds.
    pub is_deferred: bool,
    pub derived_type: Option<String>,
    /// The value of a named constant.
    pub constant: Option<String>,
    /// Whether it was declared in two ways, or is also an associate name.
    is_doubtful: bool,
}

#[derive(Debug, Default)]
struct Scope {
    parent: Option<usize>,
    /// One of [`SCOPES`], and the name that follows it.
    heading: (String, String),
    variables: FxHashMap<String, Variable>,
    /// Modules, each with its `only` list.
    uses: Vec<(String, Option<Vec<String>>)>,
}

#[derive(Debug)]
pub struct Scopes {
    scopes: Vec<Scope>,
    /// The scope that is in force from each offset on.
    changes: Vec<(usize, usize)>,
    /// The distinct bounds with which each name is allocated.
    allocations: FxHashMap<String, Vec<Vec<String>>>,
}

/// A place in a file, from which names are looked up.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    file: &'a Scopes,
    scope: usize,
}

impl Scopes {
    pub fn new(statements: &[Statement]) -> Self {
        let (scopes, changes) = (vec![Scope::default()], vec![(0, 0)]);
        let mut file = Self { scopes, changes, allocations: FxHashMap::default() };
        let mut current = 0;
        for statement in statements {
            let code = statement.letters.iter().map(|letter| letter.code().unwrap_or('\''));
            let text = code.collect::<String>().to_ascii_lowercase();
            let next =
                file.read(text.trim_start_matches(|c: char| c.is_ascii_digit()).trim(), current);
            if std::mem::replace(&mut current, next) != next {
                file.changes.push((statement.span.end, next));
            }
        }
        file
    }

    pub fn view(&self, offset: usize) -> View<'_> {
        let scope = self.changes[self.changes.partition_point(|change| change.0 <= offset) - 1].1;
        View { file: self, scope }
    }

    /// Takes in one statement, and gives the scope of the next.
    fn read(&mut self, text: &str, current: usize) -> usize {
        let outline = outline(text);
        let words: Vec<_> = outline.split(|c| !is_in_name(c)).filter(|it| !it.is_empty()).collect();
        let is_assignment = outline.contains('=') && !outline.contains("::");
        let scope = &mut self.scopes[current];
        match words[..] {
            ["use", ..] if !outline.contains("()") => scope.uses.extend(used_module(text)),
            _ if is_assignment => {}
            ["parameter"] => scope.read_constants(text),
            ["allocate"] | ["if", "allocate"] => self.read_allocation(text),
            [.., "associate"] | [.., "select", "type" | "rank"] => scope.read_associations(text),
            _ if is_end(&words) => {
                return scope.parent.unwrap_or_else(|| self.open(None, ("", "")));
            }
            _ => match heading(&words, &outline) {
                Some(heading) => return self.open(Some(current), heading),
                None => scope.read_declaration(text),
            },
        }
        current
    }

    fn open(&mut self, parent: Option<usize>, (kind, name): (&str, &str)) -> usize {
        let heading = (kind.to_owned(), name.to_owned());
        self.scopes.push(Scope { parent, heading, ..Scope::default() });
        self.scopes.len() - 1
    }

    fn read_allocation(&mut self, text: &str) {
        let statement = Reference::parse(text);
        let guarded = statement.as_ref().and_then(|condition| Reference::parse(condition.rest));
        for object in guarded.or(statement).and_then(|it| it.list).unwrap_or_default() {
            let last = split(object, '%').pop().and_then(Reference::parse);
            if let Some(Reference { name, list, rest: "" }) = last {
                let bounds = owned(&list.unwrap_or_default());
                let known = self.allocations.entry(name.to_owned()).or_default();
                if !known.contains(&bounds) {
                    known.push(bounds);
                }
            }
        }
    }
}

fn owned(parts: &[&str]) -> Vec<String> {
    parts.iter().map(|part| part.replace(' ', "")).collect()
}

fn is_end(words: &[&str]) -> bool {
    match words {
        ["end"] => true,
        ["end", kind, ..] => SCOPES.contains(kind),
        [word, ..] => word.strip_prefix("end").is_some_and(|kind| SCOPES.contains(&kind)),
        [] => false,
    }
}

/// The kind and name of the scope that a statement opens.
fn heading<'a>(words: &[&'a str], outline: &str) -> Option<(&'a str, &'a str)> {
    let is_procedure = |pair: &&[&str]| matches!(pair[0], "subroutine" | "function");
    let procedure = words.windows(2).find(is_procedure).filter(|_| !outline.contains("::"));
    let names_a_type = outline.replace(' ', "").starts_with("type(");
    match *words {
        _ if procedure.is_some() => procedure.map(|pair| (pair[0], pair[1])),
        [kind @ ("program" | "module" | "submodule"), name] => Some((kind, name)),
        ["type", .., name] if !names_a_type && name != "is" => Some(("type", name)),
        ["block"] | ["block", "data", ..] => Some(("block", "")),
        [_, "block"] if outline.contains(':') && !outline.contains("::") => Some(("block", "")),
        _ => None,
    }
}

fn used_module(text: &str) -> Option<(String, Option<Vec<String>>)> {
    let text = text.split_once("::").map_or(&text["use".len()..], |(_, rest)| rest);
    let only = text.split_once(':').map(|(_, names)| owned(&split(names, ',')));
    Some((Reference::parse(text)?.name.to_owned(), only))
}

impl Scope {
    fn is(&self, kind: &str, name: &str) -> bool {
        self.heading.0 == kind && self.heading.1 == name
    }

    fn read_declaration(&mut self, text: &str) {
        let Some(first) = Reference::parse(text) else { return };
        let kind = if first.name.starts_with("double") { "double" } else { first.name };
        if !TYPES.contains(&kind) && !ATTRIBUTES.contains(&kind) {
            return;
        }
        // Without `::`, the names follow `*8` or `precision`.
        let rest = first.rest.trim_start_matches(|c: char| c == '*' || c.is_ascii_digit());
        let rest = rest.trim_start().trim_start_matches("precision ");
        let (attributes, entities) = text.split_once("::").unwrap_or((kind, rest));
        let attributes: Vec<_> =
            split(attributes, ',').into_iter().filter_map(Reference::parse).collect();
        let attribute = |name| attributes.iter().find(|attribute| attribute.name == name);
        let derived_type = first.list.as_ref().filter(|_| matches!(kind, "type" | "class"));

        for entity in split(entities, ',').into_iter().filter_map(Reference::parse) {
            let variable = self.variables.entry(entity.name.to_owned()).or_default();
            let list =
                entity.list.as_ref().or(attribute("dimension").and_then(|it| it.list.as_ref()));
            if let Some(dimensions) = list.map(|list| owned(list)) {
                let earlier = std::mem::replace(&mut variable.dimensions, dimensions);
                variable.is_doubtful |= !earlier.is_empty() && earlier != variable.dimensions;
            }
            variable.is_deferred |= attribute("allocatable").or(attribute("pointer")).is_some();
            if let Some(list) = derived_type {
                variable.derived_type = Some(list[0].to_owned());
            }
            if attribute("parameter").is_some() {
                variable.set_constant(entity.rest);
            }
        }
    }

    fn read_constants(&mut self, text: &str) {
        let list = Reference::parse(text).and_then(|it| it.list).unwrap_or_default();
        for constant in list.into_iter().filter_map(Reference::parse) {
            self.variables.entry(constant.name.to_owned()).or_default().set_constant(constant.rest);
        }
    }

    fn read_associations(&mut self, text: &str) {
        for (before, _) in text.match_indices("=>").map(|(at, _)| text.split_at(at)) {
            let name = before.trim_end().rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
            self.variables.entry(name.to_owned()).or_default().is_doubtful = true;
        }
    }
}

impl Variable {
    fn set_constant(&mut self, initializer: &str) {
        let value = initializer.trim_start_matches('=').replace(' ', "");
        self.is_doubtful |= self.constant.replace(value).is_some();
    }
}

impl<'a> View<'a> {
    pub fn variable(self, name: &str) -> Option<&'a Variable> {
        self.search(name).filter(|variable| !variable.is_doubtful)
    }

    pub fn component(self, of: &Variable, name: &str) -> Option<&'a Variable> {
        let derived = of.derived_type.as_deref()?;
        let mut definitions = self.file.scopes.iter().filter(|scope| scope.is("type", derived));
        let only = definitions.next().filter(|_| definitions.next().is_none())?;
        only.variables.get(name).filter(|variable| !variable.is_doubtful)
    }

    /// The bounds of a name, if the file always allocates it with the same ones.
    pub fn allocated_bounds(self, name: &str) -> Option<&'a [String]> {
        if let [only] = &self.file.allocations.get(name)?[..] { Some(only) } else { None }
    }

    /// Looks in each enclosing scope, and in the modules of this file that it uses.
    fn search(self, name: &str) -> Option<&'a Variable> {
        let scopes = &self.file.scopes;
        for index in std::iter::successors(Some(self.scope), |&index| scopes[index].parent) {
            let mut pending = vec![index];
            let mut visited = 0;
            while let Some(&scope) = pending.get(visited) {
                visited += 1;
                if let Some(found) = scopes[scope].variables.get(name) {
                    return Some(found);
                }
                for (module, only) in &scopes[scope].uses {
                    let is_named = only.as_ref().map(|only| only.iter().any(|it| it == name));
                    match scopes.iter().position(|scope| scope.is("module", module)) {
                        // It comes from another file, and hides what the host declares.
                        None if is_named == Some(true) => return None,
                        Some(used) if is_named != Some(false) && !pending.contains(&used) => {
                            pending.push(used);
                        }
                        _ => {}
                    }
                }
            }
        }
        None
    }
}
