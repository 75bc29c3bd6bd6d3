//! The lineai toolset.
