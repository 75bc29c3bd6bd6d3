use crate::tool::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}
