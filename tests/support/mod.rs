//! Runs the real binary in a temporary world of its own, and talks to it with rmcp's client.

mod client;
mod project;
mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

pub use client::Client;
pub use project::{fixture, git, modules, strings};
use serde_json::Value;
pub use server::{ADMIN_TOKEN, Server};
use sightline_testkit::PATIENCE;
use tempfile::TempDir;

/// Polls until `attempt` gives something.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub async fn until(what: &str, condition: impl AsyncFn() -> bool) {
    eventually(what, async || condition().await.then_some(())).await;
}

/// A project folder, a store, a home folder and the variables that lead to them.
pub struct Sandbox {
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Sandbox {
        #[expect(deprecated, reason = "the provider that the binary uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let sandbox = Sandbox { folder: TempDir::new().unwrap(), variables: BTreeMap::new() };
        std::fs::create_dir(sandbox.project()).unwrap();
        sandbox.write(files);
        let (data, config) = (sandbox.path("data"), sandbox.path("config"));
        (sandbox.with("SIGHTLINE_DATA", data.to_str().unwrap()))
            .with("XDG_CONFIG_HOME", config.to_str().unwrap())
            .with("SIGHTLINE_EMBED_PROVIDER", "none")
            .with("SIGHTLINE_ADMIN_TOKEN", ADMIN_TOKEN)
            .with("SIGHTLINE_SECRET_KEY", &"5a".repeat(32))
    }

    /// Sets a variable for every process started from now on. An empty value unsets it.
    pub fn with(mut self, name: &str, value: &str) -> Sandbox {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn project(&self) -> PathBuf {
        self.path("project")
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        sightline_testkit::write_files(&self.project(), files);
    }

    /// The binary, started in the project, with none of the developer's own settings.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sightline"));
        let is_ours =
            |name: &String| ["SIGHTLINE_", "LINZA_", "LINEAI_", "OTEL_"].iter().any(|prefix| name.starts_with(prefix));
        for name in std::env::vars().map(|(name, _)| name).filter(is_ours) {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(self.project()).envs(&self.variables);
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{arguments:?} failed: {stdout}{stderr}");
        stdout.trim_end().to_owned()
    }

    /// As [`Sandbox::run`], for a command that calls on a server in the test's own runtime.
    pub async fn run_apart(&self, arguments: &[&str]) {
        let output = tokio::process::Command::from(self.command(arguments)).output().await.unwrap();
        assert!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn run_json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// Runs a command that must fail, and returns its complaint.
    pub fn fail(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments:?} succeeded");
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    /// The project's graph.json according to this sandbox's store.
    pub fn export(&self) -> String {
        let output = self.path("export.json");
        self.run(&["call", "build_graph", &serde_json::json!({ "output": output }).to_string()]);
        std::fs::read_to_string(output).unwrap()
    }

    /// The project's graph.json according to a new, local store.
    pub fn fresh_export(&self) -> String {
        let fresh = Sandbox::new(&[]);
        std::fs::remove_dir(fresh.project()).unwrap();
        std::os::unix::fs::symlink(self.project(), fresh.project()).unwrap();
        fresh.export()
    }

    /// Every byte of the local store, to search for what must not be in it.
    pub fn stored_text(&self) -> String {
        let files =
            std::fs::read_dir(self.path("data")).unwrap().flat_map(|entry| std::fs::read(entry.unwrap().path()));
        String::from_utf8_lossy(&files.flatten().collect::<Vec<u8>>()).into_owned()
    }

    /// `sightline mcp` on the project.
    pub async fn mcp(&self) -> Client {
        Client::stdio(self.command(&["mcp", "."])).await
    }

    /// `sightline serve` with these arguments on a free port, once it is ready.
    pub async fn serve(&self, arguments: &[&str]) -> Server {
        Server::start(self.command(&[&["serve"], arguments].concat())).await
    }
}
