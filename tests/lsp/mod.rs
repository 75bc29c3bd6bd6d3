//! Language servers: real ones for what should work, and a fake one for what can go wrong.

mod cluster;
mod faults;
mod protocol;
mod real;

use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient, model};
use serde_json::{Value, json};
use sightline_testkit::{PATIENCE, write_files};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::support::{Client, Sandbox};

const FAKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/lsp/fake_server.py");

/// A sandbox whose `.fake` files go to the fake server.
fn with_fake(encoding: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    let table = format!(
        "[fake]\ncommand = ['python3', '{FAKE}', '{encoding}']\nlanguages.fake = ['fake']\nsettings.fake.depth = 3\n\
         [go]\ncommand = ['no-such-gopls']"
    );
    write_files(&sandbox.path("config/sightline"), &[("language-servers.toml", &table)]);
    sandbox
}

fn at(file: &str, line: u32, column: u32) -> Value {
    json!({ "file_path": file, "line": line, "column": column })
}

/// The errors of one file.
async fn errors(client: &Client, file: &str) -> Vec<Value> {
    let answer = client.call("get_diagnostics", json!({ "file_path": file })).await;
    let (uri, found) = answer["diagnostics"].as_object().unwrap().iter().next().unwrap();
    assert!(uri.ends_with(file), "{uri}");
    found.as_array().unwrap().iter().filter(|one| one["severity"] == 1).cloned().collect()
}

/// A client that passes on the URIs and log records that it is sent.
struct Listener(UnboundedSender<String>);

impl Listener {
    fn new() -> (Listener, UnboundedReceiver<String>) {
        let (sender, receiver) = unbounded_channel();
        (Listener(sender), receiver)
    }
}

#[expect(deprecated, reason = "clients with the handshake still log")]
impl ClientHandler for Listener {
    async fn on_resource_updated(
        &self,
        update: model::ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(update.uri);
    }

    async fn on_logging_message(
        &self,
        record: model::LoggingMessageNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(format!("{:?} {}", record.level, record.data));
    }
}

async fn hear(heard: &mut UnboundedReceiver<String>, start: &str) {
    let listening = async { while !heard.recv().await.unwrap().starts_with(start) {} };
    tokio::time::timeout(PATIENCE, listening).await.unwrap_or_else(|_| panic!("never heard `{start}`"));
}

async fn read<H: ClientHandler>(client: &RunningService<RoleClient, H>, uri: &str) -> String {
    let result = client.read_resource(model::ReadResourceRequestParams::new(uri)).await.unwrap();
    json!(result.contents[0])["text"].as_str().unwrap().to_owned()
}
