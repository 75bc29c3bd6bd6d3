//! Settings, logins, caches and the host's failures.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use super::fake_host::{Canned, not_found, status, success};
use super::*;

async fn code_of(client: &Client, tool: &str, arguments: Value) -> Value {
    failure(client, tool, arguments).await["code"].take()
}

#[tokio::test]
async fn faults_7_9_11_a_reply_is_judged_by_its_status_and_its_body() {
    let (host, client, _sandbox) = connected(&[]).await;
    let text = client.error(CAPABILITIES, json!({})).await;
    assert!(text.starts_with("# Graph API not available:") && text.contains(METHOD), "{text}");
    let refusal = || status(200, json!({ "status": "error", "error": { "code": "BUSY", "message": "rebuilding" } }));
    for (reply, code) in
        [(not_found(), "not_found"), (refusal(), "http_error"), (status(200, "<p>"), "invalid_response")]
    {
        host.on("/graph/capabilities", [reply]);
        assert_eq!(code_of(&client, CAPABILITIES, json!({})).await, code);
    }
    for reply in [status(404, "<html>"), status(302, ""), status(400, "bad"), refusal()] {
        host.on("/search/shortname", [reply.clone()]);
        let error = failure(&client, METHOD, of_total()).await;
        let expected = json!(["http_error", reply.status, "POST /api/ai-retrieval/search/shortname"]);
        assert_eq!(json!([error["code"], error["status"], error["route"]]), expected);
    }
}

#[tokio::test]
async fn fault_10_configuration_network_credentials_and_permission_are_told_apart() {
    let bound = tokio::net::TcpSocket::new_v4().unwrap();
    bound.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let deaf = format!("http://{}", bound.local_addr().unwrap());
    for (url, code) in [("lineai.example", "configuration"), (&deaf, "network")] {
        let sandbox = sandbox_for(url);
        assert_eq!(code_of(&sandbox.mcp().await, METHOD, of_total()).await, code);
    }

    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/authenticate", [status(500, "down")]);
    assert_eq!(code_of(&client, METHOD, of_total()).await, "http_error");
    host.on("/authenticate", [status(401, format!("{PASSWORD} is wrong"))]);
    let text = client.error(METHOD, of_total()).await;
    assert!(text.starts_with("# Authentication failed:") && text.contains("[redacted] is wrong"), "{text}");

    host.on("/authenticate", [status(200, json!({ "access_token": "tok-2" }))]);
    host.on("/search/shortname", [status(403, "no role in this view")]);
    host.take_seen();
    let error = failure(&client, METHOD, of_total()).await;
    assert_eq!(json!([error["code"], error["host_said"]]), json!(["permission", "no role in this view"]));
    assert_eq!((host.count("/authenticate"), host.count("/shortname")), (2, 2));
}

#[tokio::test]
async fn a_view_that_fails_does_not_fall_through_to_the_next_source() {
    let (host, client, _sandbox) = connected(&[("LINEAI_WORKSPACE_NAME", "configured")]).await;
    assert_eq!(client.call(METHOD, of_total()).await["view_id"], "9007199254740995");
    assert_eq!((host.count("name=configured"), host.count("definitionId=-9007199254740993")), (1, 1));
    host.on("/materialized-view-definition/name", [not_found()]);
    assert_eq!(code_of(&client, METHOD, json!({ "method": "total", "workspace": "other" })).await, "mv_not_found");
    assert_eq!(host.count("/default"), 0);

    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/materialized-view/default", [not_found()]);
    assert_eq!(code_of(&client, METHOD, of_total()).await, "mv_no_default");
}

#[tokio::test]
async fn fault_12_a_malformed_graph_is_named_and_not_cached() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/full/m1/list", [success(json!({ "nodes": [] })), success(json!({ "nodes": [], "relationships": [] }))]);
    assert!(client.error(METHOD, of_total()).await.contains("no list `data.relationships`"));
    client.call(METHOD, of_total()).await;
}

#[tokio::test]
async fn each_cache_has_its_own_life_and_equal_requests_share_a_fetch() {
    let caches = [("TOKEN", "/authenticate"), ("MV", "/default"), ("METHOD", "/shortname"), ("IMPACT", "/list")];
    for (name, expiring) in caches {
        let (host, client, _sandbox) = connected(&[(&format!("LINEAI_{name}_CACHE_TTL"), "0")]).await;
        client.call(METHOD, of_total()).await;
        client.call(METHOD, of_total()).await;
        for (_, route) in caches {
            assert_eq!(host.count(route) > 1, route == expiring, "{route} with no {name} cache");
        }
    }
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/search/shortname", [Canned { delay: Duration::from_millis(300), ..success(json!([total()])) }]);
    futures::future::join_all((0..8).map(|_| client.call(METHOD, of_total()))).await;
    assert_eq!(host.take_seen().len(), 4);
}

#[tokio::test]
async fn faults_17_18_ids_are_escaped_and_a_trailing_slash_is_dropped() {
    let host = FakeHost::start().await;
    host.hits("table", json!([{ "id": "a#b/c?%", "name": "orders" }]));
    host.graph("a%23b%2Fc%3F%25", json!([]), &[]);
    let sandbox = sandbox_for(&format!("{}/base//", host.url));
    sandbox.mcp().await.call(DATABASE, of_orders()).await;
    assert_eq!(host.count(" /base/api/"), 4);
}

#[tokio::test]
async fn fault_19_debug_files_have_safe_names_are_private_and_never_fail_a_call() {
    let temporary = tempfile::tempdir().unwrap();
    let variables = [("LINEAI_DEBUG_MODE", "True"), ("TMPDIR", temporary.path().to_str().unwrap())];
    let (_host, client, _sandbox) = connected(&variables).await;
    client.call(METHOD, json!({ "method": "../a/b", "class": "Cart" })).await;
    let folder = temporary.path().join("lineai-mcp-server");
    let (dump, log) = (folder.join("impact_data_method_Cart____a_b.json"), folder.join("timing_log.txt"));
    for path in [&folder, &dump, &log] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    let dumped: Value = serde_json::from_slice(&std::fs::read(dump).unwrap()).unwrap();
    assert_eq!(dumped["data"]["nodes"][0]["properties"], json!({ "statistics.cyclomaticComplexity": 12 }));
    assert_eq!(std::fs::read_to_string(log).unwrap().matches(" seconds\n").count(), 2);

    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "").unwrap();
    client.call(METHOD, of_total()).await;
}

#[tokio::test]
async fn fault_20_dotenv_is_read_from_the_working_folder_and_gets_no_inherited_credentials() {
    let host = FakeHost::start().await;
    host.on("/graph/capabilities", [success(json!({}))]);
    let sandbox = sandbox_for("");
    let file = format!("LINEAI_SERVER_HOST={}\nLINEAI_MV_CACHE_TTL=0\n", host.url);
    sandbox.write(&[(".env", &file)]);
    assert_eq!(code_of(&sandbox.mcp().await, CAPABILITIES, json!({})).await, "configuration");
    assert_eq!(host.take_seen(), []);

    sandbox.write(&[(".env", &format!("{file}LINEAI_USERNAME=filed\nLINEAI_PASSWORD=${{LINEAI_PASSWORD}}"))]);
    let client = sandbox.mcp().await;
    client.call(CAPABILITIES, json!({})).await;
    client.call(CAPABILITIES, json!({})).await;
    assert_eq!(host.count("/default"), 2);
    assert_eq!(host.take_seen()[0].body, "grant_type=password&username=filed&password=%24%7BLINEAI_PASSWORD%7D");

    let sandbox = sandbox.with("LINEAI_TEST_MODE", "1");
    sandbox.mcp().await.result(CAPABILITIES, json!({})).await;
    assert_eq!(host.take_seen(), []);
}

#[tokio::test]
async fn fault_21_proxy_variables_are_honoured() {
    let proxy = FakeHost::start().await;
    proxy.on("/graph/capabilities", [success(json!({}))]);
    let (host, client, _sandbox) = connected(&[("HTTP_PROXY", &proxy.url), ("NO_PROXY", ""), ("no_proxy", "")]).await;
    client.call(CAPABILITIES, json!({})).await;
    assert_eq!((proxy.count(&host.url), host.count("/")), (3, 0));
}

#[tokio::test]
async fn fault_22_a_short_lived_token_is_used_more_than_once() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/authenticate", [status(200, json!({ "access_token": "brief", "expires_in": 30 }))]);
    client.call(METHOD, of_total()).await;
    assert_eq!(host.count("/authenticate"), 1);
}

#[tokio::test]
async fn fault_23_aliases_and_nulls_are_taken_and_bad_values_are_not_sent() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/graph/impact", [success(json!({}))]);
    host.on("/graph/path", [success(json!({}))]);
    client.call("lineai-graph-impact", json!({ "seedNodeIds": ["a"], "depth": null })).await;
    assert_eq!(host.take_seen()[2].body, r#"{"seedNodeIds":["a"],"materializedViewId":"42"}"#);
    client.call("lineai-graph-path-explain", json!({ "fromNodeId": "a", "toNodeId": "b", "maxDepth": 2 })).await;
    assert_eq!(host.take_seen()[0].body, r#"{"fromNodeId":"a","toNodeId":"b","maxDepth":2,"materializedViewId":"42"}"#);

    assert!(client.error("lineai-graph-search", json!({ "q": "a", "limit": -1 })).await.contains("`limit`"));
    assert!(client.error("lineai-graph-impact", json!({})).await.contains("`seed_node_ids`"));
    assert!(client.error(DATABASE, json!({ "entity_type": "column", "name": "id" })).await.contains("`table_or_view`"));
    assert_eq!(host.take_seen(), []);
}

#[tokio::test]
async fn fault_24_busy_hosts_are_retried_and_slow_ones_meet_a_deadline() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/graph/capabilities", [status(429, ""), status(503, ""), success(json!({})), status(504, "")]);
    client.call(CAPABILITIES, json!({})).await;
    assert!(client.error(CAPABILITIES, json!({})).await.starts_with("# Graph gateway timeout:"));
    assert_eq!(host.count("/capabilities"), 3 + 4);

    for (variable, cause) in [("LINEAI_REQUEST_TIMEOUT", "silent"), ("SIGHTLINE_LINEAI_DEADLINE", "in all")] {
        let (host, client, _sandbox) = connected(&[(variable, "1.5")]).await;
        host.on("/authenticate", [Canned { delay: Duration::from_secs(3600), ..status(200, "") }]);
        let text = client.error(METHOD, of_total()).await;
        assert!(text.starts_with("# Request timed out:") && text.contains(cause), "{text}");
    }
}

#[test]
fn fault_26_a_mistake_in_the_settings_is_reported_at_start() {
    let sandbox = sandbox_for("https://lineai.example").with("LINEAI_MV_CACHE_TTL", "5m");
    let output = sandbox.command(&["workspace", "list"]).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("LINEAI_MV_CACHE_TTL must be a number of seconds"));
}
