//! Material that agents bring, what may be remembered from it, and recalling what was approved. All of it is data.

pub mod artifacts;
mod inbox;
pub mod recall;
mod traces;
