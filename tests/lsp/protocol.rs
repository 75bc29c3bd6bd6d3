//! Resources, subscriptions, logging, prompts and extensions.
#![expect(deprecated, reason = "clients with the handshake still log and subscribe this way")]

use rmcp::ServiceExt;
use rmcp::model::*;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};
use sightline_testkit::write_files;

use super::{Listener, hear, read, with_fake};

#[tokio::test]
async fn a_subscriber_hears_of_an_edit_on_disk_and_gets_the_log() {
    let sandbox = with_fake("utf-16", &[("a b.fake", "fine\n")]);
    let (listener, mut heard) = Listener::new();
    let process = TokioChildProcess::new(tokio::process::Command::from(sandbox.command(&["mcp", "."]))).unwrap();
    let client = listener.serve(process).await.unwrap();
    let path = format!("{}/a%20b.fake", sandbox.project().display());
    let uri = format!("lsp-diagnostics://{path}");

    assert!(!read(&client, &uri).await.contains("悪い"));
    client.subscribe(SubscribeRequestParams::new(&uri)).await.unwrap();
    hear(&mut heard, &uri).await;
    sandbox.write(&[("a b.fake", "fine bad\n")]);
    hear(&mut heard, &uri).await;
    assert!(read(&client, "lsp-diagnostics://").await.contains("悪い"));
    client.unsubscribe(UnsubscribeRequestParams::new(&uri)).await.unwrap();

    let level = json!({ "level": "debug" }).as_object().unwrap().clone();
    client.call_tool(CallToolRequestParams::new("set_log_level").with_arguments(level)).await.unwrap();
    let hover = format!("lsp-hover://{path}?line=1&column=6&language_id=fake");
    assert_eq!(read(&client, &hover).await, "\"bad\"");
    hear(&mut heard, "Debug \"sent").await;
    assert!(client.subscribe(SubscribeRequestParams::new(hover)).await.is_err());

    let listed = client.list_all_resources().await.unwrap();
    assert_eq!((listed.len(), &listed[1].uri), (4, &uri));
    let templates = client.list_all_resource_templates().await.unwrap();
    assert_eq!(
        templates[1].uri_template,
        "lsp-hover://{file_path}?line={line}&column={column}&language_id={language_id}"
    );
}

#[tokio::test]
async fn an_extension_adds_a_prompt_a_tool_and_a_resource() {
    let sandbox = with_fake("utf-16", &[("a.fake", "😀 word\n")]);
    let depth = json!({ "name": "depth", "description": "How far.", "type": "integer", "required": true });
    let extension = json!({
        "prompts": [{ "name": "dig", "description": "", "text": "Dig {depth} deep.", "arguments": [depth] }],
        "tools": [{
            "name": "echo", "description": "", "method": "fake/echo", "arguments": [depth],
            "params": { "at": "$position", "depth": "$depth" },
        }],
        "resources": [{ "name": "echoes", "description": "", "tool": "echo", "subscribe": true }],
    });
    let folder = sandbox.path("config/sightline/extensions");
    write_files(&folder, &[("fake.json", &extension.to_string())]);
    let client = sandbox.mcp().await;

    let expected = json!({ "at": { "line": 0, "character": 3 }, "depth": 2 });
    let arguments = json!({ "file_path": "a.fake", "line": 1, "column": 3, "depth": 2 });
    assert_eq!(client.call("fake.echo", arguments).await["result"], expected);
    let uri = "fake.echoes://a.fake?line=1&column=3&depth=2";
    assert_eq!(serde_json::from_str::<Value>(&read(&client.0, uri).await).unwrap(), expected);
    client.0.subscribe(SubscribeRequestParams::new(uri)).await.unwrap();

    let names: Vec<String> = client.0.list_all_prompts().await.unwrap().into_iter().map(|prompt| prompt.name).collect();
    assert_eq!(names, ["lsp_guide", "fake.dig", "haskell.typed-hole-use"]);
    let request =
        GetPromptRequestParams::new("fake.dig").with_arguments(json!({ "depth": "2" }).as_object().unwrap().clone());
    assert!(json!(client.0.get_prompt(request).await.unwrap()).to_string().contains("Dig 2 deep."));

    write_files(&folder, &[("fake.json", r#"{ "tool": [] }"#)]);
    let complaint = sandbox.fail(&["call", "get_diagnostics"]);
    assert!(complaint.contains("fake.json") && complaint.contains("unknown field `tool`"), "{complaint}");
}
