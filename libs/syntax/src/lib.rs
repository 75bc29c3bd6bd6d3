//! Turns one file's bytes into [`Facts`], and tells the linker each language's rules. It does no I/O.

mod config;
mod cpp;
mod csharp;
pub mod facts;
pub mod frameworks;
mod go;
pub mod highlight;
mod java;
mod kotlin;
mod language;
pub mod layout;
pub mod nature;
mod openapi;
mod outline;
pub mod paths;
mod php;
pub mod protobuf;
mod python;
mod ruby;
mod rust;
pub mod semantics;
mod sql;
mod template;
pub mod text;
mod tree;
mod typescript;
mod walk;

pub use facts::Facts;
pub use language::{
    ExtractError, FileId, LANGUAGES, Language, Manifest, Module, NoRules, Rules, language_named, language_of,
};
pub use sql::PRISMA_SCHEMAS;
