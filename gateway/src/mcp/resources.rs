//! Resources. Each scheme is a tool read by URI: the path is `file_path`, and the query holds the other arguments.

use rmcp::model::{Resource, ResourceContents, ResourceTemplate};
use serde_json::{Map, Value};
use sightline_proto::lsp::{Query, Target};
use sightline_proto::{Caller, Status};
use url::Url;

use super::extensions::Extension;
use super::lsp_client;
use crate::Gateway;
use crate::toolsets::Selection;

const DIAGNOSTICS: &str = "lsp-diagnostics";

/// What makes a resource count as updated.
#[derive(Clone, Copy, PartialEq)]
pub enum Updates {
    Never,
    WithDiagnostics,
    WithFile,
}

struct Scheme {
    name: String,
    description: String,
    tool: String,
    /// The arguments that its template lists.
    query: Vec<String>,
    updates: Updates,
}

pub struct Resources {
    gateway: Gateway,
    schemes: Vec<Scheme>,
}

/// A parsed URI.
pub struct Address {
    tool: String,
    arguments: Map<String, Value>,
    pub updates: Updates,
}

impl Address {
    pub fn query(&self) -> Query {
        let text = |name| self.arguments.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (file_path, language_id, source_name) = (text("file_path"), text("language_id"), text("source_name"));
        Query { target: Some(Target { file_path, language_id, source_name, ..Target::default() }), limit: 0 }
    }
}

impl Resources {
    pub fn new(gateway: &Gateway, extensions: &[Extension]) -> Resources {
        let scheme = |name: &str, tool: &str, description: &str, updates| {
            let parameters = gateway.tool(tool).into_iter().flat_map(|tool| &tool.parameters);
            let required = parameters.filter(|parameter| parameter.required && parameter.name != "file_path");
            let mut query: Vec<String> = required.map(|parameter| parameter.name.clone()).collect();
            query.extend((name.starts_with("lsp-") && name != DIAGNOSTICS).then(|| "language_id".to_owned()));
            Scheme { name: name.to_owned(), description: description.to_owned(), tool: tool.to_owned(), query, updates }
        };
        let mut schemes = vec![
            scheme(DIAGNOSTICS, "get_diagnostics", "A file's errors and warnings.", Updates::WithDiagnostics),
            scheme("lsp-hover", "get_info_on_location", "The type and documentation at a position.", Updates::Never),
            scheme("lsp-completions", "get_completions", "Completions at a position.", Updates::Never),
        ];
        for Extension { language, resources, .. } in extensions {
            schemes.extend(resources.iter().map(|resource| {
                let updates = if resource.subscribe { Updates::WithFile } else { Updates::Never };
                let (name, tool) = (format!("{language}.{}", resource.name), format!("{language}.{}", resource.tool));
                scheme(&name, &tool, &resource.description, updates)
            }));
        }
        Resources { gateway: gateway.clone(), schemes }
    }

    /// Those whose tools the client is offered.
    fn offered<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a Scheme> {
        self.schemes
            .iter()
            .filter(|scheme| self.gateway.tool(&scheme.tool).is_some_and(|tool| selection.includes(tool)))
    }

    pub fn templates(&self, selection: &Selection) -> Vec<ResourceTemplate> {
        let describe = |scheme: &Scheme| {
            ResourceTemplate::new(scheme.uri("{file_path}", "{language_id}"), &scheme.name)
                .with_description(&scheme.description)
        };
        self.offered(selection).map(describe).collect()
    }

    pub async fn list(&self, caller: &Caller, selection: &Selection) -> Vec<Resource> {
        if self.offered(selection).next().is_none() {
            return Vec::new();
        }
        // Clients list resources unasked, so a caller who may not run language servers gets none, and no error.
        let Ok(open) = lsp_client(&self.gateway.bus, caller).list_documents(Query::default()).await else {
            return Vec::new();
        };
        let all = Resource::new(format!("{DIAGNOSTICS}://"), "All diagnostics");
        let mut resources = vec![all.with_description("Errors and warnings in every open file.")];
        for document in open.into_inner().documents {
            let Ok(url) = Url::from_file_path(&document.path) else { continue };
            resources.extend(self.offered(selection).map(|scheme| {
                let name = format!("{} of {}", scheme.name, document.path);
                Resource::new(scheme.uri(url.path(), &document.language_id), name).with_description(&scheme.description)
            }));
        }
        resources
    }

    pub fn address(&self, uri: &str, selection: &Selection) -> Result<Address, Status> {
        let unknown = || Status::not_found(format!("there is no resource `{uri}`; see resources/templates/list"));
        let (name, rest) = uri.split_once("://").ok_or_else(unknown)?;
        let scheme =
            self.offered(selection).find(|scheme| scheme.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut arguments: Map<String, Value> = url::form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| (name.into_owned(), value.into()))
            .collect();
        // A path is escaped as a form is, except that these three marks mean themselves.
        let path = path.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
        let path = url::form_urlencoded::parse(path.as_bytes()).next().map(|(path, _)| path).filter(|path| path != "/");
        arguments.extend(path.map(|path| ("file_path".to_owned(), path.into())));
        Ok(Address { tool: scheme.tool.clone(), arguments, updates: scheme.updates })
    }

    pub async fn read(
        &self,
        caller: Caller,
        selection: &Selection,
        uri: &str,
    ) -> Result<Vec<ResourceContents>, Status> {
        let address = self.address(uri, selection)?;
        let tool = self.gateway.tool(&address.tool).ok_or_else(|| Status::internal("the resource has no tool"))?;
        let reply = self.gateway.call(tool, caller, address.arguments).await;
        if let Some(failure) = reply.structured.as_ref().filter(|_| reply.is_error) {
            let message = failure["error"].as_str().unwrap_or_default();
            return Err(match failure["code"].as_str() {
                Some("not_found") => Status::not_found(message),
                Some("bad_request") => Status::invalid_argument(message),
                _ => Status::unknown(message),
            });
        }
        Ok(reply.texts.into_iter().map(|text| ResourceContents::text(text, uri)).collect())
    }
}

impl Scheme {
    fn uri(&self, path: &str, language_id: &str) -> String {
        let pair = |name: &String| match name.as_str() {
            "language_id" => format!("{name}={language_id}"),
            _ => format!("{name}={{{name}}}"),
        };
        let query: Vec<String> = self.query.iter().map(pair).collect();
        format!("{}://{path}{}{}", self.name, if query.is_empty() { "" } else { "?" }, query.join("&"))
    }
}
