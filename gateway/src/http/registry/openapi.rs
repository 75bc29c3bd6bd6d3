//! Builds a router and its OpenAPI document together, so that neither can lack a route of the other's.

use axum::handler::Handler;
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use http::{Method, StatusCode};
use rmcp::schemars::JsonSchema;
use rmcp::schemars::generate::{SchemaGenerator, SchemaSettings};
use serde_json::{Map, Value, json};

use crate::Gateway;

pub struct Api {
    router: Router<Gateway>,
    paths: Value,
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

pub struct Route {
    pub method: Method,
    pub path: String,
    pub id: &'static str,
    pub scope: &'static str,
    pub summary: &'static str,
    pub status: StatusCode,
}

impl Api {
    pub fn new() -> Api {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        let (requests, responses) = (settings.clone().for_deserialize(), settings.for_serialize());
        Api { router: Router::new(), paths: json!({}), requests: requests.into(), responses: responses.into() }
    }

    /// `In` is the body and `Out` what goes under `data`; `()` is none.
    pub fn add<In: JsonSchema, Out: JsonSchema, Marker: 'static>(
        mut self,
        route: Route,
        handler: impl Handler<Marker, Gateway>,
    ) -> Api {
        let Route { method, path, id, scope, summary, status } = route;
        let content = |schema: Value| json!({ "application/json": { "schema": schema } });
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({ "name": name, "in": "path", "required": true, "description": "An id or a name.", "schema": { "type": "string" } });
        let mut operation = json!({
            "operationId": id, "summary": summary, "description": format!("Needs the `{scope}` scope."),
            "parameters": names.map(parameter).collect::<Value>(),
            "responses": {
                status.as_str(): { "description": status.canonical_reason() },
                "default": { "description": "A failure.", "content": content(json!({ "$ref": "#/components/schemas/Error" })) },
            },
        });
        if In::schema_id() != <()>::schema_id() {
            operation["requestBody"] =
                json!({ "required": true, "content": content(self.requests.subschema_for::<In>().into()) });
        }
        if Out::schema_id() != <()>::schema_id() {
            let envelope = json!({ "type": "object", "required": ["data"], "properties": { "data": self.responses.subschema_for::<Out>() } });
            operation["responses"][status.as_str()]["content"] = content(envelope);
        }
        self.paths[&path][method.as_str().to_lowercase()] = operation;
        let filter = MethodFilter::try_from(method).expect("routes use the standard methods");
        Api { router: self.router.route(&path, on(filter, handler)), ..self }
    }

    /// The routes, and the document at `/openapi.json`, which needs no token.
    pub fn finish(mut self) -> Router<Gateway> {
        let mut schemas: Map<String, Value> = self.requests.take_definitions(true);
        schemas.extend(self.responses.take_definitions(true));
        let error = json!({
            "type": "object", "required": ["code", "message"],
            "properties": {
                "code": { "type": "string" },
                "message": { "type": ["string", "array"], "items": { "type": "string" }, "description": "A list for 400." },
                "details": { "type": "object", "properties": { "kind": { "enum": ["connect", "auth", "protocol", "limit", "timeout"] } } },
            },
        });
        schemas.insert(
            "Error".to_owned(),
            json!({ "type": "object", "required": ["error"], "properties": { "error": error } }),
        );
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "Sightline MCP registry", "version": env!("CARGO_PKG_VERSION") },
            "servers": [{ "url": "/" }, { "url": "/v1" }],
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
        });
        self.router.route("/openapi.json", get(async move || Json(document)))
    }
}
