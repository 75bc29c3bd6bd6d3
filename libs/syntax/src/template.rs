//! Jinja and Django templates: what they extend, include and link to.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{Builder, DefId, EdgeKind, Facts, NodeKind, below};
use crate::{ExtractError, Language};

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let openers = [
        r"\{%-? *(?<extends>extends) +",
        r"\{%-? *(?<includes>include|import|from) +",
        r"\{%-? *static +",
        r#"url_for\( *['"]static['"] *, *(?:filename|path) *= *"#,
    ];
    let pattern = format!(r#"(?:(?:{})['"]|['"]/static/)/?(?<name>[^'"?#\n]+)"#, openers.join("|"));
    Regex::new(&pattern).expect("a valid pattern")
});

pub struct Template;

impl Language for Template {
    fn name(&self) -> &'static str {
        "template"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".html") && below(path, "templates").next().is_some()
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut builder = Builder::new(&source);
        builder.def_mut(DefId::default()).kind = NodeKind::Template;
        for (line, text) in (1..).zip(source.lines()) {
            for mention in MENTION.captures_iter(text) {
                let (kind, folder) = match (mention.name("extends"), mention.name("includes")) {
                    (Some(_), _) => (EdgeKind::Extends, "templates"),
                    (_, Some(_)) => (EdgeKind::Renders, "templates"),
                    _ => (EdgeKind::ReferencesStatic, "static"),
                };
                builder.edge_to_provider(DefId::default(), kind, &format!("{folder}:{}", &mention["name"]), line);
            }
        }
        Ok(builder.finish())
    }
}
