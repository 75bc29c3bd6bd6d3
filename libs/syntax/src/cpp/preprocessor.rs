//! Hides from the grammar what would confuse it: directives, branches that cannot follow each other, and macros that
//! stand where no expression or type can. Nothing is expanded.

use std::ops::Range;

use crate::facts::Span;
use crate::frameworks::rows::is_among;
use crate::tree::blank;

const SPECIFIERS: &str = "class const constexpr enum explicit extern friend inline mutable namespace new operator return \
    static struct thread_local typedef typename union using virtual volatile";
const TRAILING: &str = "const final noexcept override";
const STATEMENTS: &str = "catch for if return switch while";
/// Their titles are strings, and their blocks are tests.
pub const CATCH_TESTS: &str = "SCENARIO TEST_CASE TEST_CASE_METHOD TEMPLATE_TEST_CASE";

#[derive(Clone, Copy)]
pub enum Hidden {
    Directive(Span),
    /// A macro's name, with its arguments if it has any.
    Macro(Span),
}

impl Hidden {
    pub fn span(self) -> Span {
        let (Hidden::Directive(span) | Hidden::Macro(span)) = self;
        span
    }
}

pub struct Scanned {
    pub masked: Vec<u8>,
    /// In source order.
    pub hidden: Vec<Hidden>,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
    starts_line: bool,
}

fn span(range: Range<usize>) -> Span {
    Span { start: range.start as u32, end: range.end as u32 }
}

pub fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| is_letter(first) && !first.is_ascii_digit())
}

/// By convention.
pub fn is_macro(text: &str) -> bool {
    is_word(text) && text.len() > 2 && !text.contains(char::is_lowercase)
}

/// The length of the comment, string, word or mark that starts `rest`.
pub fn length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let past = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
    match bytes {
        [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
        [b'/', b'*', ..] => past(2, "*/"),
        [b'R', b'"', ..] => rest[2..].split_once('(').map_or(1, |(mark, _)| past(2, &[")", mark, "\""].concat())),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while bytes.get(at).is_some_and(|byte| byte != quote && *byte != b'\n') {
                at += if bytes[at..].starts_with(b"\\\r\n") { 3 } else { 1 + usize::from(bytes[at] == b'\\') };
            }
            if bytes.get(at) == Some(quote) { at + 1 } else { 1 }
        }
        [first, ..] if is_letter(*first) => {
            let goes_on = |byte: &&u8| is_letter(**byte) || **byte == b'\'' && first.is_ascii_digit();
            bytes.iter().take_while(goes_on).count()
        }
        [b':', b':', ..] => 2,
        _ => 1,
    }
}

/// The length of the directive that starts `rest`, without a comment that ends it.
fn directive_length(rest: &str) -> usize {
    let (mut at, mut end) = (0, 0);
    while at < rest.len() && !rest[at..].starts_with('\n') {
        let joins = ["\\\n", "\\\r\n"].into_iter().find(|it| rest[at..].starts_with(it));
        let is_code = !rest[at..].starts_with("//")
            && !rest[at..].starts_with("/*")
            && !rest.as_bytes()[at].is_ascii_whitespace();
        at += joins.map_or_else(|| length(&rest[at..]), str::len);
        end = if is_code { at } else { end };
    }
    end
}

/// An `#if` that is open.
struct Conditional {
    /// The first token of the current branch.
    first: usize,
    /// The current branch is left out.
    is_skipped: bool,
    /// A branch has been kept that no other can follow.
    is_settled: bool,
}

/// Whether these are whole statements, declarations or items of a list.
fn is_whole(tokens: &[Token]) -> bool {
    let depth =
        tokens.iter().map(|it| i32::from(matches!(it.text, "{" | "(")) - i32::from(matches!(it.text, "}" | ")")));
    depth.sum::<i32>() == 0 && tokens.last().is_none_or(|last| matches!(last.text, ";" | "}" | "," | ":"))
}

pub fn scan(source: &str) -> Scanned {
    let mut scanned = Scanned { masked: source.as_bytes().to_vec(), hidden: Vec::new() };
    let (mut tokens, mut open, mut at, mut starts_line) = (Vec::new(), Vec::<Conditional>::new(), 0, true);
    while let Some(&byte) = source.as_bytes().get(at) {
        if byte.is_ascii_whitespace() {
            (at, starts_line) = (at + 1, starts_line || byte == b'\n');
            continue;
        }
        let (rest, is_directive) = (&source[at..], byte == b'#' && starts_line);
        let text = &rest[..if is_directive { directive_length(rest) } else { length(rest) }];
        let (range, is_comment) = (at..at + text.len(), text.starts_with("//") || text.starts_with("/*"));
        if is_directive || !is_comment && open.iter().any(|it| it.is_skipped) {
            blank(&mut scanned.masked, range.clone());
        } else if !is_comment {
            tokens.push(Token { text, start: at, starts_line });
        }
        if is_directive {
            scanned.hidden.push(Hidden::Directive(span(range.clone())));
            match (text[1..].trim_start(), open.last_mut()) {
                (word, _) if word.starts_with("if") => {
                    open.push(Conditional { first: tokens.len(), is_skipped: word == "if 0", is_settled: false })
                }
                (word, Some(last)) if word.starts_with("el") => {
                    last.is_settled |= !is_whole(&tokens[last.first..]);
                    (last.first, last.is_skipped) = (tokens.len(), last.is_settled);
                }
                (word, _) if word.starts_with("endif") => _ = open.pop(),
                _ => {}
            }
        }
        (at, starts_line) = (range.end, starts_line && is_comment);
    }
    hide_macros(&tokens, &mut scanned);
    scanned.hidden.sort_by_key(|hidden| hidden.span());
    scanned
}

/// What a pair of braces holds.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Declarations,
    Statements,
    /// An enum's members, or an initialiser's items.
    List,
}

fn hide_macros(tokens: &[Token], scanned: &mut Scanned) {
    // The words and marks of the current statement that are kept, and are outside its parentheses.
    let (mut open, mut statement, mut at, mut parentheses) = (Vec::new(), Vec::<&str>::new(), 0, 0u32);
    while let Some(token) = tokens.get(at) {
        let holds = open.last().map_or(Holds::Declarations, |(holds, _)| *holds);
        if let Some(close) = wrapped_type(&statement, &tokens[at..]).filter(|_| holds == Holds::Declarations) {
            let (name, close) = (token.start..token.start + token.text.len(), tokens[at + close].start);
            blank(&mut scanned.masked, name.start..tokens[at + 1].start + 1);
            blank(&mut scanned.masked, close..close + 1);
            scanned.hidden.push(Hidden::Macro(span(name)));
            statement.push("int");
            at += tokens[at..].partition_point(|it| it.start <= close);
            continue;
        }
        let is_candidate =
            is_macro(token.text) || holds == Holds::Statements && statement.is_empty() && is_word(token.text);
        let end = if is_candidate && holds != Holds::List { past_arguments(tokens, at + 1) } else { at };
        if end > at && parentheses == 0 {
            let range = token.start..tokens[end - 1].start + tokens[end - 1].text.len();
            let has_arguments = end > at + 1;
            if is_among(CATCH_TESTS, token.text) && has_arguments {
                blank(&mut scanned.masked, tokens[at + 1].start + 1..range.end - 1);
            } else if is_hidden(holds, &statement, token.text, has_arguments, &tokens[end..]) {
                blank(&mut scanned.masked, range.clone());
                scanned.hidden.push(Hidden::Macro(span(range)));
                at = end;
                if let Some(next) = tokens.get(at).filter(|next| next.text == ";" && statement.is_empty()) {
                    blank(&mut scanned.masked, next.start..next.start + 1);
                }
                continue;
            }
        }
        match token.text {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" => open.push((opened(holds, &statement), std::mem::take(&mut parentheses))),
            "}" => parentheses = open.pop().map_or(0, |(_, parentheses)| parentheses),
            _ => {}
        }
        let is_label = token.text == ":"
            && statement.last().is_some_and(|it| is_among("public private protected signals slots", it));
        if is_label || matches!(token.text, "{" | "}") || token.text == ";" && parentheses == 0 {
            statement.clear();
        } else if parentheses == 0 {
            statement.push(token.text);
        }
        at += 1;
    }
}

/// In `EXPORT(char *) name(…)` the macro gives its argument as the type. Gives the index of its closing parenthesis.
fn wrapped_type(before: &[&str], tokens: &[Token]) -> Option<usize> {
    let [maker, open, inside @ ..] = tokens else { return None };
    let is_maker = open.text == "(" && maker.text.starts_with(char::is_uppercase);
    if !is_maker || !before.iter().all(|word| is_among("extern inline static", word)) {
        return None;
    }
    let length = inside.iter().take(8).take_while(|it| is_word(it.text) || it.text == "*").count();
    let [close, name, next, ..] = &inside[length..] else { return None };
    // `NO_COPY(Shape) Shape();` and `TRACED(x) TEST(…)` are two things each.
    let is_name = is_word(name.text)
        && !is_macro(name.text)
        && !is_among(SPECIFIERS, name.text)
        && !is_among(TRAILING, name.text)
        && name.text != inside[0].text;
    (length > 0 && close.text == ")" && is_name && matches!(next.text, "(" | ";" | "[" | "=")).then_some(length + 2)
}

/// The index after the parentheses that open at `at`, if any do.
fn past_arguments(tokens: &[Token], at: usize) -> usize {
    let mut depth = 0;
    let inside = tokens.iter().skip(at).take_while(|token| token.text != ";").take(2000).position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth <= 0
    });
    inside.filter(|last| *last > 0).map_or(at, |last| at + last + 1)
}

fn opened(outer: Holds, statement: &[&str]) -> Holds {
    let has = |words: &str| statement.iter().any(|word| is_among(words, word));
    match outer {
        _ if statement.last().is_some_and(|last| *last == "=") || has("enum") && !has(")") => Holds::List,
        _ if has(")") => Holds::Statements,
        _ if has("class struct union namespace extern") && !has("=") => Holds::Declarations,
        Holds::Statements => outer,
        _ => Holds::List,
    }
}

/// Whether the macro `name`, between `before` and `after`, is something that the grammar has no place for.
fn is_hidden(holds: Holds, before: &[&str], name: &str, has_arguments: bool, after: &[Token]) -> bool {
    let next = after.first().map_or("", |next| next.text);
    if holds == Holds::Statements {
        // A loop's header, such as `list_for_each(item, list) {`.
        return before.is_empty() && has_arguments && next == "{" && !is_among(STATEMENTS, name);
    }
    if before.contains(&"=") || before.contains(&"enum") {
        return false;
    }
    let mut rest = after.iter().map(|token| token.text).skip_while(|word| is_among("const volatile", word));
    let (first, second) = (rest.next().unwrap_or_default(), rest.next().unwrap_or_default());
    let last = before.last().copied().unwrap_or_default();
    let plain = before.iter().filter(|word| is_word(word) && !is_among(SPECIFIERS, word)).count();
    if matches!(last, "class" | "struct") {
        return is_word(first)
            && first != "final"
            && (matches!(second, "{" | ":" | "final") || is_macro(second) && is_macro(first));
    }
    if before.iter().rfind(|word| !is_among(TRAILING, word)) == Some(&")") {
        return !before.contains(&":");
    }
    let starts_type =
        is_word(first) && (is_word(second) || matches!(second, "*" | "&" | "<" | "::") || is_among(SPECIFIERS, first));
    match plain {
        // It stands for declarations, or for an attribute of one.
        0 if has_arguments => !matches!(next, "{" | ":") && !is_among(TRAILING, next) || starts_type && next != "const",
        0 => {
            starts_type
                || first == "~"
                || before.is_empty()
                    && (next == ";"
                        || after.first().is_none_or(|it| it.starts_line) && !matches!(second, "(" | ";") && next != "*"
                        || next == "}")
        }
        // Between a result's type and a function's name.
        _ if is_word(next) && !has_arguments && !matches!(last, "::" | "<" | "," | ":") => {
            !is_among(TRAILING, next) && !is_macro(next)
        }
        // After a variable's name.
        _ => {
            let is_named = matches!(before, [.., kind, name] if is_word(name) && !is_among("char double int long short signed unsigned", name) && !is_among(SPECIFIERS, name) && (matches!(*kind, "*" | "&" | ">") || *kind == "const" && before.contains(&"*") || is_word(kind) && !is_among(SPECIFIERS, kind)));
            (is_named || last == "]") && matches!(next, ";" | "=" | "{")
        }
    }
}
