//! What goes wrong with servers, positions and files, using the fake server.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rmcp::ServiceExt;
use serde_json::{Value, json};
use sightline_testkit::wait_until;

use super::{FAKE, at, errors, with_fake};
use crate::support::{Client, Sandbox};

const HOVER: &str = "get_info_on_location";

#[tokio::test]
async fn each_failure_is_an_error_and_the_next_call_works() {
    let files = [("a.fake", "fine\ncrash\nhang\ngarble\nmisshape\nrefuse\nindex\n"), ("a.go", "package a\n")];
    let sandbox = with_fake("utf-16", &files).with("SIGHTLINE_LSP_TIMEOUT_SECONDS", "4");
    let client = sandbox.mcp().await;
    for (place, expected) in [
        (at("a.fake", 2, 1), ["exit status: 3", "about to crash"]),
        (at("a.fake", 3, 1), ["did not answer", "about to hang"]),
        (at("a.fake", 4, 1), ["malformed", "restarts"]),
        (at("a.fake", 5, 1), ["malformed", "hover"]),
        (at("a.fake", 6, 1), ["refused", "not today"]),
        (at("a.fake", 99, 1), ["line 99", "1 to 8"]),
        (at("a.fake", 1, 0), ["`column`", "starting at 1"]),
        (at("gone.fake", 1, 1), ["cannot read", "gone.fake"]),
        (at("a.go", 1, 1), ["no-such-gopls", "go install"]),
    ] {
        let error = client.error(HOVER, place).await;
        assert!(error.starts_with("Error: ") && expected.iter().all(|part| error.contains(part)), "{error}");
        assert_eq!(client.text(HOVER, at("a.fake", 1, 1)).await, "\"fine\"");
    }
    client.text(HOVER, at("a.fake", 7, 1)).await;
    assert!(client.text("get_diagnostics", json!({})).await.contains("still indexing (Reading)"));
}

#[tokio::test]
async fn columns_count_characters_in_every_position_encoding() {
    for encoding in ["utf-8", "utf-16", "utf-32"] {
        let sandbox = with_fake(encoding, &[("a.fake", "😀😀😀😀 é bad\n")]);
        let client = sandbox.mcp().await;
        assert_eq!(client.text(HOVER, at("a.fake", 1, 8)).await, "\"bad\"");
        let error = &errors(&client, "a.fake").await[0];
        assert_eq!((&error["column"], &error["range"]["start"]["character"]), (&json!(8), &json!(11)));
        let rename = json!({ "file_path": "a.fake", "line": 1, "symbol": "bad", "new_name": "good", "apply": true });
        client.call("rename_symbol", rename).await;
        assert_eq!(std::fs::read_to_string(sandbox.project().join("a.fake")).unwrap(), "😀😀😀😀 é good\n");
        assert!(errors(&client, "a.fake").await.is_empty());
    }
}

#[tokio::test]
async fn an_edit_is_written_whole_or_not_at_all() {
    let sandbox = with_fake("utf-16", &[("a.fake", "\u{feff}old\r\n")]);
    let (a, b) = (sandbox.project().join("a.fake"), sandbox.project().join("b.fake"));
    std::fs::write(&b, b"# coding: latin-1\ncaf\xe9 old").unwrap();
    let client = sandbox.mcp().await;
    client.call("open_document", json!({ "file_path": "b.fake" })).await;
    let rename = |apply: bool, preview_id: &Value| json!({ "file_path": "a.fake", "line": 1, "column": 1, "new_name": "new", "apply": apply, "preview_id": preview_id });

    let preview_id = client.call("rename_symbol", rename(false, &Value::Null)).await["preview_id"].take();
    sandbox.write(&[("a.fake", "\u{feff}old\r\nmore\r\n")]);
    assert!(client.error("rename_symbol", rename(true, &preview_id)).await.contains("changed since"));
    std::fs::set_permissions(&b, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(client.error("rename_symbol", rename(true, &Value::Null)).await.contains("b.fake"));
    assert_eq!(std::fs::read_to_string(&a).unwrap(), "\u{feff}old\r\nmore\r\n");

    std::fs::set_permissions(&b, PermissionsExt::from_mode(0o750)).unwrap();
    client.call("rename_symbol", rename(true, &Value::Null)).await;
    assert_eq!(std::fs::read_to_string(&a).unwrap(), "\u{feff}new\r\nmore\r\n");
    assert_eq!(std::fs::read(&b).unwrap(), b"# coding: latin-1\ncaf\xe9 new");
    assert_eq!(b.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(std::fs::read_dir(sandbox.project()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_renamed_folder_moves_with_every_byte() {
    let sandbox = with_fake("utf-16", &[("a.fake", "old"), ("old/deep/b.fake", "\u{feff}text\r\n")]);
    let at = |path: &str| sandbox.project().join(path);
    std::fs::write(at("old/run"), b"\x7fELF\0\xff").unwrap();
    std::fs::set_permissions(at("old/run"), PermissionsExt::from_mode(0o750)).unwrap();
    let rename = json!({ "file_path": "a.fake", "line": 1, "column": 1, "new_name": "new", "apply": true });
    sandbox.mcp().await.call("rename_symbol", rename).await;
    assert_eq!(std::fs::read_to_string(at("new/deep/b.fake")).unwrap(), "\u{feff}text\r\n");
    assert_eq!(std::fs::read(at("new/run")).unwrap(), b"\x7fELF\0\xff");
    assert_eq!(at("new/run").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(!at("old").exists());
}

#[tokio::test]
async fn a_server_that_sees_part_of_the_project_says_so_and_renames_no_part() {
    let sandbox = with_fake("utf-16", &[("a.fake", "ail old"), ("unseen.fake", "old")]);
    let client = sandbox.mcp().await;
    client.text(HOVER, at("a.fake", 1, 1)).await;
    assert!(client.text("get_diagnostics", json!({ "file_path": "a.fake" })).await.contains("A crate is missing"));
    let rename =
        |column: u32| json!({ "file_path": "a.fake", "line": 1, "column": column, "new_name": "new", "apply": true });
    assert!(client.error("rename_symbol", rename(5)).await.contains("would remain in unseen.fake"));
    client.call("rename_symbol", rename(1)).await;
    assert_eq!(std::fs::read_to_string(sandbox.project().join("a.fake")).unwrap(), "new old");
}

#[tokio::test]
async fn the_servers_requests_are_answered_and_it_has_no_secrets() {
    let sandbox = with_fake("utf-16", &[("a.fake", "report")]);
    let client = sandbox.mcp().await;
    errors(&client, "a.fake").await;
    let report: Value = serde_json::from_str(&client.text(HOVER, at("a.fake", 1, 1)).await).unwrap();
    assert_eq!(report["replies"], json!({ "settings": [3], "edit": { "applied": false }, "unknown": "error" }));
    let variables = report["variables"].to_string();
    assert!(variables.contains("PATH") && !variables.contains("SIGHTLINE_"), "{variables}");
}

fn is_running(id: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &id.to_string()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[tokio::test]
async fn no_process_outlives_sightline_or_its_session() {
    for ending in ["killed", "input closed", "idle", "crowded out"] {
        let sandbox = Sandbox::new(&[("a.txt", "fork"), ("other/b.txt", "")])
            .with("SIGHTLINE_LSP_IDLE_SECONDS", if ending == "idle" { "2" } else { "600" })
            .with("SIGHTLINE_LSP_MAX_SESSIONS", "1");
        let mut command = tokio::process::Command::from(sandbox.command(&["lsp", "fake", "python3", FAKE, "utf-8"]));
        let pipe = std::process::Stdio::piped;
        let mut sightline = command.stdin(pipe()).stdout(pipe()).kill_on_drop(true).spawn().unwrap();
        let client = Client(
            rmcp::model::ClientConfig::default()
                .serve((sightline.stdout.take().unwrap(), sightline.stdin.take().unwrap()))
                .await
                .unwrap(),
        );
        let ids: Vec<u32> = serde_json::from_str(&client.text(HOVER, at("a.txt", 1, 1)).await).unwrap();
        assert!(ending == "idle" || ids.iter().all(|id| is_running(*id)));
        match ending {
            "killed" => sightline.kill().await.unwrap(),
            "input closed" => drop(client.0.cancel().await),
            "crowded out" => drop(client.call("start_lsp", json!({ "root_dir": "other" })).await),
            _ => {}
        }
        wait_until(ending, || !ids.iter().any(|id| is_running(*id)));
    }
}
