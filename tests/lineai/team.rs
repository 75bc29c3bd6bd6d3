//! Each workspace's own host.

use reqwest::Method;

use super::*;
use crate::support::ADMIN_TOKEN;

#[tokio::test]
async fn workspaces_share_no_credentials_token_or_cache_entry() {
    let host = FakeHost::start().await;
    host.hits("shortname", json!([total()]));
    host.graph("m1", json!([total()]), &[]);
    let sandbox = sandbox_for(&host.url);
    for name in ["red", "green", "blue"] {
        sandbox.run(&["workspace", "create", name]);
    }
    let reader = sandbox.run(&["token", "create", "reader", "--workspace", "red"]);
    let server = sandbox.serve(&[]).await;
    let path = "/workspaces/red/lineai";
    let login = json!({ "url": host.url, "username": "red-user", "password": "red-secret" });
    assert_eq!(server.rest(Method::PUT, path, &reader, login.clone()).await.0, 403);
    assert_eq!(server.rest(Method::PUT, path, ADMIN_TOKEN, json!({ "url": host.url })).await.0, 400);
    let (status, set) = server.rest(Method::PUT, path, ADMIN_TOKEN, login).await;
    assert_eq!((status, &set["data"]["url"]), (200, &json!(host.url)));
    assert_eq!(server.rest(Method::GET, path, &reader, Value::Null).await.1, set);
    assert!(!set.to_string().contains("red-"));
    let stored =
        std::fs::read_dir(sandbox.path("data")).unwrap().flat_map(|entry| std::fs::read(entry.unwrap().path()));
    assert!(!String::from_utf8_lossy(&stored.flatten().collect::<Vec<u8>>()).contains("red-secret"));

    let logs_in_as = async |workspace: &str, user: &str| {
        let client = Client::http(&format!("{}/workspaces/{workspace}/mcp", server.url), ADMIN_TOKEN).await;
        client.call(METHOD, of_total()).await;
        let seen = host.take_seen();
        assert!(seen.len() == 4 && seen[0].body.contains(&format!("username={user}&")), "{workspace}: {seen:?}");
    };
    logs_in_as("red", "red-user").await;
    logs_in_as("green", "reader").await;
    logs_in_as("blue", "reader").await;
    assert_eq!(server.rest(Method::DELETE, path, ADMIN_TOKEN, Value::Null).await.0, 204);
    assert_eq!(server.rest(Method::GET, path, ADMIN_TOKEN, Value::Null).await.0, 404);
    logs_in_as("red", "reader").await;
}
