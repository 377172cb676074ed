//! Reads which modules a crate's source imports. The tests of `analysis` use this too.

use std::{fs, path::Path};

/// The modules at the crate's root that `source` names, at `depth` modules below that root.
fn named_layers(source: &str, depth: usize) -> Vec<String> {
    let first_word = |text: &str| {
        text.trim_start().chars().take_while(|&it| it.is_alphanumeric() || it == '_').collect()
    };
    let code: String = source.lines().filter(|it| !it.trim_start().starts_with("//")).collect();
    // A test module is one level deeper.
    let outside_tests = code.split("mod tests {").next().unwrap_or_default();
    let through_super = "super::".repeat(depth);
    let paths = code.split("crate::").skip(1).chain(outside_tests.split(&through_super).skip(1));
    let mut names = Vec::new();
    for path in paths {
        let Some(list) = path.strip_prefix('{') else {
            names.push(first_word(path));
            continue;
        };
        names.push(first_word(list));
        let mut nesting = 1;
        for (index, character) in list.char_indices() {
            match character {
                '{' => nesting += 1,
                '}' if nesting == 1 => break,
                '}' => nesting -= 1,
                ',' if nesting == 1 => names.push(first_word(&list[index + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name: &String| !name.is_empty());
    names
}

/// Panics if the file or folder at `path` imports a module that is not `allowed`.
pub fn check(path: &Path, depth: usize, allowed: &[&str]) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            let inner = entry.unwrap().path();
            check(&inner, depth + usize::from(!inner.ends_with("mod.rs")), allowed);
        }
    } else {
        for name in named_layers(&fs::read_to_string(path).unwrap(), depth) {
            assert!(allowed.contains(&&*name), "{} imports {name}", path.display());
        }
    }
}

#[test]
fn imports_are_found_in_lists_in_paths_and_through_super() {
    let source = "use crate::{\n a::{x, y},\n b,\n};\nfn f() { crate::c::g(super::super::d::H) }";
    assert_eq!(named_layers(source, 2), ["a", "b", "c", "d"]);
}
