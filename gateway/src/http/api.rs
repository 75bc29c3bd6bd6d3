//! Builds the router and its OpenAPI document together, so that no route lacks its guard or its description.

use axum::handler::Handler;
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use schemars::JsonSchema;
use schemars::generate::{SchemaGenerator, SchemaSettings};
use serde_json::{Map, Value, json};

use super::guard::guarded;
use super::route::{Needs, Route};
use crate::Gateway;

pub struct Api {
    gateway: Gateway,
    router: Router<Gateway>,
    paths: Value,
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

impl Api {
    pub fn new(gateway: &Gateway) -> Api {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        let (requests, responses) = (settings.clone().for_deserialize().into(), settings.for_serialize().into());
        Api { gateway: gateway.clone(), router: Router::new(), paths: json!({}), requests, responses }
    }

    /// `In` is the body and `Out` what goes under `data`; `()` is none.
    pub fn add<In: JsonSchema, Out: JsonSchema, Marker: 'static>(
        &mut self,
        route: Route,
        handler: impl Handler<Marker, Gateway>,
    ) {
        let is_given = |id| id != <()>::schema_id();
        let request = is_given(In::schema_id()).then(|| self.requests.subschema_for::<In>().into());
        let response = is_given(Out::schema_id()).then(|| self.responses.subschema_for::<Out>().into());
        let filter = MethodFilter::try_from(route.method.clone()).expect("routes use the standard methods");
        self.mount(route, on(filter, handler), request, response);
    }

    fn mount(
        &mut self,
        route: Route,
        handler: axum::routing::MethodRouter<Gateway>,
        request: Option<Value>,
        response: Option<Value>,
    ) {
        for (path, id) in route.paths() {
            let operation = operation(&route, &path, &id, request.clone(), response.clone());
            self.paths[&path][route.method.as_str().to_lowercase()] = operation;
            self.router =
                std::mem::take(&mut self.router).route(&path, guarded(&self.gateway, &route, handler.clone()));
        }
    }

    /// The routes, and the document at `/openapi.json`, which needs no token.
    pub fn finish(mut self) -> Router<Gateway> {
        let mut schemas: Map<String, Value> = self.requests.take_definitions(true);
        schemas.extend(self.responses.take_definitions(true));
        schemas.insert("Error".to_owned(), error_schema());
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "Sightline", "version": env!("CARGO_PKG_VERSION") },
            "servers": [{ "url": "/" }, { "url": "/v1" }],
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
        });
        self.router.route("/openapi.json", get(async move || Json(document)))
    }
}

fn operation(route: &Route, path: &str, id: &str, request: Option<Value>, response: Option<Value>) -> Value {
    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let parameter = |name: &str, place: &str, about: &str| json!({ "name": name, "in": place, "required": place == "path", "description": about, "schema": { "type": "string" } });
    let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_query = route.query.iter().map(|(name, about)| parameter(name, "query", about));
    let parameters: Value = in_path.map(|name| parameter(name, "path", "An id or a name.")).chain(in_query).collect();
    let status = route.status;
    let mut operation = json!({
        "operationId": id, "summary": route.summary, "description": route.needs.describe(), "parameters": parameters,
        "responses": {
            status.as_str(): { "description": status.canonical_reason() },
            "default": { "description": "A failure.", "content": content(json!({ "$ref": "#/components/schemas/Error" })) },
        },
    });
    if route.needs == Needs::Signature {
        operation["security"] = json!([]);
    }
    if let Some(schema) = request {
        operation["requestBody"] = json!({ "required": true, "content": content(schema) });
    }
    if let Some(schema) = response {
        let envelope = json!({ "type": "object", "required": ["data"], "properties": { "data": schema } });
        operation["responses"][status.as_str()]["content"] = content(envelope);
    }
    operation
}

fn error_schema() -> Value {
    let kind = json!({ "enum": ["connect", "auth", "protocol", "limit", "timeout"] });
    let error = json!({
        "type": "object", "required": ["code", "message"],
        "properties": {
            "code": { "type": "string" },
            "message": { "type": ["string", "array"], "items": { "type": "string" }, "description": "A list for the registry's 400." },
            "details": { "type": "object", "properties": { "kind": kind, "retry_after_seconds": { "type": "integer" } } },
        },
    });
    json!({ "type": "object", "required": ["error"], "properties": { "error": error } })
}
