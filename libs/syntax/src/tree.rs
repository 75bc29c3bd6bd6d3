//! A tree-sitter parse, flattened in one pass. Walking an array is several times quicker than asking tree-sitter for
//! each child, and the depth limit here, with [`Tree::with_stack`], lets every language recurse freely.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::ExtractError;
use crate::facts::Span;

/// Deeper syntax is left out, and reported.
pub const MAX_DEPTH: usize = 3000;
/// Any thread's stack is enough for a walk this deep. A deeper one gets a thread with this much for each level.
const PLAIN_DEPTH: usize = 100;
const STACK_BYTES_PER_LEVEL: usize = 64 << 10;
const PARSE_PATIENCE: Duration = Duration::from_secs(20);

pub struct Grammar {
    language: tree_sitter::Language,
    kinds: Vec<Kind>,
    fields: Vec<Box<str>>,
}

struct Kind {
    name: Box<str>,
    is_named: bool,
    is_comment: bool,
    /// Punctuation is dropped unless it fills a field; keywords are kept.
    is_kept: bool,
}

impl Grammar {
    pub fn new(language: impl Into<tree_sitter::Language>) -> Grammar {
        let language: tree_sitter::Language = language.into();
        let kind = |id: u16| {
            let (name, is_named) = (language.node_kind_for_id(id).unwrap_or("ERROR"), language.node_kind_is_named(id));
            let is_comment = name.ends_with("comment") || name == "line_continuation" || name.starts_with("preproc_");
            Kind { name: name.into(), is_named, is_comment, is_kept: is_named || name.starts_with(char::is_alphabetic) }
        };
        let error = Kind { name: "ERROR".into(), is_named: true, is_comment: false, is_kept: true };
        let kinds = (0..language.node_kind_count() as u16).map(kind).chain([error]).collect();
        let fields =
            (0..=language.field_count() as u16).map(|id| language.field_name_for_id(id).unwrap_or_default().into());
        Grammar { kinds, fields: fields.collect(), language }
    }

    pub fn parse<'a>(&'a self, source: &'a str) -> Result<Tree<'a>, ExtractError> {
        self.parse_masked(source, source.as_bytes())
    }

    /// Parses `masked`, which has the offsets and lines of `source`. The nodes have the text of `source`.
    pub fn parse_masked<'a>(&'a self, source: &'a str, masked: &[u8]) -> Result<Tree<'a>, ExtractError> {
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', source.as_bytes()).map(|end| end as u32 + 1));
        Ok(self.flatten(&self.run(masked)?, source, line_starts.collect()))
    }

    fn run(&self, text: &[u8]) -> Result<tree_sitter::Tree, ExtractError> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
        PARSER.with_borrow_mut(|parser| {
            parser.set_language(&self.language).map_err(|error| ExtractError::Malformed(error.to_string()))?;
            let deadline = Instant::now() + PARSE_PATIENCE;
            let mut in_time = |_: &ParseState| {
                if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
            let options = ParseOptions::new().progress_callback(&mut in_time);
            parser.parse_with_options(&mut read, None, Some(options)).ok_or(ExtractError::Stalled)
        })
    }

    fn flatten<'a>(&'a self, parsed: &tree_sitter::Tree, source: &'a str, line_starts: Arc<[u32]>) -> Tree<'a> {
        let mut tree =
            Tree { grammar: self, source, items: Vec::new(), line_starts, first_error: None, too_deep: None, depth: 0 };
        let has_errors = parsed.root_node().has_error();
        let mut cursor = parsed.walk();
        let mut open: Vec<usize> = Vec::new();
        loop {
            let node = cursor.node();
            let kind = node.kind_id().min(self.kinds.len() as u16 - 1);
            let field = cursor.field_id().map_or(0, u16::from);
            let line = || node.start_position().row as u32 + 1;
            if has_errors && (node.is_error() || node.is_missing()) {
                tree.first_error.get_or_insert_with(line);
            }
            if open.len() == MAX_DEPTH {
                tree.too_deep.get_or_insert_with(line);
            }
            if self.kinds[kind as usize].is_kept || field != 0 || open.is_empty() {
                let index = tree.items.len();
                let (start, end) = (node.start_byte() as u32, node.end_byte() as u32);
                tree.items.push(Item { kind, field, start, end, line: line(), after: index as u32 + 1 });
                if open.len() < MAX_DEPTH && node.child_count() > 0 && cursor.goto_first_child() {
                    open.push(index);
                    tree.depth = tree.depth.max(open.len());
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return tree };
                tree.items[parent].after = tree.items.len() as u32;
                cursor.goto_parent();
            }
        }
    }
}

struct Item {
    kind: u16,
    field: u16,
    start: u32,
    end: u32,
    line: u32,
    /// The index after this item's last descendant.
    after: u32,
}

pub struct Tree<'a> {
    grammar: &'a Grammar,
    source: &'a str,
    items: Vec<Item>,
    pub line_starts: Arc<[u32]>,
    pub first_error: Option<u32>,
    /// The first line with syntax that was left out.
    pub too_deep: Option<u32>,
    depth: usize,
}

impl Tree<'_> {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    /// Runs `walk` on a stack that is enough for recursing through the tree.
    pub fn with_stack<T: Send>(&self, walk: impl FnOnce() -> T + Send) -> T {
        if self.depth <= PLAIN_DEPTH {
            return walk();
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(self.depth * STACK_BYTES_PER_LEVEL);
            let walking = thread.spawn_scoped(scope, walk).expect("threads can be started");
            walking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    fn item(self) -> &'a Item {
        &self.tree.items[self.index as usize]
    }

    fn about(self) -> &'a Kind {
        &self.tree.grammar.kinds[self.item().kind as usize]
    }

    pub fn kind(self) -> &'a str {
        &self.about().name
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }

    /// The field of its parent that it fills, or the empty string.
    pub fn field_name(self) -> &'a str {
        &self.tree.grammar.fields[self.item().field as usize]
    }

    pub fn start(self) -> u32 {
        self.item().start
    }

    pub fn end(self) -> u32 {
        self.item().end
    }

    pub fn span(self) -> Span {
        Span { start: self.start(), end: self.end() }
    }

    pub fn is_leaf(self) -> bool {
        self.item().after == self.index + 1
    }

    /// False for a keyword or an operator.
    pub fn is_named(self) -> bool {
        self.about().is_named
    }

    pub fn text(self) -> &'a str {
        self.text_until(self.end())
    }

    pub fn text_until(self, end: u32) -> &'a str {
        self.tree.source.get(self.start() as usize..end as usize).unwrap_or_default()
    }

    pub fn line(self) -> u32 {
        self.item().line
    }

    pub fn lines(self) -> (u32, u32) {
        (self.line(), (self.tree.line_starts.partition_point(|start| *start < self.end()) as u32).max(self.line()))
    }

    /// From the start of its first line, so that code keeps its indentation.
    pub fn bytes_from_margin(self) -> (u32, u32) {
        (self.tree.line_starts[self.line() as usize - 1], self.end())
    }

    /// Named children, keywords, operators and comments.
    pub fn all_children(self) -> impl Iterator<Item = Node<'a>> {
        let after = self.item().after;
        let at = move |index: u32| (index < after).then_some(Node { tree: self.tree, index });
        std::iter::successors(at(self.index + 1), move |child| at(child.item().after))
    }

    /// Named children other than comments.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        self.all_children().filter(|child| child.about().is_named && !child.about().is_comment)
    }

    pub fn first(self) -> Option<Node<'a>> {
        self.children().next()
    }

    pub fn field(self, name: &str) -> Option<Node<'a>> {
        self.all_children().find(|child| child.field_name() == name)
    }

    pub fn field_text(self, name: &str) -> &'a str {
        self.field(name).map_or("", Node::text)
    }

    pub fn fields(self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(move |child| child.field_name() == name)
    }

    /// Whether a direct child, such as a keyword, is of this kind.
    pub fn has(self, kind: &str) -> bool {
        self.all_children().any(|child| child.is(kind))
    }

    pub fn child(self, kind: &str) -> Option<Node<'a>> {
        self.children().find(|child| child.is(kind))
    }

    pub fn last(self) -> Option<Node<'a>> {
        self.children().last()
    }

    /// The children of the child that fills a field.
    pub fn inside(self, field: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.field(field).into_iter().flat_map(Node::children)
    }

    /// The whole file's text.
    pub fn source(self) -> &'a str {
        self.tree.source
    }

    /// Parses its text afresh as a statement, for what the grammar leaves as tokens, such as a macro's arguments.
    pub fn reparse(self) -> Option<Tree<'a>> {
        self.fragment("", self.span(), ";")
    }

    /// Parses any part of the file, such as an expression in a template, as if it stood between `before` and `after`.
    pub fn fragment(self, before: &str, span: Span, after: &str) -> Option<Tree<'a>> {
        let Tree { grammar, source, line_starts, .. } = self.tree;
        let parsed = grammar.run([before, source.get(span.range())?, after].concat().as_bytes()).ok()?;
        let mut tree = grammar.flatten(&parsed, source, line_starts.clone());
        let place = |offset: u32| (offset.saturating_sub(before.len() as u32) + span.start).min(span.end);
        for item in &mut tree.items {
            (item.start, item.end) = (place(item.start), place(item.end));
            item.line = line_starts.partition_point(|start| *start <= item.start) as u32;
        }
        Some(tree)
    }

    /// Everything below it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        (self.index + 1..self.item().after).map(move |index| Node { tree: self.tree, index })
    }
}

/// Puts spaces in place of `range`, but for the ends of its lines.
pub fn blank(text: &mut [u8], range: std::ops::Range<usize>) {
    text[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}

/// `text` on one line, cut to `limit` bytes with a mark.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::with_capacity(text.len().min(limit));
    for word in text.split_whitespace() {
        line.extend((!line.is_empty()).then_some(' '));
        line.push_str(word);
        if line.len() > limit {
            line.truncate(line.floor_char_boundary(limit));
            return line + "…";
        }
    }
    line
}
