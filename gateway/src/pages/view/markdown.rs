//! Markdown as HTML. A note's own HTML is shown as text, nothing is loaded, and a link leads to a page of ours or the web.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use sightline_documents::Lines;
use sightline_documents::markdown::heading_text;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_WIKILINKS)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

pub struct Links<'a> {
    /// The address of the file that a target names, at a line or at 0.
    pub file_url: &'a dyn Fn(&str, u32) -> Option<String>,
    /// By the names that [`code_names`] gives.
    pub code_urls: HashMap<String, String>,
}

/// `refund()` names `refund`.
fn code_name(span: &str) -> &str {
    span.trim_end_matches("()")
}

/// What a note sets as code and could be a name.
pub fn code_names(text: &str) -> Vec<String> {
    let spans = Parser::new_ext(text, OPTIONS).filter_map(|event| match event {
        Event::Code(span) if !span.contains(char::is_whitespace) => Some(code_name(&span).to_owned()),
        _ => None,
    });
    spans.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Letters and digits alone suit both Obsidian's anchors and GitHub's. The prefix keeps it apart from the page's own ids.
fn heading_id(heading: &str) -> String {
    format!("note-{}", heading.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), ""))
}

impl Links<'_> {
    fn url(&self, link_type: LinkType, destination: &str) -> Option<String> {
        if link_type == LinkType::Email {
            return Some(format!("mailto:{destination}"));
        }
        if let Some(url) =
            url::Url::parse(destination).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"))
        {
            return Some(url.into());
        }
        let (target, anchor) = destination.split_once('#').unwrap_or((destination, ""));
        let [target, anchor] = [target, anchor].map(|part| match link_type {
            LinkType::WikiLink { .. } => part.trim().trim_end_matches('\\').into(),
            _ => percent_decode_str(part).decode_utf8_lossy(),
        });
        // GitHub's `#L12` or `#L12-L20`.
        let line = anchor.strip_prefix('L').and_then(|lines| lines.split('-').next()?.parse().ok());
        let file = if target.is_empty() { String::new() } else { (self.file_url)(&target, line.unwrap_or(0))? };
        Some(if line.is_some() || anchor.is_empty() { file } else { format!("{file}#{}", heading_id(&anchor)) })
    }
}

/// Turns a note's events into ones that are safe to write.
struct Sanitizer<'a> {
    text: &'a str,
    links: &'a Links<'a>,
    /// The bytes of the line to mark.
    marked: Range<usize>,
    has_marked: bool,
    /// For each link or image that is open, the tag that ends it.
    open_links: Vec<&'static str>,
}

impl<'a> Sanitizer<'a> {
    fn event(&mut self, event: Event<'a>, span: Range<usize>) -> Event<'a> {
        let markup = |markup: Markup| Event::InlineHtml(markup.into_string().into());
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => markup(self.words(&text, span)),
            Event::Code(code) => {
                let url = self.links.code_urls.get(code_name(&code)).filter(|_| self.open_links.is_empty());
                let code = html! { @if let Some(url) = url { a href=(url) { code { (&*code) } } } @else { code { (&*code) } } };
                markup(self.mark(code, span))
            }
            // An image becomes a link, as the pages load nothing from elsewhere.
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let (start, end) = match self.links.url(link_type, &dest_url) {
                    _ if !self.open_links.is_empty() => ("<span>".to_owned(), "</span>"),
                    Some(url) => (format!("<a href=\"{}\">", html! { (url) }.into_string()), "</a>"),
                    None => ("<span class=\"broken\" title=\"This link leads to no file\">".to_owned(), "</span>"),
                };
                self.open_links.push(end);
                Event::InlineHtml(start.into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::InlineHtml(self.open_links.pop().unwrap_or_default().into())
            }
            Event::Start(Tag::Heading { level, .. }) => {
                let id = Some(heading_id(heading_text(&self.text[span])).into());
                Event::Start(Tag::Heading { level, id, classes: Vec::new(), attrs: Vec::new() })
            }
            Event::Start(Tag::HtmlBlock | Tag::MetadataBlock(_) | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock | TagEnd::MetadataBlock(_)) => Event::End(TagEnd::CodeBlock),
            // An alignment would be written as an inline style, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            other => other,
        }
    }

    fn words(&mut self, words: &str, span: Range<usize>) -> Markup {
        if self.text.get(span.clone()) != Some(words) {
            return self.mark(html! { (words) }, span);
        }
        // A block of code comes as one text of many lines.
        let mut start = span.start;
        html! {
            @for line in words.split_inclusive('\n') {
                @let span = start..{ start += line.len(); start };
                (self.mark(html! { (line) }, span))
            }
        }
    }

    fn mark(&mut self, content: Markup, span: Range<usize>) -> Markup {
        if span.start >= self.marked.end || span.end <= self.marked.start {
            return content;
        }
        let is_first = !std::mem::replace(&mut self.has_marked, true);
        html! { mark id=[is_first.then_some("line")] { (content) } }
    }
}

/// Marks `line`, unless that is 0. None if nothing of that line is shown.
pub fn render(text: &str, line: u32, links: &Links) -> Option<Markup> {
    let text = &text.replace("\r\n", "\n");
    let lines = Lines::new(text);
    let marked =
        lines.start_of(line).map_or(0..0, |start| start..lines.start_of(line.saturating_add(1)).unwrap_or(text.len()));
    let mut sanitizer = Sanitizer { text, links, marked, has_marked: false, open_links: Vec::new() };
    let events = Parser::new_ext(text, OPTIONS).into_offset_iter().map(|(event, span)| sanitizer.event(event, span));
    let mut written = String::new();
    pulldown_cmark::html::push_html(&mut written, events);
    (line == 0 || sanitizer.has_marked).then_some(PreEscaped(written))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &str, line: u32) -> Option<String> {
        let file_url = |target: &str, line| matches!(target, "A b" | "a.py").then(|| format!("/{target}?{line}"));
        let code_urls = HashMap::from([("total".to_owned(), "/total".to_owned())]);
        render(text, line, &Links { file_url: &file_url, code_urls }).map(Markup::into_string)
    }

    #[test]
    fn links_lead_to_files_lines_headings_and_code() {
        for (text, link) in [
            ("[[A b|label]]", r#"<a href="/A b?0">label</a>"#),
            ("[label](A%20b#part-two)", r#"<a href="/A b?0#note-parttwo">label</a>"#),
            ("[label](a.py#L12-L14)", r#"<a href="/a.py?12">label</a>"#),
            ("`total()`", r#"<a href="/total"><code>total()</code></a>"#),
            ("![a chart](https://example.com/a.png)", r#"<a href="https://example.com/a.png">a chart</a>"#),
            ("## Part two", r#"<h2 id="note-parttwo">"#),
        ] {
            assert!(rendered(text, 0).unwrap().contains(link), "{:?}", rendered(text, 0));
        }
    }

    #[test]
    fn a_note_brings_no_markup_of_its_own() {
        for text in [
            "<script>alert(1)</script>",
            "a <img src=x onerror=alert(1)> b",
            "[a](javascript:alert(1)) [[javascript:alert(1)]] <javascript:alert(1)> [a](//example.com) ![a](data:text/html,a)",
            "| a |\n|:-:|\n| <img src=x> |",
            "```\"><img src=x>\n<img src=x>\n```",
            "---\ntitle: <img src=x>\n---",
        ] {
            let html = rendered(text, 0).unwrap();
            assert!(["<script", "<img", "href", "style="].iter().all(|markup| !html.contains(markup)), "{html}");
        }
        assert!(rendered("[a](<https://example.com/#'\"x>)", 0).unwrap().contains(r#"#'%22x">"#));
    }

    #[test]
    fn the_line_that_was_asked_for_is_marked_whatever_the_line_ends() {
        for end in ["\n", "\r\n"] {
            let text = ["one", "two", "", "```", "three", "four", "```"].join(end);
            assert!(rendered(&text, 2).unwrap().contains(r#"<mark id="line">two</mark>"#));
            assert!(rendered(&text, 6).unwrap().contains("three\n<mark id=\"line\">four\n</mark>"));
            assert_eq!([rendered(&text, 3), rendered(&text, u32::MAX)], [None, None]);
        }
    }
}
