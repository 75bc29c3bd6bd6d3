//! What a file is, from its path and its first lines: code or notes, its language, and how central it is.

use sightline_documents::{extension, file_name};
use sightline_syntax::nature::Standing;

use super::Kind;

/// Each language with its extensions.
const NOTES: [(&str, &str); 9] = [
    ("markdown", "md markdown mdx"),
    ("text", "txt text"),
    ("restructuredtext", "rst"),
    ("asciidoc", "adoc"),
    ("org", "org"),
    ("log", "log"),
    ("docx", "docx"),
    ("xlsx", "xlsx"),
    ("pdf", "pdf"),
];
const CODE: [(&str, &str); 15] = [
    ("python", "py pyi ipynb"),
    ("typescript", "ts tsx mts cts"),
    ("javascript", "js jsx mjs cjs"),
    ("rust", "rs"),
    ("csharp", "cs c#"),
    ("c", "c h"),
    ("cpp", "cc cpp cxx hpp hh c++"),
    ("kotlin", "kt kts"),
    ("ruby", "rb"),
    ("shell", "sh bash zsh"),
    ("yaml", "yaml yml"),
    ("html", "html htm"),
    ("elixir", "ex exs"),
    ("haskell", "hs"),
    ("perl", "pl pm"),
];
/// Programming languages that the graph does not read.
const OTHER_LANGUAGES: &str = "shell elixir haskell perl ada adb asm astro bat cbl clj cljs cmake coffee cr cu d dart el elm erl f f90 \
    fish fs gd gleam glsl gql graphql groovy hlsl hrl hx jl lisp lua m ml mli mm nim pas ps1 purs pyx r rake razor res rkt s \
    scala scm sol sv swift tcl thrift v vb vhd vim wgsl zig";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A language's name, given that or an extension. An unknown extension names its own language.
pub fn language(name: &str) -> String {
    let name = name.trim().trim_start_matches('.').to_lowercase();
    let known = NOTES.iter().chain(&CODE).find(|(_, extensions)| is_among(extensions, &name));
    known.map_or(name, |(language, _)| (*language).to_owned())
}

pub fn of(path: &str, text: &str) -> (Kind, String, Standing) {
    let language = language(&extension(path));
    if NOTES.iter().any(|(name, _)| *name == language) || file_name(path) == "README" {
        (Kind::Notes, language, Standing::of(path, ""))
    } else {
        let is_program = sightline_syntax::language_of(path).is_some()
            || is_among(OTHER_LANGUAGES, &language)
            || text.starts_with("#!");
        // Most files of other types are written by tools or for them, such as a dump of an API or a linter's baseline.
        match Standing::of(path, text) {
            Standing::Primary if !is_program => (Kind::Code, language, Standing::Settings),
            standing => (Kind::Code, language, standing),
        }
    }
}

#[test]
fn a_file_of_no_programming_language_is_not_primary() {
    let standing = |path, text| of(path, text).2;
    assert_eq!(standing("api/core.api", "public final class Cart {}"), Standing::Settings);
    assert_eq!([standing("src/cart.zig", ""), standing("bin/serve", "#!/bin/sh")], [Standing::Primary; 2]);
}
