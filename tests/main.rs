//! End-to-end tests, through the real binary. They share one test binary, as linking is the slow part of a build.

mod cases;
mod clients;
mod compatibility;
mod conformance;
mod crashes;
mod folders;
mod git;
mod graph;
mod impact;
mod knowledge;
mod lineai;
mod lsp;
mod manual;
mod mishaps;
mod newcomer;
mod pages;
mod protocol;
mod push;
mod registry;
mod review;
mod search;
mod setup;
mod support;
mod team;
mod trace;
