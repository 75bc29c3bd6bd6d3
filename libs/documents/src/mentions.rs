//! The names of code in a piece of prose.

use std::sync::LazyLock;

use regex::Regex;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w][\w./:#-]*\w|\w").expect("a valid pattern"));

/// Each name with its line number and line. A plain word counts only if it is set as code, called, or said to be a table.
pub fn mentions(text: &str) -> Vec<(&str, u32, &str)> {
    let (mut found, mut in_fence) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim_start().starts_with("```") {
            in_fence = !in_fence;
            continue;
        }
        let (mut in_span, mut read) = (false, 0);
        for word in WORD.find_iter(line) {
            in_span ^= line[read..word.start()].matches('`').count() % 2 == 1;
            read = word.start();
            let (name, after) = (word.as_str(), &line[word.end()..]);
            let has_hump = name.chars().zip(name.chars().skip(1)).any(|(a, b)| a.is_lowercase() && b.is_uppercase());
            let is_whole_span = in_span && line[..word.start()].ends_with('`') && after.starts_with(['`', '(']);
            let is_called = after.starts_with("()") || in_fence && after.starts_with('(');
            if is_whole_span
                || is_called
                || has_hump
                || name.contains(['_', '.', '/', ':'])
                || after.starts_with(" table")
            {
                // `path.py:12` and `path.py#L12` name the file.
                let bare = name.split('#').next().unwrap_or(name);
                let bare = bare
                    .rsplit_once(':')
                    .filter(|(_, line)| line.parse::<u32>().is_ok())
                    .map_or(bare, |(path, _)| path);
                found.push((bare, number, line));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn plain_words_are_no_mentions() {
        let text = "We total the orders table in `total`, see Cart.add, shop/cart.py:12 and refund().\nA total is `not a name`.";
        let names: Vec<&str> = super::mentions(text).into_iter().map(|(name, ..)| name).collect();
        assert_eq!(names, ["orders", "total", "Cart.add", "shop/cart.py", "refund"]);
    }
}
