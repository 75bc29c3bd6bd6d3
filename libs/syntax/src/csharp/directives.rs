//! The grammar passes over every branch of an `#if` but the first. This finds the others that can be read after it.

use std::ops::Range;

#[derive(Default)]
struct Conditional {
    /// The lines of its `#elif`s and `#else`.
    forks: Vec<Range<usize>>,
    /// Of the current branch: how many brackets are open, and the last mark.
    depth: i32,
    last: Option<char>,
    is_fragment: bool,
}

impl Conditional {
    fn end_branch(&mut self) {
        self.is_fragment |= self.depth != 0 || self.last.is_some_and(|mark| !";}".contains(mark));
        (self.depth, self.last) = (0, None);
    }
}

/// `source` with `#else` and `#elif` blanked out wherever each branch holds whole statements or declarations.
pub fn with_all_branches(source: &str) -> Option<String> {
    if !source.contains("#el") {
        return None;
    }
    let (mut open, mut blanked, mut start) = (Vec::<Conditional>::new(), Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        let span = start..start + line.trim_end_matches('\n').len();
        start += line.len();
        match (line.trim_start().strip_prefix('#').map(str::trim_start), open.last_mut()) {
            (Some(word), _) if word.starts_with("if") => open.push(Conditional::default()),
            (Some(word), Some(innermost)) if word.starts_with("el") => {
                innermost.end_branch();
                innermost.forks.push(span);
            }
            (Some(word), Some(innermost)) if word.starts_with("endif") => {
                innermost.end_branch();
                blanked.extend(open.pop().filter(|it| !it.is_fragment).into_iter().flat_map(|it| it.forks));
            }
            (None, Some(_)) => {
                let code = line.split(" //").next().unwrap_or(line).trim();
                let code = if code.starts_with("//") { "" } else { code };
                let depth = code.matches(['{', '(']).count() as i32 - code.matches(['}', ')']).count() as i32;
                open.iter_mut()
                    .for_each(|it| (it.depth, it.last) = (it.depth + depth, code.chars().last().or(it.last)));
            }
            _ => {}
        }
    }
    let mut whole = (!blanked.is_empty()).then(|| source.to_owned())?;
    blanked.into_iter().for_each(|span| whole.replace_range(span.clone(), &" ".repeat(span.len())));
    Some(whole)
}
