//! Turns one file's bytes into [`Facts`], and tells the linker each language's rules. It does no I/O.

pub mod facts;
mod frameworks;
mod language;
mod python;
mod sql;
mod template;
pub mod text;
mod tree;

pub use facts::Facts;
pub use language::{
    ExtractError, FileId, LANGUAGES, Language, Manifest, Module, NoRules, Rules, language_named, language_of,
};
