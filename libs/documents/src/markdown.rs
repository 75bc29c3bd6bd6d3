//! A note's structure, as Obsidian sees it. Nothing inside code or a `%%` comment is a link or a tag.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::front_matter::FrontMatter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Heading(u8),
    Paragraph,
    List,
    Quote,
    Table,
    Code,
}

/// A block at the top level of the note.
#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// A name or path. Empty for a link within the note.
    pub target: String,
    /// What follows the first `#`: headings, or `^` and a block's id.
    pub anchor: String,
    pub is_embed: bool,
    pub offset: usize,
}

#[derive(Debug, Default)]
pub struct Note {
    pub front: FrontMatter,
    pub blocks: Vec<Block>,
    /// Every heading's text, those inside callouts and lists too.
    pub headings: Vec<String>,
    pub links: Vec<Link>,
    pub urls: usize,
    /// As written, from the front matter and then the body.
    pub tags: Vec<String>,
    /// What looks like a tag but is a number or a colour.
    pub ignored_tags: Vec<String>,
    pub block_ids: Vec<String>,
    /// Code and comments, in order.
    pub opaque: Vec<Range<usize>>,
}

impl Note {
    /// `text` has `\n` line ends.
    pub fn parse(text: &str) -> Note {
        let mut note = Note { front: FrontMatter::parse(text), ..Note::default() };
        let listed = ["tags", "tag"].map(|key| note.front.strings(key)).concat();
        let listed = listed.iter().flat_map(|item| item.split(',')).flat_map(|item| item.split(" #"));
        note.tags.extend(listed.map(|tag| tag.trim().trim_start_matches('#').to_owned()).filter(|tag| !tag.is_empty()));
        note.read_blocks(text);
        note.read_inline(text);
        let opaque = &note.opaque;
        note.links.retain(|link| !is_within(opaque, link.offset));
        note.links.sort_by_key(|link| link.offset);
        note
    }

    pub fn aliases(&self) -> Vec<String> {
        ["aliases", "alias"].map(|key| self.front.strings(key)).concat()
    }

    pub fn is_opaque(&self, offset: usize) -> bool {
        is_within(&self.opaque, offset)
    }

    fn read_blocks(&mut self, text: &str) {
        let (start, mut depth) = (self.front.body_start, 0);
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
        for (event, span) in Parser::new_ext(&text[start..], options).into_offset_iter() {
            let span = start + span.start..start + span.end;
            match event {
                Event::Start(tag) => {
                    if depth == 0 {
                        self.blocks.push(Block { kind: block_kind(&tag), span: span.clone() });
                    }
                    depth += 1;
                    match tag {
                        Tag::CodeBlock(_) => self.opaque.push(span),
                        Tag::Link { link_type: LinkType::Email, .. } => {}
                        Tag::Link { dest_url, .. } => self.add_markdown_link(&dest_url, false, span.start),
                        Tag::Image { dest_url, .. } => self.add_markdown_link(&dest_url, true, span.start),
                        _ => {}
                    }
                }
                Event::End(tag) => {
                    depth -= 1;
                    self.headings
                        .extend(matches!(tag, TagEnd::Heading(_)).then(|| heading_text(&text[span]).to_owned()));
                }
                Event::Code(_) | Event::InlineHtml(_) => self.opaque.push(span),
                _ => {}
            }
        }
    }

    fn add_markdown_link(&mut self, url: &str, is_embed: bool, offset: usize) {
        let has_scheme = url.split_once(':').is_some_and(|(scheme, _)| {
            !scheme.is_empty() && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
        });
        if has_scheme || url.starts_with("//") {
            self.urls += 1;
        } else if !url.is_empty() {
            let (target, anchor) = url.split_once('#').unwrap_or((url, ""));
            let decoded = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
            self.links.push(Link { target: decoded(target), anchor: decoded(anchor), is_embed, offset });
        }
    }

    /// Finds what CommonMark does not know: wikilinks, tags, block ids and comments.
    fn read_inline(&mut self, text: &str) {
        let (mut next, mut comments) = (0, Vec::new());
        let is_mark = |byte: &u8| matches!(byte, b'[' | b'#' | b'^' | b'%');
        while let Some(offset) = text.as_bytes()[next..].iter().position(is_mark).map(|found| next + found) {
            next = offset + 1;
            let (before, rest) = text.split_at(offset);
            if self.is_opaque(offset) || before.ends_with('\\') {
                continue;
            }
            let follows_space = before.chars().next_back().is_none_or(char::is_whitespace);
            let in_body = offset >= self.front.body_start;
            if let Some(inner) = wikilink(rest) {
                let address = inner.split('|').next().unwrap_or_default().trim_end_matches('\\');
                let (target, anchor) = address.split_once('#').unwrap_or((address, ""));
                let (target, anchor) = (target.trim().to_owned(), anchor.trim().to_owned());
                self.links.push(Link { target, anchor, is_embed: before.ends_with('!'), offset });
                next = offset + inner.len() + 4;
            } else if in_body && let Some(length) = rest.strip_prefix("%%").and_then(|comment| comment.find("%%")) {
                next = offset + length + 4;
                comments.push(offset..next);
            } else if in_body && follows_space && rest.starts_with('#') {
                self.add_tag(&rest[1..]);
            } else if in_body && let Some(rest) = rest.strip_prefix('^') {
                let length = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
                let (id, after) = rest.split_at(length.unwrap_or(rest.len()));
                let after = after.trim_start_matches(' ');
                self.block_ids
                    .extend((!id.is_empty() && (after.is_empty() || after.starts_with('\n'))).then(|| id.to_owned()));
            }
        }
        self.opaque.retain(|span| !is_within(&comments, span.start));
        self.opaque.append(&mut comments);
        self.opaque.sort_by_key(|span| span.start);
    }

    fn add_tag(&mut self, rest: &str) {
        let is_part = |letter: char| {
            letter.is_alphanumeric() || "_-/".contains(letter) || unicode_normalization::char::is_combining_mark(letter)
        };
        let tag = rest[..rest.find(|letter| !is_part(letter)).unwrap_or(rest.len())].trim_end_matches('/');
        let is_colour = matches!(tag.len(), 3 | 6) && tag.chars().all(|letter| letter.is_ascii_hexdigit());
        if is_colour || !tag.chars().any(char::is_alphabetic) {
            self.ignored_tags.extend((!tag.is_empty()).then(|| tag.to_owned()));
        } else {
            self.tags.push(tag.to_owned());
        }
    }
}

fn is_within(spans: &[Range<usize>], offset: usize) -> bool {
    spans[..spans.partition_point(|span| span.start <= offset)].last().is_some_and(|span| span.contains(&offset))
}

/// What stands between the brackets, if `text` starts with a wikilink.
fn wikilink(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("[[")?;
    let window = &rest[..rest.floor_char_boundary(1024)];
    let inner = &window[..window.find("]]")?];
    let is_link = !inner.trim().is_empty() && !inner.contains('\n') && !inner.starts_with('[') && !inner.contains("[[");
    is_link.then_some(inner)
}

fn block_kind(tag: &Tag) -> BlockKind {
    match tag {
        Tag::Heading { level, .. } => BlockKind::Heading(*level as u8),
        Tag::List(_) => BlockKind::List,
        Tag::BlockQuote(_) => BlockKind::Quote,
        Tag::Table(_) => BlockKind::Table,
        Tag::CodeBlock(_) | Tag::HtmlBlock => BlockKind::Code,
        _ => BlockKind::Paragraph,
    }
}

pub fn heading_text(source: &str) -> &str {
    let line = source.lines().next().unwrap_or_default().trim().trim_start_matches('#').trim_start();
    let unclosed = line.trim_end_matches('#');
    if unclosed.ends_with(' ') { unclosed.trim_end() } else { line }
}

/// How tags are compared.
pub fn tag_key(tag: &str) -> String {
    use unicode_normalization::UnicodeNormalization;

    tag.trim().trim_start_matches('#').nfc().collect::<String>().to_lowercase().replace(['_', ' '], "-")
}

/// What a reader sees of some Markdown, on one line: links give their labels, and emphasis and embeds go.
pub fn plain(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    let mut in_image = false;
    for event in Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Text(part) | Event::Code(part) if !in_image => text.push_str(&part),
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak | Event::Start(Tag::List(_)) => text.push(' '),
            _ => {}
        }
    }
    let (mut shown, mut rest) = (String::with_capacity(text.len()), text.as_str());
    while let Some(start) = rest.find("[[") {
        let (before, inner) = (&rest[..start], wikilink(&rest[start..]));
        match (inner, before.strip_suffix('!')) {
            (Some(_), Some(before)) => shown.push_str(before),
            (Some(inner), None) => shown.extend([before, inner.rsplit(['|', '#']).next().unwrap_or(inner)]),
            (None, _) => shown.push_str(&rest[..=start]),
        }
        rest = &rest[start + inner.map_or(1, |inner| inner.len() + 4)..];
    }
    shown.push_str(rest);
    text.clear();
    shown.split_whitespace().for_each(|word| text.extend([word, " "]));
    text.pop();
    text
}
