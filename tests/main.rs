//! End-to-end tests, through the real binary. They share one test binary, as linking is the slow part of a build.

mod access;
mod knowledge;
mod lineai;
mod lsp;
mod registry;
mod search;
mod support;
mod trace;
