//! Blade's templates, and the calls that render them or Twig's.

use std::sync::LazyLock;

use regex::Regex;

use super::{declarations, expressions};
use crate::facts::{DefId, ExprId, NodeKind, below};
use crate::frameworks::parts;
use crate::frameworks::rows::is_among;
use crate::tree::{Node, blank};
use crate::walk::Walker;

const KEY: &str = "blade:";
const INCLUDES: &str = "extends include includeIf includeWhen includeUnless component each";

static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\{\{--.*?--\}\}|@\{\{.*?\}\}",
        r"\{\{(?<echo>.*?)\}\}",
        r"\{!!(?<raw>.*?)!!\}",
        r"@php\s(?<block>[^(].*?)@endphp",
        r"<\?(?:php|=)(?<plain>.*?)\?>",
        r"<x-(?<component>[\w.-]+)",
        r#"\s:[\w-]+="(?<bound>[^"]*)""#,
        r"\B@(?<directive>\w+) ?\(",
    ];
    Regex::new(&format!("(?s){}", forms.join("|"))).expect("a valid pattern")
});

/// `resources/views/books/show.blade.php` is the view `books.show`.
pub fn keys(path: &str) -> Vec<String> {
    let names = below(path, "views").filter_map(|rest| rest.strip_suffix(".blade.php"));
    names.map(|name| [KEY, &name.replace('/', ".")].concat()).collect()
}

/// All of the code is parsed piece by piece.
pub fn mask(source: &str) -> Option<Vec<u8>> {
    let mut masked = source.as_bytes().to_vec();
    blank(&mut masked, 0..source.len());
    Some(masked)
}

pub fn file(walker: &mut Walker, root: Node) {
    declarations::enter_namespace(walker, "");
    walker.owner().kind = NodeKind::Template;
    let (source, mut at, mut in_component) = (root.source(), 0, false);
    while let Some(found) = CODE.captures_at(source, at) {
        let (group, whole) = (|name| found.name(name).map(|it| it.as_str()), found.get_match());
        in_component &= !source[at..whole.start()].contains('>');
        at = whole.end();
        let line = walker.line_at(whole.start() as u32);
        let code = ["echo", "raw", "block", "plain"].into_iter().find_map(group);
        if let Some(code) = code.or(group("bound").filter(|_| in_component)) {
            walker.fragment(root, code, ("<?php ", "\n;"), Walker::children);
        } else if let Some(component) = group("component") {
            let name = walker.facts.literal(&["components.", component].concat());
            walker.facts.renders(DefId::default(), line, KEY, name);
            in_component = true;
        } else if let Some(name) = group("directive") {
            let code = parenthesised(&source[at..]);
            directive(walker, root, name, code, line);
            at += code.len();
        }
    }
}

/// What stands before the parenthesis that closes one which is open.
fn parenthesised(text: &str) -> &str {
    let (mut depth, mut quote) = (1, None);
    let end = text.find(|letter| {
        match (letter, quote) {
            ('"' | '\'', None) => quote = Some(letter),
            ('(' | ')', None) => depth += if letter == '(' { 1 } else { -1 },
            _ => quote = quote.filter(|open| *open != letter),
        }
        depth == 0
    });
    &text[..end.unwrap_or(0)]
}

fn directive(walker: &mut Walker, root: Node, name: &str, code: &str, line: u32) {
    let around = match name {
        "foreach" | "forelse" => ("<?php foreach(", "){}"),
        "for" => ("<?php for(", "){}"),
        // These belong to a style sheet.
        "media" | "supports" | "import" | "container" => return,
        _ => ("<?php echo ", ";"),
    };
    walker.fragment(root, code, around, |walker, code| match code.last() {
        Some(each) if each.is("foreach_statement") => expressions::each(walker, each),
        _ => _ = walker.children(code),
    });
    let mut strings = code.split(['\'', '"']).skip(1).step_by(2).filter(|_| is_among(INCLUDES, name));
    if let Some(view) = if name.ends_with("When") || name.ends_with("Unless") {
        strings.find(|it| it.contains('.'))
    } else {
        strings.next()
    } {
        let view = walker.facts.literal(&view.replace('/', "."));
        walker.facts.renders(DefId::default(), line, KEY, view);
    }
}

/// `view('books.show')`, and Symfony's `$this->render('books/show.html.twig')`.
pub fn call(walker: &mut Walker, node: Node, name: &str, call: ExprId) -> Option<()> {
    let (key, position) = match (node.field_text("scope"), name) {
        ("Route", "view") => (KEY, 1),
        (_, "view" | "markdown") | ("View", "make") => (KEY, 0),
        (_, "render" | "renderView" | "htmlTemplate") => ("templates:", 0),
        _ => return None,
    };
    let view = parts(walker.facts.facts(), call)?.2.get(position)?.value();
    walker.facts.at = node.start();
    walker.facts.renders(walker.here.owner, node.line(), key, view);
    Some(())
}
