//! The lsp toolset.
