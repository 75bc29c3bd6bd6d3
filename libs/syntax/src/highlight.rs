//! Classifies a text's tokens for display. The grammars name their nodes alike enough for one set of rules.

use std::ops::Range;

use crate::language_of;
use crate::tree::Node;

/// A longer text is left plain, as someone is waiting for it.
const MAX_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Comment,
    String,
    Constant,
    Keyword,
    Type,
    Function,
}

/// The tokens worth a colour, as byte ranges in order and without overlap. None if `path` has no grammar.
pub fn highlight(path: &str, text: &str) -> Vec<(Range<usize>, Class)> {
    let mut tokens = Vec::new();
    if let Some(tree) = language_of(path).filter(|_| text.len() <= MAX_BYTES).and_then(|it| it.tree(text)) {
        collect(tree.root(), None, &mut tokens);
    }
    tokens
}

/// `role` is what the node's place makes of a name: the last part of a callee is a function, for one.
fn collect(parent: Node, role: Option<Class>, tokens: &mut Vec<(Range<usize>, Class)>) {
    let parent_has = |words: &[&str]| words.iter().any(|word| parent.kind().contains(word));
    for node in parent.all_children() {
        let role = match node.field_name() {
            "function" | "macro" => Some(Class::Function),
            "name" if parent_has(&["function", "method", "constructor"]) => Some(Class::Function),
            "name" if parent_has(&["class", "interface", "struct", "enum_declaration"]) => Some(Class::Type),
            "type" | "return_type" | "returns" | "superclasses" | "constructor" => Some(Class::Type),
            "" | "attribute" | "property" | "field" | "name" if !parent_has(&["call", "invocation", "argument"]) => {
                role
            }
            _ => None,
        };
        match classify(node, role) {
            Some(class) => tokens.push((node.start() as usize..node.end() as usize, class)),
            None => collect(node, role, tokens),
        }
    }
}

fn classify(node: Node, role: Option<Class>) -> Option<Class> {
    let (kind, is_leaf) = (node.kind(), node.all_children().next().is_none());
    match kind {
        "type_identifier" | "primitive_type" | "predefined_type" | "integral_type" | "void_type" => Some(Class::Type),
        "true" | "false" | "none" | "null" | "nil" | "undefined" | "integer" | "float" | "number" | "simple_symbol" => {
            Some(Class::Constant)
        }
        "string" | "encapsed_string" | "template_string" | "regex" | "char_literal" | "character_literal"
        | "rune_literal" => Some(Class::String),
        "mutable_specifier" => Some(Class::Keyword),
        _ if kind.ends_with("comment") => Some(Class::Comment),
        _ if kind.ends_with("string_literal") => Some(Class::String),
        _ if kind.ends_with("identifier") || kind == "name" => role.filter(|_| is_leaf),
        _ if kind.ends_with("_literal") && is_leaf => Some(Class::Constant),
        // A keyword's node is named after its own text.
        _ if is_leaf && kind == node.text() && kind.starts_with(char::is_alphabetic) => Some(Class::Keyword),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(path: &str, text: &str, expected: &str) {
        let tokens = highlight(path, text).into_iter().map(|(range, class)| format!("{class:?}({})", &text[range]));
        assert_eq!(tokens.collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn each_language_has_its_tokens_classified() {
        check(
            "a.py",
            "def pay(sum: int): # é\n  return bank.send(sum, 'if', 1)",
            "Keyword(def) Function(pay) Type(int) Comment(# é) Keyword(return) Function(send) String('if') Constant(1)",
        );
        check("a.ts", "const a: Sum = pay(`x`);", "Keyword(const) Type(Sum) Function(pay) String(`x`)");
        check("a.rs", "fn f() -> u8 { a::g(2) }", "Keyword(fn) Function(f) Type(u8) Function(g) Constant(2)");
        check("a.go", "func f() { g(\"x\") }", "Keyword(func) Function(f) Function(g) String(\"x\")");
        check("A.java", "class A { void f() {} }", "Keyword(class) Type(A) Type(void) Function(f)");
        check("A.cs", "class A { void F() {} }", "Keyword(class) Type(A) Type(void) Function(F)");
        check("a.php", "<?php function f() { g('x'); }", "Keyword(function) Function(f) Function(g) String('x')");
        check("a.rb", "def f = g(:x)", "Keyword(def) Function(f) Constant(:x)");
        check("a.kt", "class A // b", "Keyword(class) Type(A) Comment(// b)");
        check("a.c", "int f() { g(1); }", "Type(int) Function(g) Constant(1)");
        check("a.vue", "<p>if</p><script>let a</script>", "Keyword(let)");
        check("a.md", "def f(): 1", "");
    }

    #[test]
    fn broken_text_still_gives_ordered_ranges() {
        let text = "class É:\n  def f(self, ü='ß'): return [g(1), f\"{ü}\"] # 日本\n";
        for (end, _) in text.char_indices() {
            let tokens = highlight("a.py", &text[..end]);
            assert!(tokens.iter().all(|(range, _)| text[..end].get(range.clone()).is_some()));
            assert!(tokens.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start));
        }
    }
}
