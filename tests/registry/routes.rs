//! The REST routes, credentials, and what a team endpoint refuses.

use super::*;

#[tokio::test]
async fn a_server_is_created_edited_and_deleted() {
    let (registry, upstream) = tokio::join!(Registry::start(&[]), FakeUpstream::start(mail_tools()));
    let (status, created) = registry.send(Method::POST, "", json!({ "name": "mail", "url": upstream.url })).await;
    let server = &created["data"];
    let defaults = json!([
        status,
        server["transport"],
        server["authType"],
        server["status"],
        server["hasToken"],
        server["lastCheckedAt"]
    ]);
    assert_eq!(defaults, json!([201, "streamable-http", "none", "active", false, null]));
    assert!(upstream.script().seen.is_empty());
    let by_ids = format!(
        "/v1/workspaces/{}/mcp-servers/{}",
        server["workspaceId"].as_str().unwrap(),
        server["id"].as_str().unwrap()
    );
    assert_eq!(registry.server.rest(Method::GET, &by_ids, ADMIN_TOKEN, Value::Null).await, (200, created.clone()));

    for (status, fields) in [
        (409, json!({ "name": "mail", "url": upstream.url })),
        (400, json!({ "name": " ", "url": upstream.url })),
        (400, json!({ "name": "x" })),
        (400, json!({ "name": "x", "url": "https://user:pass@tools.example" })),
        (400, json!({ "name": "x", "url": upstream.url, "colour": "red" })),
        (400, json!({ "name": "x", "url": upstream.url, "authType": "basic", "authConfig": { "token": "t" } })),
        (
            400,
            json!({ "name": "x", "url": upstream.url, "authType": "custom", "authConfig": { "headers": { "Mcp-Name": "n" } } }),
        ),
        (403, json!({ "name": "x", "transport": "stdio", "command": "true" })),
    ] {
        let answer = registry.send(Method::POST, "", fields).await;
        assert_eq!((answer.0, answer.1["error"]["message"].is_array()), (status, status == 400), "{}", answer.1);
    }
    assert_eq!(registry.send(Method::GET, "?q=mail", Value::Null).await.0, 400);
    for body in [json!({ "query": " " }), json!({ "query": "a", "topK": 101 }), json!({ "query": "a", "limit": 0 })] {
        assert_eq!(registry.send(Method::POST, "/search", body).await.0, 400);
    }

    registry.sync("mail").await;
    let edited = registry.data(Method::PATCH, "/mail", json!({ "description": "Postbox of the shop" })).await;
    assert_eq!((&edited["url"], &edited["toolCount"]), (&server["url"], &json!(3)));
    assert_eq!(registry.search(json!({ "query": "postbox" })).await.len(), 3);
    registry.data(Method::PATCH, "/mail", json!({ "status": "inactive" })).await;
    assert_eq!(registry.failed_sync("mail").await[0], 409);
    assert_eq!(registry.search(json!({ "query": "email" })).await, [""; 0]);
    assert_eq!(registry.send(Method::DELETE, "/mail", Value::Null).await.0, 204);
    assert_eq!(registry.send(Method::GET, "/mail/tools", Value::Null).await.0, 404);
    assert_eq!(registry.get("").await, json!([]));

    let (_, document) = registry.server.rest(Method::GET, "/openapi.json", "", Value::Null).await;
    let paths = document["paths"].as_object().unwrap().iter();
    let own = paths.filter(|(path, _)| path.starts_with("/workspaces/{workspace}/") && path.contains("mcp-"));
    assert_eq!(own.map(|(_, methods)| methods.as_object().unwrap().len()).sum::<usize>(), 8);
    let keys = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(keys(&document["components"]["schemas"]["Server"]["properties"]), keys(server));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_workspace_is_a_wall_and_takes_its_servers_with_it() {
    let (registry, upstream) = tokio::join!(Registry::start(&[]), FakeUpstream::start(mail_tools()));
    registry.sandbox.run(&["workspace", "create", "red"]);
    let red = registry.sandbox.run(&["token", "create", "ci", "--workspace", "red"]);
    registry.add(json!({ "name": "mail", "url": upstream.url })).await;
    let id = registry.get("/mail").await["id"].take();
    let as_red = async |method, path: &str, body| registry.server.rest(method, path, &red, body).await;
    assert_eq!(as_red(Method::GET, "/workspaces/default/mcp-servers", Value::Null).await.0, 403);
    assert_eq!(
        as_red(Method::GET, &format!("/workspaces/red/mcp-servers/{}", id.as_str().unwrap()), Value::Null).await.0,
        404
    );
    assert_eq!(
        as_red(Method::POST, "/workspaces/red/mcp-servers/search", json!({ "query": "send" })).await.1["data"],
        json!([])
    );

    registry.sandbox.write(&[("mcp.json", &json!({ "mcpServers": { "mail": { "url": upstream.url } } }).to_string())]);
    registry.sandbox.run(&["registry", "import", "mcp.json", "--workspace", "red"]);
    let rows = async |table| registry.rows(&format!("SELECT 1 FROM {table}")).await.len();
    assert_eq!([rows("mcp_tools").await, rows("search_items").await], [6, 6]);
    registry.sandbox.run(&["workspace", "remove", "red"]);
    assert_eq!([rows("mcp_servers").await, rows("mcp_tools").await, rows("search_items").await], [1, 3, 3]);
    registry.data(Method::DELETE, "/mail", Value::Null).await;
    assert_eq!([rows("mcp_tools").await, rows("search_items").await], [0, 0]);
}

#[tokio::test]
async fn credentials_go_only_to_their_origin_and_never_come_back() {
    let (registry, upstream, other) =
        tokio::join!(Registry::start(&[]), FakeUpstream::start(mail_tools()), FakeUpstream::start(mail_tools()));
    registry.add(json!({ "name": "mail", "url": upstream.url })).await;
    assert_eq!(upstream.last_header("authorization"), None);
    for (auth_type, config, header, value) in [
        ("basic", json!({ "username": "u", "password": "p" }), "authorization", "Basic dTpw"),
        ("custom", json!({ "headers": { "X-Key": "custom-secret" } }), "x-key", "custom-secret"),
        ("oauth", json!({ "token": "bearer-secret" }), "authorization", "Bearer bearer-secret"),
    ] {
        let edited =
            registry.data(Method::PATCH, "/mail", json!({ "authType": auth_type, "authConfig": config })).await;
        assert!(edited["hasToken"] == true && !edited.to_string().contains("secret"));
        registry.sync("mail").await;
        assert!(
            upstream.script().seen.iter().any(|(headers, _)| headers.get(header).is_some_and(|sent| sent == value))
        );
    }
    let stored = std::fs::read_dir(registry.sandbox.path("data"))
        .unwrap()
        .flat_map(|entry| std::fs::read(entry.unwrap().path()));
    assert!(!String::from_utf8_lossy(&stored.flatten().collect::<Vec<u8>>()).contains("bearer-secret"));

    upstream.script().fault = Fault::Status(401);
    assert_eq!(registry.failed_sync("mail").await, json!([502, "auth"]));
    assert!(registry.get("/mail").await["lastError"].as_str().unwrap().contains("[redacted]"));
    upstream.script().fault = Fault::Redirect(other.url.clone());
    assert_eq!(registry.failed_sync("mail").await, json!([502, "connect"]));
    assert_eq!(registry.send(Method::PATCH, "/mail", json!({ "url": other.url })).await.0, 400);
    assert!(other.script().seen.is_empty());
    assert_eq!(
        registry.data(Method::PATCH, "/mail", json!({ "url": other.url, "accessToken": "" })).await["hasToken"],
        false
    );
    registry.sync("mail").await;
    assert_eq!(other.last_header("authorization"), None);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_key_can_be_rotated() {
    let upstream = FakeUpstream::start(mail_tools()).await;
    let config = json!({ "mcpServers": { "mail": { "url": upstream.url, "headers": { "X-Key": "k" } } } });
    let (old, new) = ("5a".repeat(32), "6b".repeat(32));
    let sandbox = Sandbox::new(&[("mcp.json", &config.to_string())]);
    sandbox.run(&["registry", "import", "mcp.json"]);
    let sandbox = sandbox.with("SIGHTLINE_SECRET_KEY", &new);
    assert!(sandbox.fail(&["registry", "sync"]).contains("SIGHTLINE_SECRET_KEY"));
    let sandbox = sandbox.with("SIGHTLINE_SECRET_KEY", &format!("{new},{old}"));
    sandbox.run(&["registry", "sync"]);
    sandbox.with("SIGHTLINE_SECRET_KEY", &new).run(&["registry", "sync"]);
    assert_eq!(upstream.last_header("x-key").unwrap(), "k");
}

/// Commands judge by SIGHTLINE_LISTEN as `serve` does, and listen nowhere.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_team_endpoint_refuses_loopback_at_registration_at_connection_and_at_a_redirect() {
    let (front, inner) = tokio::join!(FakeUpstream::start(mail_tools()), FakeUpstream::start(mail_tools()));
    let config = json!({ "mcpServers": { "mail": { "url": front.url.replace("127.0.0.1", "localhost") } } });
    let sandbox = Sandbox::new(&[("mcp.json", &config.to_string())]).with("SIGHTLINE_LISTEN", "0.0.0.0:7411");
    assert!(sandbox.fail(&["registry", "import", "mcp.json"]).contains("loopback address"));
    let sandbox = sandbox.with("SIGHTLINE_ALLOWED_ADDRESSES", "localhost");
    sandbox.run(&["registry", "import", "mcp.json"]);

    front.script().fault = Fault::Redirect(inner.url.clone());
    assert!(sandbox.fail(&["registry", "sync"]).contains("`127.0.0.1` is a loopback address"));
    front.script().seen.clear();
    assert!(sandbox.with("SIGHTLINE_ALLOWED_ADDRESSES", "").fail(&["registry", "sync"]).contains("loopback address"));
    assert!(front.script().seen.is_empty() && inner.script().seen.is_empty());
}
