//! `sightline mcp --remote`.

use reqwest::Method;
use rmcp::model::ReadResourceRequestParams;

use super::*;
use crate::support::{git, strings};

const SHOP: &[(&str, &str)] = &[
    ("cart.py", "def total():\n    return 1\n"),
    ("views.py", "from cart import total\n\n\ndef show():\n    return total()\n"),
];

/// A server with the team's sources `project` and `handbook`.
async fn team() -> (Server, Sandbox) {
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_LSP_REMOTE", "true");
    let server = sandbox.serve(&[]).await;
    laptop(SHOP).run(&["push", "--remote", &server.url]);
    laptop(&[("Money.md", "A total is never rounded.\n")]).run(&[
        "push",
        "--remote",
        &server.url,
        "--name",
        "handbook",
    ]);
    (server, sandbox)
}

async fn developer(server: &Server, name: &str, scopes: &[&str]) -> (Sandbox, String) {
    let token = new_token(server, "default", name, scopes).await;
    (Sandbox::new(SHOP).with("SIGHTLINE_TOKEN", &token), token)
}

#[tokio::test]
async fn answers_reflect_ones_own_edits_and_nobody_elses() {
    let (server, _sandbox) = team().await;
    let (first, _) = developer(&server, "first", &["read", "write"]).await;
    let (second, second_token) = developer(&server, "second", &["read", "write"]).await;
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        git(&first.project(), arguments);
    }
    let relay = |laptop: &Sandbox| laptop.command(&["mcp", "--remote", &format!("{}/mcp", server.url)]);
    let (old_era, new_era) =
        (Client::stdio(relay(&first)).await, Client::stdio_without_handshake(relay(&second)).await);

    for name in ["discount", "rebate"] {
        first.write(&[("cart.py", &format!("def total():\n    return 2\n\n\ndef {name}(): ...\n"))]);
        assert_eq!(old_era.find(name).await, [format!("cart.py::{name}")]);
    }
    second.write(&[("tax.py", "def levy(): ...")]);
    assert_eq!([new_era.find("rebate").await, new_era.find("levy").await], [vec![], vec!["tax.py::levy"]]);
    let in_team = server.mcp().await.call("find_node", json!({ "query": "rebate", "source_name": "project" })).await;
    assert_eq!(in_team["result"], json!([]));

    let mut hits = strings(&old_era.call("search", json!({ "query": "total", "top_k": 50 })).await["results"], "path");
    hits.sort();
    assert_eq!(hits.iter().filter(|path| *path == "cart.py").count(), 1, "the team's copy is not searched too");
    assert_eq!(hits[0], "Money.md");
    assert!(old_era.text("read_file", json!({ "path": first.project().join("cart.py") })).await.contains("rebate"));
    let impact = old_era.call("impact", json!({ "base": "main" })).await;
    assert_eq!(strings(&impact["affected"], "id"), ["views.py::show"]);
    assert!(old_era.error("impact", json!({ "base": "absent" })).await.contains("cannot compare with `absent`"));

    let sources = async |token| server.rest(Method::GET, "/sources", token, Value::Null).await.1["data"].take();
    let all = sources(ADMIN_TOKEN).await;
    let firsts = all.as_array().unwrap().iter().find(|source| source["owner"] == "first").unwrap();
    assert_eq!(firsts["copy_of"], "project");
    assert!(!sources(&second_token).await.to_string().contains(firsts["name"].as_str().unwrap()));
    for key in ["name", "id"] {
        assert!(
            new_era
                .error("find_node", json!({ "query": "rebate", "source_name": firsts[key] }))
                .await
                .contains("no source")
        );
    }
    let path = format!("/sources/{}", firsts["name"].as_str().unwrap());
    assert_eq!(server.rest(Method::DELETE, &path, &second_token, Value::Null).await.0, 404);
    for personal in [true, false] {
        let manifest = json!({ "files": [], "personal": personal });
        assert_eq!(server.rest(Method::PUT, &format!("{path}/manifest"), &second_token, manifest).await.0, 409);
    }
}

#[tokio::test]
async fn local_paths_go_both_ways() {
    let (server, _sandbox) = team().await;
    let (laptop, _) = developer(&server, "developer", &["read", "write", "execute"]).await;
    laptop.write(&[("bad file.py", "count: int = 'one'\n")]);
    let client = Client::stdio(laptop.command(&["mcp", "--remote", &server.url])).await;
    let file = url::Url::from_file_path(laptop.project().join("bad file.py")).unwrap();

    let answer = client.call("get_diagnostics", json!({ "file_path": laptop.project().join("bad file.py") })).await;
    // As in lsp-mcp, the keys are not percent-encoded.
    let key = format!("file://{}", laptop.project().join("bad file.py").display());
    assert!(answer["diagnostics"][&key].to_string().contains("not assignable"), "{answer}");
    let uri = format!("lsp-diagnostics://{}", file.path());
    assert!(client.0.list_all_resources().await.unwrap().iter().any(|resource| resource.uri == uri));
    let contents = json!(client.0.read_resource(ReadResourceRequestParams::new(&uri)).await.unwrap().contents[0]);
    assert!(contents["uri"] == uri && contents["text"].as_str().unwrap().contains(&key), "{contents}");
}

#[tokio::test]
async fn an_answer_says_when_ones_edits_were_not_sent_and_failures_name_their_cause() {
    let (server, _sandbox) = team().await;
    let (laptop, _) = developer(&server, "reader", &["read"]).await;
    let url = server.url.clone();
    let client = Client::stdio(laptop.command(&["mcp", "--remote", &url, "--toolsets", "lean"])).await;
    assert_eq!(client.0.list_all_tools().await.unwrap().len(), 5);
    let text = client.text("read_file", json!({ "path": "cart.py" })).await;
    assert!(text.contains("def total") && text.contains("`write` scope"), "{text}");
    let quiet = Client::stdio(laptop.command(&["mcp", "--remote", &url, "--no-push", "--source", "handbook"])).await;
    assert_eq!(quiet.text("read_file", json!({ "path": "Money.md" })).await, "A total is never rounded.\n");

    assert_eq!(server.rest(Method::DELETE, "/tokens/reader", ADMIN_TOKEN, Value::Null).await.0, 204);
    assert!(quiet.error("get_stats", json!({})).await.contains("expired or revoked"));
    drop(server);
    assert!(quiet.error("get_stats", json!({})).await.contains("cannot reach"));
}
