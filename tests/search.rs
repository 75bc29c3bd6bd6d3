//! The search toolset.
