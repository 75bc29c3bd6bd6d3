//! Every tool, resource and route, tried with no token, with too little scope, and from another workspace.
//! What the server lists must be what the tables below have, so a new one fails this test until it gets a row.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;

use super::*;
use crate::support::strings;

/// In the contents of workspace `red`, and in no request.
const SECRET: &str = "xyzzy";
const SCOPES: [&str; 6] = ["read", "write", "review", "call", "execute", "admin"];

/// A scope, a tool, and arguments in which `$NAME` is one of red's ids.
const TOOLS: &str = include_str!("access_tools.txt");
/// A scope, an operation of the OpenAPI document, the id for its last path parameter, and a body.
const ROUTES: &str = include_str!("access_routes.txt");
const RESOURCES: [&str; 3] = [
    "lsp-diagnostics:///a.txt?source_name=$SOURCE",
    "lsp-hover:///a.txt?line=1&column=1&source_name=$SOURCE",
    "lsp-completions:///a.txt?line=1&column=1&source_name=$SOURCE",
];

struct World {
    server: Server,
    ids: BTreeMap<&'static str, String>,
    /// Red's tokens, by the one scope that each lacks.
    lacking: BTreeMap<&'static str, String>,
    red: String,
    blue: String,
    _sandbox: Sandbox,
}

impl World {
    async fn start() -> World {
        let sandbox = Sandbox::new(&[]).with("SIGHTLINE_LSP_REMOTE", "true").with("SIGHTLINE_TRACE_REMOTE", "true");
        let server = sandbox.serve(&[]).await;
        let code = format!("def f():\n    '''{SECRET}'''\n    g()\n\n\ndef g(): ...\n");
        let red_files = [
            ("a.py", &*code),
            ("Note.md", &format!("# Oven\n\nThe oven says {SECRET}. [[Other]]\n")),
            ("Other.md", "Oven"),
            ("a.txt", ""),
        ];
        for (workspace, files) in [("red", &red_files[..]), ("blue", &[("b.py", "def h(): ...")])] {
            let laptop = laptop(files);
            laptop.run(&["workspace", "create", workspace, "--remote", &server.url]);
            laptop.run(&["push", "--remote", &format!("{}/workspaces/{workspace}", server.url)]);
        }
        let mut lacking = BTreeMap::new();
        for scope in SCOPES {
            let others: Vec<&str> = SCOPES.into_iter().filter(|other| *other != scope).collect();
            lacking.insert(scope, new_token(&server, "red", &format!("no-{scope}"), &others).await);
        }
        let (red, blue) =
            (new_token(&server, "red", "all", &SCOPES).await, new_token(&server, "blue", "all", &SCOPES).await);

        let client = Client::http(&format!("{}/mcp?toolsets=all", server.url), &red).await;
        let (artifact, intent) = propose(&client, &format!("the oven is called {SECRET} because it is magic")).await;
        approve(&client, &intent).await;
        client.call("build_graph", json!({ "output": "stored" })).await;
        client.call("create_profile", json!({ "name": "baking", "keywords": SECRET })).await;
        let send = async |method, path: &str, body| {
            let (status, mut answer) = server.rest(method, &format!("/workspaces/red{path}"), &red, body).await;
            assert!(status < 300, "{path}: {answer}");
            answer["data"].take()
        };
        let url = format!("{}/workspaces/red/mcp", server.url);
        let upstream = json!({ "name": "own", "description": SECRET, "url": url, "accessToken": red });
        let upstream = send(Method::POST, "/mcp-servers", upstream).await;
        send(Method::POST, "/mcp-servers/own/sync", Value::Null).await;
        let ids = [
            ("$SOURCE", send(Method::GET, "/sources/project", Value::Null).await["id"].take()),
            (
                "$TOKEN",
                send(Method::POST, "/tokens", json!({ "name": "spare", "scopes": ["read"] })).await["token"]["id"]
                    .take(),
            ),
            ("$SERVER", upstream["id"].clone()),
            ("$WORKSPACE", upstream["workspaceId"].clone()),
            ("$ARTIFACT", artifact),
            ("$INTENT", intent),
        ];
        let ids = ids.map(|(name, id)| (name, id.as_str().unwrap().to_owned())).into();
        World { server, ids, lacking, red, blue, _sandbox: sandbox }
    }

    fn fill(&self, text: &str) -> String {
        self.ids.iter().fold(text.to_owned(), |text, (name, id)| text.replace(name, id))
    }

    async fn send(&self, method: &Method, path: &str, token: Option<&str>, body: &Value) -> (u16, String) {
        let request = reqwest::Client::new().request(method.clone(), format!("{}{path}", self.server.url));
        let request = request.header("accept", "application/json, text/event-stream").json(body);
        let response =
            token.into_iter().fold(request, |request, token| request.bearer_auth(token)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    async fn mcp(&self, path: &str, token: Option<&str>, method: &str, params: &Value) -> (u16, String) {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.send(&Method::POST, &format!("{path}?toolsets=all"), token, &request).await
    }

    /// The three refusals that every MCP request must meet.
    async fn assert_refused(&self, scope: &str, method: &str, params: &Value) {
        assert_eq!(self.mcp("/mcp", None, method, params).await.0, 401, "{params}");
        assert_eq!(self.mcp("/workspaces/red/mcp", Some(&self.blue), method, params).await.0, 403, "{params}");
        if let Some(token) = self.lacking.get(scope) {
            let (_, answer) = self.mcp("/mcp", Some(token), method, params).await;
            assert!(answer.contains(&format!("`{scope}` scope")) && !answer.contains(SECRET), "{params}: {answer}");
        }
    }

    /// All that red has, as red sees it.
    async fn reds_state(&self) -> Vec<String> {
        let mut state = Vec::new();
        for path in ["sources", "tokens", "mcp-servers", "traces", "lineai"] {
            state.push(
                self.send(&Method::GET, &format!("/workspaces/red/{path}"), Some(&self.red), &Value::Null).await.1,
            );
        }
        let client = Client::http(&format!("{}/mcp", self.server.url), &self.red).await;
        state.push(act(&client, "history", json!({})).await["entries"].to_string());
        state.push(
            act(&client, "read_artifact", json!({ "artifact_id": self.ids["$ARTIFACT"] })).await["content"].to_string(),
        );
        state
    }
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().map(|line| line.splitn(3, ' ').collect())
}

#[tokio::test]
async fn nothing_is_open_to_a_caller_without_the_right() {
    let world = World::start().await;
    let before = world.reds_state().await;
    let calls = tools_refuse(&world).await;
    resources_refuse(&world).await;
    routes_refuse(&world).await;
    assert_eq!(world.reds_state().await, before);

    // The same calls do reach the secret for its owner, so the refusals above were not for some other reason.
    let mut revealing = 0;
    for call in &calls {
        let (_, answer) = world.mcp("/mcp", Some(&world.red), "tools/call", call).await;
        assert!(!answer.contains("` scope") && !answer.contains("is required"), "{call}: {answer}");
        revealing += usize::from(answer.contains(SECRET));
    }
    assert!(revealing >= 10, "{revealing}");
}

async fn tools_refuse(world: &World) -> Vec<Value> {
    let client = Client::http(&format!("{}/mcp?toolsets=all", world.server.url), &world.red).await;
    let listed = json!(client.0.list_all_tools().await.unwrap());
    let schema = |name: &str| {
        &listed.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"]["properties"]
    };
    let actions = schema("agent_workspace")["action"]["enum"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action.as_str().unwrap().to_owned());
    let mut uncovered: BTreeSet<String> = strings(&listed, "name").into_iter().chain(actions).collect();

    let mut calls = Vec::new();
    for row in rows(TOOLS) {
        let (scope, tool) = (row[0], row[1]);
        let arguments: Value = serde_json::from_str(&world.fill(row[2])).unwrap();
        uncovered.retain(|name| name != tool && arguments["action"] != *name);
        let mut call = json!({ "name": tool, "arguments": arguments });
        world.assert_refused(scope, "tools/call", &call).await;
        let (_, answer) = world.mcp("/mcp", Some(&world.blue), "tools/call", &call).await;
        assert!(!answer.contains(SECRET), "{call}: {answer}");
        calls.push(call.clone());
        if schema(tool).get("source_name").is_some() {
            call["arguments"]["source_name"] = json!(world.ids["$SOURCE"]);
            let (_, answer) = world.mcp("/mcp", Some(&world.blue), "tools/call", &call).await;
            assert!(!answer.contains(SECRET), "{call}: {answer}");
        }
    }
    assert_eq!(uncovered, BTreeSet::new(), "these need a row in access_tools.txt");
    calls
}

async fn resources_refuse(world: &World) {
    let client = Client::http(&format!("{}/mcp", world.server.url), &world.red).await;
    let listed = strings(&json!(client.0.list_all_resource_templates().await.unwrap()), "name");
    assert_eq!(listed, RESOURCES.map(|uri| uri.split_once(':').unwrap().0));
    for uri in RESOURCES {
        let params = json!({ "uri": world.fill(uri) });
        world.assert_refused("execute", "resources/read", &params).await;
        let (_, answer) = world.mcp("/mcp", Some(&world.blue), "resources/read", &params).await;
        assert!(answer.contains("there is no source"), "{uri}: {answer}");
    }
}

async fn routes_refuse(world: &World) {
    let document: Value =
        reqwest::get(format!("{}/openapi.json", world.server.url)).await.unwrap().json().await.unwrap();
    let table: BTreeMap<&str, Vec<&str>> = rows(ROUTES).map(|row| (row[1], row)).collect();
    let operations = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, operation)| (path, method, &operation["operationId"]))
    });
    for ((template, method, id), prefix) in operations.flat_map(|operation| [(operation, ""), (operation, "/v1")]) {
        let row = table.get(id.as_str().unwrap().trim_end_matches("InWorkspace"));
        let row = row.unwrap_or_else(|| panic!("{id} needs a row in access_routes.txt"));
        let (scope, (name, body)) = (row[0], row[2].split_once(' ').unwrap());
        let (method, body): (Method, Value) =
            (method.to_uppercase().parse().unwrap(), serde_json::from_str(body).unwrap());
        let path = |workspace| {
            world.fill(
                &format!("{prefix}{template}")
                    .replace("{workspace}", workspace)
                    .replace("{name}", name)
                    .replace("{server}", name),
            )
        };
        let status = async |token| world.send(&method, &path("$WORKSPACE"), token, &body).await.0;
        if scope == "signature" {
            assert_eq!([status(None).await, status(Some(&world.red)).await], [401, 401], "{id}");
            continue;
        }
        assert_eq!(status(None).await, 401, "{id}");
        if let Some(token) = world.lacking.get(scope).or((scope == "operator").then_some(&world.red)) {
            assert_eq!(status(Some(token)).await, 403, "{id}");
        }
        if template.contains("{workspace}") {
            assert_eq!(status(Some(&world.blue)).await, 403, "{id}");
        }
        let (status, answer) = world.send(&method, &path("blue"), Some(&world.blue), &body).await;
        let names_reds = name.starts_with('$') && !id.as_str().unwrap().contains("Push");
        assert!(!answer.contains(SECRET) && (!names_reds || [403, 404].contains(&status)), "{id}: {status} {answer}");
    }
}
