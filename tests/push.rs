//! Trees sent with `sightline push`.

use reqwest::Method;
use serde_json::json;

use crate::support::{ADMIN_TOKEN, Sandbox};

#[tokio::test]
async fn a_push_sends_only_what_the_workspace_lacks() {
    let (team, text) = (Sandbox::new(&[]), "def first(): ...");
    team.run(&["workspace", "create", "other"]);
    let server = team.serve(&[]).await;
    let laptop = Sandbox::new(&[("a.py", text), ("copy.py", text), ("b.py", "def second(): ..."), (".env", "KEY=1")])
        .with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    let push = |url: &str| laptop.run_json(&["push", "--remote", &format!("{}{url}", server.url), "--json"]);

    // What an interrupted push has already sent.
    let hash = blake3::hash(text.as_bytes()).to_string();
    let upload = async |base64| {
        server.rest(Method::POST, "/contents", ADMIN_TOKEN, json!([{ "hash": hash, "base64": base64 }])).await.0
    };
    assert_eq!([upload("b3RoZXI=").await, upload("ZGVmIGZpcnN0KCk6IC4uLg==").await], [400, 204]);
    assert_eq!(push("")["uploaded"], 1);
    let client = server.mcp().await;
    assert_eq!(client.find("FUNCTION").await, ["a.py::first", "b.py::second", "copy.py::first"]);

    std::fs::remove_file(laptop.project().join("copy.py")).unwrap();
    laptop.write(&[("b.py", "def third(): ...")]);
    let again = push("/mcp");
    assert_eq!((&again["uploaded"], &again["removed"]), (&json!(1), &json!(1)));
    assert_eq!(client.find("FUNCTION").await, ["a.py::first", "b.py::third"]);

    let claim = async |path| {
        let manifest = json!({ "files": [{ "path": path, "hash": hash }] });
        server.rest(Method::PUT, "/workspaces/other/sources/stolen/manifest", ADMIN_TOKEN, manifest).await.0
    };
    assert_eq!(claim("a.py").await, 412, "a hash alone gives nothing of another workspace");
    assert_eq!(claim("../a.py").await, 400);
    assert_eq!(push("/workspaces/other")["uploaded"], 2);
    assert!(laptop.with("SIGHTLINE_TOKEN", "wrong").fail(&["push", "--remote", &server.url]).contains("401"));
}
