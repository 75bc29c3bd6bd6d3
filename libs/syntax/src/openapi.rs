//! OpenAPI documents, in JSON or YAML. Each operation declares a route.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{Builder, ContractKind, Facts, NodeKind, Party, join_route, slug};
use crate::frameworks::rows::METHODS;
use crate::paths::{file_name, stem};
use crate::{ExtractError, Language};

/// A key at the start of a line or of an entry. Only keys matter here, and both formats write them alike.
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?m)(?:^[ \t]*|[{,]\s*)["']?(?<key>/[^\s"']*?|\w+)["']?\s*:(?:[ \t]*["']?(?<value>[^\s"',{\[]+)|\s|$)?"#,
    )
    .expect("a valid pattern")
});

pub struct OpenApi;

impl Language for OpenApi {
    fn name(&self) -> &'static str {
        "openapi"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        let is_named = matches!(stem(path), "openapi" | "swagger") || file_name(path).contains(".openapi.");
        is_named && [".json", ".yaml", ".yml"].iter().any(|extension| path.ends_with(extension))
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut builder = Builder::new(&source);
        let (mut base, mut path, mut line, mut counted) = ("", None, 1, 0);
        for found in KEY.captures_iter(&source) {
            let Some(key) = found.name("key") else { continue };
            line += source[counted..key.start()].matches('\n').count() as u32;
            counted = key.start();
            let value = found.name("value").map(|value| value.as_str());
            match (key.as_str(), value, path) {
                ("basePath", Some(value), None) => base = value,
                ("components" | "definitions", None, _) => path = None,
                (key, None, _) if key.starts_with('/') => path = Some(key),
                (method, None, Some(path)) if METHODS.contains(&method) => {
                    let name = format!("{} {}", method.to_uppercase(), join_route(&[base, path]));
                    let id = format!("operation::{}::{}", method.to_uppercase(), slug(path));
                    let operation = builder.resource(NodeKind::Schema, &id, &name, (line, line), &[("route", &name)]);
                    builder.party(operation, line, ContractKind::Route, Party::Declares, &name);
                }
                _ => {}
            }
        }
        Ok(builder.finish())
    }
}
