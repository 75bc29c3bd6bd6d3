//! What the pages are drawn with. All text is escaped, by maud or by the Markdown writer.

pub mod code;
pub mod diagram;
pub mod layout;
pub mod markdown;
pub mod parts;
pub mod uses;
