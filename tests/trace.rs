//! The trace toolset.
