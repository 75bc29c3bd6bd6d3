//! Templates of Django, Jinja, Twig, Go and Thymeleaf: what they extend, include, link to and call.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{Builder, ContractKind, DefId, EdgeKind, Facts, NodeKind, Party, States, VIEW_KEY, below};
use crate::layout::Layout;
use crate::{ExtractError, Language, Rules};

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let openers = [
        r"\{%-? *(?<extends>extends) +",
        r"\{%-? *(?<includes>include|import|from|embed) +|\{\{-? *(?<calls>include)\( *",
        r"\{%-? *static +",
        r#"url_for\( *['"]static['"] *, *(?:filename|path) *= *"#,
    ];
    let pattern = format!(r#"(?:(?:{})['"]|['"]/static/)/?(?<name>[^'"?#\n]+)"#, openers.join("|"));
    Regex::new(&pattern).expect("a valid pattern")
});

static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#"(?:\{%-? *url +|url_for\( *|\{\{-? *(?:path|url)\( *)['"](?<url>[^'"]+)"#,
        r#"\{\{-? *(?:define|block) +"(?<defines>[^"]+)"#,
        r#"\{\{-? *template +"(?<view>[^"]+)"#,
        r#"th:(?:replace|insert|include)="~?\{? *(?<fragment>[\w/-]+)"#,
        r#"th:(?<attribute>href|action)="@\{(?<path>/[^("]*?)[(}]?\}?""#,
        r"\{%-? *(?<tag>\w+)",
        r"\| *(?<filter>\w+)",
    ];
    Regex::new(&forms.join("|")).expect("a valid pattern")
});
/// The setting that lists the templates which a Go template defines.
const DEFINES: &str = "defines";

fn calls(builder: &mut Builder, text: &str, line: u32) {
    let file = DefId::default();
    for found in CALL.captures_iter(text) {
        let group = |name: &str| found.name(name).map(|it| it.as_str());
        let in_code = text[..found.get_match().start()].contains('{');
        let named = [
            (ContractKind::Url, group("url")),
            (ContractKind::Tag, group("tag")),
            (ContractKind::Filter, group("filter").filter(|_| in_code)),
        ];
        for (kind, name) in named {
            name.into_iter().for_each(|name| builder.party(file, line, kind, Party::Consumes, name));
        }
        group("defines").into_iter().for_each(|name| builder.set(DEFINES, name));
        if let Some(view) = group("view").or(group("fragment")) {
            let name = builder.literal(view);
            builder.renders(file, line, VIEW_KEY, name);
        }
        if let Some(path) = group("path") {
            let (method, url) = (
                builder.literal(if group("attribute") == Some("href") { "GET" } else { "ANY" }),
                builder.literal(path),
            );
            builder.state(file, line, States::Request { client: Default::default(), method, url });
        }
    }
}

impl Rules for Template {
    fn provides(&self, _: &str, facts: &Facts) -> Vec<String> {
        facts.settings().filter(|(key, _)| *key == DEFINES).map(|(_, name)| [VIEW_KEY, name].concat()).collect()
    }
}

pub struct Template;

impl Language for Template {
    fn name(&self) -> &'static str {
        "template"
    }

    fn version(&self) -> u32 {
        3
    }

    fn reads(&self, path: &str) -> bool {
        let ends = |extensions: &[&str]| extensions.iter().any(|extension| path.ends_with(extension));
        ends(&[".jinja", ".jinja2", ".j2", ".gohtml", ".tmpl", ".twig"])
            || path.ends_with(".html")
                && ["templates", "views"].iter().any(|folder| below(path, folder).next().is_some())
    }

    fn rules(&self) -> &'static dyn Rules {
        &Template
    }

    fn layout(&self) -> Layout {
        Layout { line_comment: "{#", ..Layout::BRACES }
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut builder = Builder::new(&source);
        builder.def_mut(DefId::default()).kind = NodeKind::Template;
        for (line, text) in (1..).zip(source.lines()) {
            calls(&mut builder, text, line);
            for mention in MENTION.captures_iter(text) {
                let (kind, folder) = match (mention.name("extends"), mention.name("includes").or(mention.name("calls")))
                {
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
