//! What a README says that its project is.

use std::sync::LazyLock;

use regex::Regex;
use sightline_documents::markdown::{BlockKind, Note, plain};
use sightline_documents::shorten;

/// Further paragraphs are taken until there is this much.
const ENOUGH_CHARS: usize = 500;
const MAX_CHARS: usize = 1000;

static HTML: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->|</?[a-zA-Z][a-zA-Z0-9]*(\s[^>]*)?/?>").expect("the pattern is valid"));

/// Its title and first paragraphs as plain text, without badges, pictures and HTML.
pub fn opening(text: &str) -> String {
    let (mut title, mut paragraphs) = (None, Vec::<String>::new());
    for block in Note::parse(text).blocks {
        let source = &text[block.span];
        let words = match source.starts_with('<') {
            true => plain(&HTML.replace_all(source, " ").split_whitespace().collect::<Vec<_>>().join(" ")),
            false => plain(source),
        };
        let is_heading = matches!(block.kind, BlockKind::Heading(_)) || source.starts_with("<h");
        // reStructuredText's directives and fields read as paragraphs here.
        let is_prose = words.split(' ').count() > 2 && !source.starts_with("..") && !source.starts_with(':');
        match block.kind {
            _ if is_heading && !paragraphs.is_empty() => break,
            _ if is_heading => title = title.or(Some(words).filter(|words| !words.is_empty())),
            BlockKind::Paragraph | BlockKind::List | BlockKind::Quote if is_prose => paragraphs.push(words),
            BlockKind::Code if is_prose && source.starts_with('<') => paragraphs.push(words),
            _ => {}
        }
        if paragraphs.iter().map(String::len).sum::<usize>() >= ENOUGH_CHARS {
            break;
        }
    }
    shorten(&title.into_iter().chain(paragraphs).collect::<Vec<_>>().join("\n"), MAX_CHARS)
}

#[cfg(test)]
mod tests {
    use super::opening;

    #[test]
    fn badges_and_html_are_passed_over() {
        let markdown = "# Shop\n\n[![Build is passing](a.svg)](b)\n\nA **web** shop for [tea](c).\n\n## Install\n\nRun the installer first.";
        let html = "<!-- An old <b>logo</b> -->\n\n<h1 align=\"center\">Shop</h1>\n\n<p>\n  <i>A web shop for tea.</i>\n</p>\n";
        let rst = "====\nShop\n====\n\n.. image:: a.svg\n   :alt: Build is passing\n\nA web shop for tea.\n";
        assert_eq!([markdown, html].map(opening), ["Shop\nA web shop for tea."; 2]);
        assert!(opening(rst).ends_with("Shop\nA web shop for tea."));
    }
}
