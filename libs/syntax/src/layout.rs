//! A file's words without its layout, so that reformatting and comments change nothing.

/// A word, a string's content or a mark, with its offset.
pub type Word<'a> = (u32, &'a str);

/// Stands for one level of indentation at the start of a statement.
const INDENT: &str = "\t";
/// Starts a statement, where lines do.
const STATEMENT: &str = "\n";

#[derive(Clone, Copy)]
pub struct Layout {
    pub line_comment: &'static str,
    /// `/* … */` is a comment.
    pub block_comments: bool,
    /// Lines and their indentation make statements and blocks.
    pub indented: bool,
}

impl Layout {
    pub const BRACES: Layout = Layout { line_comment: "//", block_comments: true, indented: false };
}

pub fn words(text: &str, Layout { line_comment, block_comments, indented }: Layout) -> Vec<Word<'_>> {
    let (mut words, mut indents): (Vec<Word<'_>>, Vec<usize>) = (Vec::new(), Vec::new());
    let (mut rest, mut brackets, mut margin) = (text, 0i32, Some(0));
    while let Some(first) = rest.chars().next() {
        let offset = (text.len() - rest.len()) as u32;
        let until = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let length = if rest.starts_with("\\\n") {
            2
        } else if first.is_whitespace() {
            margin = if first == '\n' && brackets <= 0 { Some(0) } else { margin.map(|width| width + 1) };
            first.len_utf8()
        } else if rest.starts_with(line_comment) {
            rest.find('\n').unwrap_or(rest.len())
        } else if block_comments && rest.starts_with("/*") {
            until("*/", 2)
        } else {
            if let Some(width) = margin.take().filter(|_| indented) {
                indents.retain(|outer| *outer < width);
                words.extend(
                    std::iter::once(STATEMENT).chain(indents.iter().map(|_| INDENT)).map(|word| (offset, word)),
                );
                indents.push(width);
            }
            let (length, word) = word_at(rest, first);
            brackets += i32::from("([{".contains(first)) - i32::from(")]}".contains(first));
            if ")]}".contains(first) && words.last().is_some_and(|(_, last)| *last == ",") {
                words.pop();
            }
            words.extend((length > word.len()).then_some((offset, "\"")));
            words.extend((first != ';').then_some((offset, word)));
            length
        };
        rest = &rest[length..];
    }
    words
}

/// How much of `rest` the word takes, and the word. A string loses its quotes, which formatters change.
fn word_at(rest: &str, first: char) -> (usize, &str) {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote));
    let quoted = quote.and_then(|quote| {
        let (body, mut escaped) = (&rest[quote.len()..], false);
        let mut letters =
            body.char_indices().take_while(|(_, letter)| *letter != '\n' || quote.len() == 3 || quote == "`");
        let (end, _) = letters.find(|(at, letter)| {
            let was_escaped = std::mem::replace(&mut escaped, false);
            escaped = !was_escaped && *letter == '\\';
            !was_escaped && body[*at..].starts_with(quote)
        })?;
        Some((end + 2 * quote.len(), &body[..end]))
    });
    quoted.unwrap_or_else(|| {
        let length = if is_letter(first) {
            rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        (length, &rest[..length])
    })
}

#[cfg(test)]
mod tests {
    fn same(language: &str, a: &str, b: &str) -> bool {
        let language = crate::language_named(language).unwrap().layout();
        super::words(a, language)
            .iter()
            .map(|(_, word)| word)
            .eq(super::words(b, language).iter().map(|(_, word)| word))
    }

    #[test]
    fn layout_is_ignored_and_meaning_is_not() {
        assert!(same("python", "if a:\n  f('x', 1)  # why\n", "if a:\n\n    f(\n        \"x\",\n        1,\n    )\n"));
        assert!(same("typescript", "f(a); /* é */", "f(\n  a // why\n)"));
        assert!(!same("python", "if a:\n  f()\n  g()\n", "if a:\n  f()\ng()\n"));
        assert!(!same("python", "f('a b')", "f('a  b')"));
        assert!(!same("python", "f('a')", "f(a)"));
        assert!(!same("python", "f('\\'#', 1)", "f('\\'#', 2)"));
    }
}
