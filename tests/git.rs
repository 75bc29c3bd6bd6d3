//! Git sources, fetched by the real git from a folder and from git's own HTTP backend.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::response::Response;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::{ADMIN_TOKEN, Client, Sandbox, git};

const SOURCES: &str = "/workspaces/default/sources";

fn commit(sandbox: &Sandbox, files: &[(&str, &str)]) {
    sandbox.write(files);
    for arguments in [&["init"][..], &["add", "-A"], &["commit", "-m", "A change"]] {
        git(&sandbox.project(), arguments);
    }
}

async fn until_found(client: &Client, name: &str) {
    let started = Instant::now();
    while client.find(name).await.is_empty() {
        assert!(started.elapsed() < sightline_testkit::PATIENCE, "{name} never arrived");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Runs `git http-backend` as CGI, for the user `ci` with the password `hunter2`.
async fn http_backend(State(root): State<PathBuf>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let header = |name: &str| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
    if header("authorization") != "Basic Y2k6aHVudGVyMg==" {
        return Response::builder().status(401).header("www-authenticate", "Basic").body("".into()).unwrap();
    }
    if let Some(rest) = head.uri.to_string().strip_prefix("/redirected/") {
        return Response::builder()
            .status(301)
            .header("location", format!("/redirected.git/{rest}"))
            .body("".into())
            .unwrap();
    }
    let mut command = tokio::process::Command::new("git");
    command
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("PATH_INFO", head.uri.path());
    command.env("REQUEST_METHOD", head.method.as_str()).env("QUERY_STRING", head.uri.query().unwrap_or_default());
    command.env("CONTENT_TYPE", header("content-type")).env("HTTP_CONTENT_ENCODING", header("content-encoding"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).await.unwrap();
    let output = child.wait_with_output().await.unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let headers = std::str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "));
    headers
        .fold(Response::builder(), |response, (name, value)| response.header(name, value))
        .body(output[end + 4..].to_vec().into())
        .unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_private_repository_follows_signed_webhooks_and_goes_stale_when_it_cannot_be_fetched() {
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_GIT_POLL_SECONDS", "0");
    commit(
        &sandbox,
        &[("a.py", "def first(): ..."), (".sightlineignore", "gen/"), ("gen/x.py", "def generated(): ...")],
    );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://ci:hunter2@{}/project", listener.local_addr().unwrap());
    let host = tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(http_backend).with_state(sandbox.path(""))).into_future(),
    );
    let server = sandbox.serve(&[]).await;
    let (status, added) =
        server.rest(Method::POST, SOURCES, ADMIN_TOKEN, json!({ "name": "app", "url": url, "ref": "main" })).await;
    assert_eq!(status, 201, "{added}");
    let (client, secret) = (server.mcp().await, added["data"]["webhook_secret"].as_str().unwrap());
    assert_eq!(client.find("FUNCTION").await, ["a.py::first"]);
    assert!(![added.to_string(), sandbox.stored_text()].concat().contains("hunter2"));

    let deliver = async |header: &str, value: &str| {
        let request = reqwest::Client::new().post(format!("{}{SOURCES}/app/webhook", server.url)).header(header, value);
        request.body("{}").send().await.unwrap().status().as_u16()
    };
    let sign = |secret: &str| {
        format!(
            "sha256={}",
            hex::encode(
                Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
                    .unwrap()
                    .chain_update("{}")
                    .finalize()
                    .into_bytes()
            )
        )
    };
    commit(&sandbox, &[("b.py", "def from_github(): ...")]);
    assert_eq!([deliver("X-Hub-Signature-256", &sign("wrong")).await, deliver("X-Gitlab-Token", "").await], [401, 401]);
    assert_eq!(deliver("X-Hub-Signature-256", &sign(secret)).await, 202);
    until_found(&client, "b.py::from_github").await;
    commit(&sandbox, &[("c.py", "def lab(): ...")]);
    assert_eq!(deliver("X-Gitlab-Token", secret).await, 202);
    until_found(&client, "c.py::lab").await;

    host.abort();
    let _ = host.await;
    assert_eq!(server.rest(Method::POST, &format!("{SOURCES}/app/sync"), ADMIN_TOKEN, json!({})).await.0, 503);
    let found = client.call("find_node", json!({ "query": "FUNCTION" })).await;
    assert!(found["total"] == 3 && found["warnings"][0].as_str().unwrap().contains("stale: git failed"), "{found}");
}

#[tokio::test]
async fn a_source_added_on_the_command_line_is_polled_and_its_removal_leaves_nothing() {
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_GIT_POLL_SECONDS", "1");
    commit(&sandbox, &[("a.py", "def first(): ...")]);
    let added = sandbox.run_json(&["source", "add", &format!("file://{}", sandbox.project().display()), "--json"]);
    assert_eq!((&added[0]["name"], &added[0]["revision"]), (&json!("project"), &json!(1)));
    let server = sandbox.serve(&[]).await;
    commit(&sandbox, &[("b.py", "def polled(): ...")]);
    until_found(&server.mcp().await, "polled").await;
    drop(server);

    sandbox.run(&["source", "remove", "project"]);
    let db = sightline_store::Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap();
    for table in ["sources", "files", "contents", "facts", "links"] {
        assert!(
            db.all(&format!("SELECT 1 FROM {table}"), Vec::new()).await.unwrap().is_empty(),
            "{table} has rows left"
        );
    }
    assert_eq!(std::fs::read_dir(sandbox.path("data/git")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_remote_caller_names_only_listed_folders_and_never_an_option() {
    let sandbox = Sandbox::new(&[]);
    commit(&sandbox, &[("a.py", "def first(): ...")]);
    let (project, data) = (sandbox.project().display().to_string(), sandbox.path("data").display().to_string());
    let sandbox = sandbox.with("SIGHTLINE_ALLOWED_FOLDERS", &project);
    let server = sandbox.serve(&[]).await;
    let cases = [
        (json!({ "path": data }), 403),
        (json!({ "path": format!("{project}/../data") }), 403),
        (json!({ "url": format!("file://{data}") }), 403),
        (json!({ "url": "--upload-pack=true" }), 400),
        (json!({ "url": "ext::true" }), 400),
        (json!({ "url": "ssh://-oProxyCommand=true/x" }), 400),
        (json!({ "url": project, "ref": "--upload-pack=true" }), 400),
        (json!({ "url": project, "ref": "main:refs/heads/other" }), 400),
        (json!({ "url": project }), 201),
        (json!({ "path": project }), 409),
    ];
    for (mut body, expected) in cases {
        body["name"] = json!("app");
        let (status, answer) = server.rest(Method::POST, SOURCES, ADMIN_TOKEN, body.clone()).await;
        assert_eq!(status, expected, "{body}: {answer}");
    }
    assert_eq!(server.mcp().await.find("first").await, ["a.py::first"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_user_name_goes_to_the_credential_helper_and_a_url_may_lack_its_suffix() {
    let sandbox = Sandbox::new(&[]);
    commit(&sandbox, &[("a.py", "def first(): ...")]);
    git(&sandbox.path(""), &["clone", "--bare", "project", "redirected.git"]);
    let settings = sandbox.path("gitconfig");
    std::fs::write(&settings, "[credential]\nhelper = \"!f() { echo password=hunter2; }; f\"\n").unwrap();
    let sandbox = sandbox.with("GIT_CONFIG_GLOBAL", settings.to_str().unwrap());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let host = axum::Router::new().fallback(http_backend).with_state(sandbox.path(""));
    tokio::spawn(axum::serve(listener, host).into_future());
    for (user, name) in [("ci", "project"), ("ci:hunter2", "redirected")] {
        sandbox.run_apart(&["source", "add", &format!("http://{user}@{address}/{name}")]).await;
        sandbox.run_apart(&["source", "sync", name]).await;
    }
}
