//! What the pages are drawn with. All text passes through maud, which escapes it: nothing here writes raw markup.

pub mod code;
pub mod diagram;
pub mod layout;
pub mod parts;
