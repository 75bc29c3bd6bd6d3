//! Doc comments.

use crate::tree::Node;

const DOC_BYTES: usize = 2000;
const MAX_LINES: usize = 200;

/// The comment that ends just above the first line of `node`, without its marks.
pub fn doc_above(node: Node) -> String {
    let (source, (margin, _)) = (node.source(), node.bytes_from_margin());
    let above = source.get(..margin as usize).unwrap_or_default().lines().rev().take(MAX_LINES).map(str::trim);
    let mut above = above.skip_while(|line| line.starts_with("#[") || line.starts_with('@')).peekable();
    let mut lines: Vec<&str> = Vec::new();
    if above.peek().is_some_and(|line| line.ends_with("*/")) {
        for line in above {
            if line.contains("/*") && !line.starts_with(['/', '*']) {
                return String::new();
            }
            lines.push(line.trim_end_matches("*/").trim_start_matches("/*").trim_start_matches('*'));
            if line.starts_with("/*") {
                break;
            }
        }
    } else {
        let comments = above.take_while(|line| line.starts_with("//") && !line.starts_with("//!"));
        lines.extend(comments.map(|line| line.trim_start_matches('/')));
    }
    let doc = lines.iter().rev().map(|line| line.trim()).collect::<Vec<_>>().join("\n");
    let doc = doc.replace("<summary>", "").replace("</summary>", "");
    let doc = doc.trim();
    doc[..doc.floor_char_boundary(DOC_BYTES)].to_owned()
}
