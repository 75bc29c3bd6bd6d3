//! The main flows, in headless Chromium.

use std::process::Command;

use super::sessions::serve_with_link;
use super::shop;
use crate::support::{ADMIN_TOKEN, Sandbox};

#[tokio::test]
async fn the_main_flows_work_in_a_browser() {
    let elsewhere = Sandbox::new(&[]);
    let upstream = elsewhere.serve(&[]).await;
    let sandbox = shop().with("SIGHTLINE_ALLOWED_ADDRESSES", "127.0.0.1");
    sightline_testkit::write_files(&sandbox.path("tools"), &[("lint.py", "def lint_everything(): ...\n")]);
    sandbox.run(&["workspace", "create", "empty"]);
    let (server, link) = serve_with_link(&sandbox, &[".", "../tools"]).await;
    let output = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages/flows.cjs"))
        .args([&server.url, &link.unwrap(), &upstream.url, ADMIN_TOKEN])
        .current_dir(sandbox.project())
        .output()
        .expect("node is installed");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("all flows passed"), "{said}");
}
