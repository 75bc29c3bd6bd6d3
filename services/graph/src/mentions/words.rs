//! Whole words in text, as `grep -w` finds them.

/// Joins the steps of an ORM's lookup, as in `project__name`.
const STEP: &str = "__";
const LINE_BYTES: usize = 160;

pub fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The steps of a word that is a lookup.
pub fn parts(word: &str) -> impl Iterator<Item = &str> {
    let is_lookup = word.len() > 3 && word.trim_matches('_').contains(STEP);
    is_lookup.then(|| word.split(STEP)).into_iter().flatten().filter(|part| !part.is_empty())
}

/// The offsets at which `name` is a whole word or, with `as_step`, a step of a lookup.
pub fn occurrences<'a>(text: &'a str, name: &'a str, as_step: bool) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), name.as_bytes()).filter(move |at| {
        let (before, after) = (&text[..*at], &text[at + name.len()..]);
        let starts = !name.starts_with(is_word)
            || !before.ends_with(is_word)
            || as_step && before.strip_suffix(STEP).is_some_and(|it| it.ends_with(char::is_alphanumeric));
        let ends = !name.ends_with(is_word)
            || !after.starts_with(is_word)
            || as_step && after.strip_prefix(STEP).is_some_and(|it| it.starts_with(char::is_alphanumeric));
        starts && ends
    })
}

/// Which eighths of a text, as bits. They are cut at line ends, so no word spans two.
#[derive(Clone, Copy, Default)]
pub struct Eighths(pub u8);

impl Eighths {
    pub const ALL: Eighths = Eighths(u8::MAX);

    /// Each with its number and its offset.
    pub fn of(self, text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
        let cut = move |number: usize| match text.len() * number / 8 {
            _ if number == 0 => 0,
            near => memchr::memchr(b'\n', &text.as_bytes()[near..]).map_or(text.len(), |end| near + end),
        };
        (0..8).filter(move |number| self.0 >> number & 1 == 1).map(move |number| {
            let start = cut(number);
            (number, start, &text[start..cut(number + 1)])
        })
    }
}

/// A text, with the means to find the lines of offsets and the text of lines.
pub struct Lines {
    text: Box<str>,
    starts: Box<[u32]>,
}

impl Lines {
    pub fn new(text: String) -> Lines {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1));
        Lines { starts: starts.collect(), text: text.into() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.starts) + size_of::<Lines>()
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start as usize <= offset) as u32
    }

    /// The line without its margins. A long one is cut to the part around `word`.
    pub fn excerpt(&self, line: u32, word: &str) -> String {
        let Some(start) = line.checked_sub(1).and_then(|index| self.starts.get(index as usize)) else {
            return String::new();
        };
        let end = self.starts.get(line as usize).map_or(self.text.len(), |next| *next as usize);
        let text = self.text[*start as usize..end].trim();
        if text.len() <= LINE_BYTES {
            return text.to_owned();
        }
        let from =
            text.floor_char_boundary(occurrences(text, word, true).next().unwrap_or(0).saturating_sub(LINE_BYTES / 3));
        let to = text.floor_char_boundary(from + LINE_BYTES);
        [if from > 0 { "…" } else { "" }, &text[from..to], if to < text.len() { "…" } else { "" }].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_only_as_a_whole_word() {
        let found = |text, name, as_step| occurrences(text, name, as_step).collect::<Vec<_>>();
        assert_eq!(found("name names _name é.name éname", "name", false), [0, 20]);
        assert_eq!(found("a__name__gt __name__", "name", false), [0; 0]);
        assert_eq!(found("a__name__gt __name__", "name", true), [3]);
        assert_eq!(found("a.$el b$el", "$el", false), [2, 7]);
    }

    #[test]
    fn the_eighths_of_a_text_hold_all_of_it_and_cut_no_line() {
        for text in ["", "one line", "é\n", "\n\na\nlonger é line\n", &"a line of é\n".repeat(21)] {
            let parts: Vec<_> = Eighths::ALL.of(text).collect();
            assert_eq!(parts.iter().map(|(.., part)| *part).collect::<String>(), text);
            for (_, start, part) in parts {
                assert!(text[start..].starts_with(part) && (start == 0 || part.is_empty() || part.starts_with('\n')));
            }
        }
    }

    #[test]
    fn a_long_line_is_cut_around_the_word() {
        let text = format!("first\n  {} needle {}\n", "é".repeat(200), "x".repeat(200));
        let excerpt = Lines::new(text).excerpt(2, "needle");
        assert!(excerpt.starts_with('…') && excerpt.ends_with('…') && excerpt.contains(" needle "), "{excerpt}");
    }
}
