//! The knowledge toolset.
