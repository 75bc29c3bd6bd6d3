//! The registry toolset.
