//! Writing indexed text into Markdown so that it stays text.

/// As a code span on one line, whatever backticks it holds.
pub fn code(text: &str) -> String {
    if text.len() <= 240 && memchr::memchr3(b'`', b'\n', b'\r', text.as_bytes()).is_none() {
        return ["`", text, "`"].concat();
    }
    let text = clip(text, 240).replace(['\n', '\r'], " ");
    let fence = "`".repeat(longest_run(&text) + 1);
    if fence.len() == 1 { format!("`{text}`") } else { format!("{fence} {text} {fence}") }
}

/// A fence that `body` cannot close.
pub fn fence(body: &str) -> String {
    "`".repeat(longest_run(body).max(2) + 1)
}

fn longest_run(text: &str) -> usize {
    let rest = text.find('`').map_or("", |first| &text[first..]);
    rest.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// For a quoted label in a Mermaid diagram.
pub fn label(text: &str) -> String {
    let escape = |letter: char| {
        if letter.is_alphanumeric() || " _./:-".contains(letter) {
            letter.to_string()
        } else {
            format!("#{};", u32::from(letter))
        }
    };
    clip(text, 60).chars().map(escape).collect()
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_break_out() {
        assert_eq!(code("a` <b>\nc"), "`` a` <b> c ``");
        assert_eq!(fence("````rust"), "`````");
        assert_eq!(label("a\"] --> b"), "a#34;#93; --#62; b");
    }
}
