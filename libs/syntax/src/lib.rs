//! Turns one file's bytes into [`Facts`], and tells the linker each language's rules. It does no I/O.

mod config;
mod csharp;
pub mod facts;
mod frameworks;
mod go;
pub mod highlight;
mod java;
mod language;
mod paths;
mod python;
mod rust;
mod sql;
mod template;
pub mod text;
mod tree;
mod typescript;
pub mod typing;
mod walk;

pub use facts::Facts;
pub use language::{
    ExtractError, FileId, LANGUAGES, Language, Manifest, Module, NoRules, Rules, language_named, language_of,
};
