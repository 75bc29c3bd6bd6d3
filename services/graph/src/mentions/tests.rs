//! No occurrence of a name is lost, in the resolution cases as they are and after seeded edits.

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::cases::{cases, edit, fresh};

/// Why the occurrence needs no mention, by what the file's facts hold.
fn reason(index: &Index, path: &str, text: &str, sought: &Sought, offset: u32) -> Option<&'static str> {
    let (node, word) = (sought.node.as_ref()?, sought.word.as_str());
    if node.is_local() && node.path() != path {
        return Some("out of its scope");
    }
    let file = &**index.project.get(index.project.find(path)?);
    let (facts, line) =
        (&file.facts, Lines::new(text.into()).excerpt(Lines::new(text.into()).line_of(offset as usize), word));
    let has_site = facts.sites.iter().any(|site| site.span.start == offset && !site.span.is_empty());
    match index.linked[path].links.unknown_at(offset) {
        Some(form) => (!node.may_be_meant(Some(file), form)).then_some("written as it could not be"),
        None if has_site => Some("bound, to it or elsewhere"),
        None if node.file()?.semantics.world != file.semantics.world => Some("of another language"),
        None if facts.defs.iter().any(|def| facts.text(def.name) == word && def.extent.contains(offset)) => {
            Some("a declaration")
        }
        None if facts.is_bound(word) => Some("a local"),
        None => {
            let is_path = ["import", "include", "package", "namespace", "using", "use ", "mod ", "require", "from"]
                .iter()
                .any(|it| line.contains(it));
            let is_keyword = ["new", "get", "set", "default", "static", "type", "in", "of"].contains(&word);
            (is_path || is_keyword).then_some("a module's path or a keyword")
        }
    }
}

#[test]
fn each_occurrence_is_a_declaration_a_use_a_mention_counted_or_bound_elsewhere() {
    let (mut lost, mut mentions) = (Vec::new(), 0);
    for (seed, case) in (0..).zip(cases()) {
        let (mut files, mut random) = (case.files.clone(), StdRng::seed_from_u64(seed));
        for _ in 0..3 {
            let index = fresh(&files);
            for sought in index.graph.nodes().flat_map(Sought::of) {
                for (path, text) in &files {
                    for offset in occurrences(text, &sought.word, false).map(|offset| offset as u32) {
                        match Judge::new(&index, path).verdict(&sought, offset) {
                            Verdict::Accounted if reason(&index, path, text, &sought, offset).is_none() => {
                                lost.push(format!(
                                    "{}: {} at {path}:{}",
                                    case.name,
                                    sought.word,
                                    Lines::new(text.into()).line_of(offset as usize)
                                ));
                            }
                            verdict => mentions += usize::from(verdict != Verdict::Accounted),
                        }
                    }
                }
            }
            edit(&mut files, &case.files, &mut random);
        }
    }
    lost.sort();
    lost.dedup();
    assert!(lost.is_empty() && mentions > 0, "\n{}", lost.join("\n"));
}
