//! The tags and the expressions of a component's markup. Each part is a slice of the file.

use crate::tree::blank;

const VOID: &str = "area base br col embed hr img input link meta source track wbr";

pub struct Attribute<'a> {
    /// Empty for Svelte's `{value}`.
    pub name: &'a str,
    /// Without its quotes, and with its braces.
    pub value: Option<&'a str>,
}

pub struct Tag<'a> {
    pub name: &'a str,
    pub attributes: Vec<Attribute<'a>>,
    /// It has no closing tag.
    pub is_void: bool,
}

impl<'a> Tag<'a> {
    pub fn attribute(&self, name: &str) -> Option<&Attribute<'a>> {
        self.attributes.iter().find(|it| it.name == name)
    }
}

pub enum Token<'a> {
    Open(Tag<'a>),
    Close(&'a str),
    /// A script or a style, with its content.
    Raw(Tag<'a>, &'a str),
    /// What stands between the braces.
    Code(&'a str),
}

/// How code is set off from text.
#[derive(Clone, Copy, PartialEq)]
pub enum Braces {
    Single,
    Double,
}

/// The length of the `{…}` that starts `text`, or of all of it if that never closes.
pub fn braced(text: &str) -> usize {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0, 0);
    let past = |from: usize, end: &str| text[from..].find(end).map(|found| from + found + end.len() - 1);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return at + 1,
            b'}' => depth -= 1,
            b'\\' => at += 1,
            b'/' if bytes.get(at + 1) == Some(&b'*') => at = past(at + 2, "*/").unwrap_or(bytes.len()),
            b'/' if bytes.get(at + 1) == Some(&b'/') => at = past(at, "\n").unwrap_or(bytes.len()),
            b'"' | b'\'' | b'`' => {
                let ends = |end: &usize| bytes[*end] == byte && bytes[end - 1] != b'\\';
                let mut line = (at + 1..bytes.len()).take_while(|end| byte == b'`' || bytes[*end] != b'\n');
                at = line.find(ends).unwrap_or(at);
            }
            _ => {}
        }
        at += 1;
    }
    text.len()
}

/// The length of `text` up to the first letter that `ends` it. Single braces hide what they hold.
fn until(text: &str, braces: Braces, ends: impl Fn(char) -> bool) -> usize {
    let mut at = 0;
    while let Some(letter) = text[at..].chars().next().filter(|letter| !ends(*letter)) {
        at += if letter == '{' && braces == Braces::Single { braced(&text[at..]) } else { letter.len_utf8() };
    }
    at
}

/// The tag whose name starts `text`, and what follows it.
fn tag(text: &str, braces: Braces) -> (Tag<'_>, &str) {
    let is_end = |letter: char| letter.is_whitespace() || matches!(letter, '>' | '/');
    let (name, mut rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    let mut tag = Tag { name, attributes: Vec::new(), is_void: VOID.split(' ').any(|void| void == name) };
    loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix('/') {
            tag.is_void |= after.starts_with('>');
            rest = after;
            continue;
        }
        if rest.is_empty() || rest.starts_with('>') {
            return (tag, rest.get(1..).unwrap_or(rest));
        }
        let (name, after) = rest.split_at(until(rest, braces, |letter| is_end(letter) || letter == '='));
        let mut attribute = if name.starts_with('{') {
            Attribute { name: "", value: Some(name) }
        } else {
            Attribute { name, value: None }
        };
        rest = after;
        if let Some(value) = after.trim_start().strip_prefix('=').map(str::trim_start) {
            let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''));
            let value = &value[usize::from(quote.is_some())..];
            let ends = |letter: char| quote.map_or(letter.is_whitespace() || letter == '>', |quote| letter == quote);
            let (value, after) = value.split_at(until(value, braces, ends));
            let value = match value.strip_suffix('/').filter(|_| quote.is_none() && after.starts_with('>')) {
                Some(value) => {
                    tag.is_void = true;
                    value
                }
                None => value,
            };
            attribute.value = Some(value);
            rest = after.get(usize::from(quote.is_some())..).unwrap_or(after);
        }
        tag.attributes.push(attribute);
    }
}

fn split<'a>(text: &'a str, end: &str) -> (&'a str, &'a str) {
    text.split_once(end).unwrap_or(text.split_at(text.len()))
}

pub fn tokens(mut rest: &str, braces: Braces) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(['<', '{'])?..];
            let token;
            (token, rest) = match &rest[1..] {
                after if rest.starts_with("<!--") => (None, split(after, "-->").1),
                after if rest.starts_with("</") => {
                    let (name, after) = split(&after[1..], ">");
                    (Some(Token::Close(name.trim_end())), after)
                }
                after if rest.starts_with('<') && after.starts_with(char::is_alphabetic) => match tag(after, braces) {
                    (tag, after) if matches!(tag.name, "script" | "style") && !tag.is_void => {
                        let (content, after) = split(after, &["</", tag.name].concat());
                        (Some(Token::Raw(tag, content)), after)
                    }
                    (tag, after) => (Some(Token::Open(tag)), after),
                },
                after if braces == Braces::Double && rest.starts_with("{{") => {
                    let (code, after) = split(&after[1..], "}}");
                    (Some(Token::Code(code)), after)
                }
                _ if braces == Braces::Single && rest.starts_with('{') => {
                    let (code, after) = rest.split_at(braced(rest));
                    (Some(Token::Code(code[1..].strip_suffix('}').unwrap_or(&code[1..]))), after)
                }
                after => (None, after),
            };
            if token.is_some() {
                return token;
            }
        }
    })
}

/// The component's own scripts, which stand outside its other elements.
pub fn scripts(source: &str) -> impl Iterator<Item = (Tag<'_>, &str)> {
    let mut depth = 0u32;
    let is_holder = |name: &str| matches!(name, "template" | "svelte:head");
    tokens(source, Braces::Double).filter_map(move |token| match token {
        Token::Raw(tag, code) => {
            let is_inside_a_string = source[..code.as_ptr().addr() - source.as_ptr().addr()]
                .rsplit_once("<script")
                .is_some_and(|(before, _)| before.ends_with(['`', '"', '\'']));
            (tag.name == "script" && depth == 0 && !is_inside_a_string).then_some((tag, code))
        }
        Token::Open(tag) => {
            depth += u32::from(is_holder(tag.name) && !tag.is_void);
            None
        }
        Token::Close(name) => {
            depth = depth.saturating_sub(is_holder(name).into());
            None
        }
        Token::Code(_) => None,
    })
}

pub fn only_scripts(source: &str) -> Option<Vec<u8>> {
    let mut masked = source.as_bytes().to_vec();
    blank(&mut masked, 0..source.len());
    for (_, code) in scripts(source) {
        let start = code.as_ptr().addr() - source.as_ptr().addr();
        masked[start..][..code.len()].copy_from_slice(code.as_bytes());
        // The next script starts a new statement.
        masked.get_mut(start + code.len()).into_iter().for_each(|end| *end = b';');
    }
    Some(masked)
}
